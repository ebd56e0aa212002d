"""Runs the case on builds, two at a time, and keeps the record and the clock."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from workers.bisect.builds.stopwatch import CONFIRMING_ROUNDS, SCREENING_ROUNDS, Stopwatch
from workers.errors import BadInput, Fault
from workers.judge.flakiness import AIM, FailureRate
from workers.model.bisection import Step
from workers.model.case import Program
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.porting import port
from workers.reasons.bisect import Label, StepResult
from workers.stages import Stage
from workers.trials.attempt import Attempt, attempt
from workers.trials.lab import Lab

COVERAGE_FILE = "coverage.txt"
SCREENING_CONFIDENCE = 0.9
KEPT_WARM = 4
"""The builds last run. A confirmation is mostly of one that has just been screened."""


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Setup:
    label: str
    build: Build
    coverage: bool = False

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(f"{self.coverage}{self.build.model_dump_json()}".encode()).hexdigest()


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    summary: str
    program: Program | None = None
    """As it ran, after any porting."""
    observation: Observation | None = None
    """None too for a result from before the search was resumed."""
    runs: int = 0
    seconds: float = 0
    """Of the script itself, in all those runs."""


class Bench:
    """The clock counts the time that the script runs: not installs, imports or a busy machine."""

    def __init__(self, lab: Lab, findings: Findings, program: Program) -> None:
        self.lab = lab
        self.steps: list[Step] = []
        self.rate = FailureRate()
        self.stopwatch: Stopwatch | None = None
        """Set for a slowdown, which no single run shows."""
        self.by_output = any(each.type == "output" for each in findings.expectation.signatures)
        """The case only prints, so any result but the reported one passes."""
        self.original = self.program = program
        """The search may put the minimal case in `program`. Each has its own results."""
        self.timed_out = False
        self._ports: dict[tuple[str, str], Program] = {}
        self._expectation = findings.expectation
        self._results: dict[str, Result] = {}
        self._earlier: dict[str, Step] = {}
        self._start = time.monotonic()
        self._spent = 0.0
        self._charging = True
        self._warm: list[Build] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def seconds_left(self) -> float:
        return Stage.BISECT.seconds(self.lab.settings) - self._spent

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For the few runs without which all the others would prove nothing."""
        self._charging = False
        try:
            yield
        finally:
            self._charging = True

    @contextmanager
    def on_the_clock(self) -> Iterator[float]:
        """For an operator's command, which nothing else limits. Gives the seconds left."""
        start = time.monotonic()
        try:
            yield self.seconds_left
        finally:
            self._spent += time.monotonic() - start

    def resume(self, steps: Iterable[Step]) -> None:
        self.steps += steps
        self._earlier = {step.key: step for step in self.steps}

    def recall(self, setup: Setup) -> Result | None:
        """What the build did before the search was resumed."""
        if not (step := self._earlier.get(self._key(setup))):
            return None
        program = self._program_for(setup.build)
        program = port(program, setup.build.version) if step.ported else program
        return Result(step.outcome, step.summary, program)

    def run(self, *setups: Setup) -> list[Result]:
        """A build that has run before is not run again. Raises OutOfTime."""
        for setup in setups:
            if not setup.coverage and (result := self.recall(setup)):
                self._results.setdefault(self._key(setup), result)
        fresh = {key: each for each in setups if (key := self._key(each)) not in self._results}
        repeats = SCREENING_ROUNDS if self.stopwatch else self.rate.repeats(SCREENING_CONFIDENCE)
        self._run_all(list(fresh.values()), repeats)
        return [self._results[self._key(setup)] for setup in setups]

    def run_afresh(self, *setups: Setup) -> list[Result]:
        """Among many candidates one may pass by luck, so a claim rests on new runs alone."""
        self._run_all(list(setups), CONFIRMING_ROUNDS if self.stopwatch else self.rate.repeats(AIM))
        return [self._results[self._key(setup)] for setup in setups]

    def take_as(self, setup: Setup, result: Result) -> None:
        """Let a release's result, and its port of the script, serve the search from now on."""
        self._results[self._key(setup)] = result
        self._ports[self.program.source, setup.build.version] = result.program or self.program

    def _key(self, setup: Setup) -> str:
        return hashlib.sha256(f"{setup.key}{self.program.source}".encode()).hexdigest()[:16]

    def _program_for(self, build: Build) -> Program:
        return self._ports.get((self.program.source, build.version), self.program)

    def _run_all(self, setups: list[Setup], repeats: int) -> None:
        """What has begun is finished, so that no result is thrown away."""
        if setups and self._charging and self.seconds_left <= 0:
            self.timed_out = True
            raise OutOfTime
        with ThreadPoolExecutor(1 if self.stopwatch else min(2, self.lab.parallelism)) as pool:
            for result, step in pool.map(lambda setup: self._step(setup, repeats), setups):
                self._results[step.key] = result
                self._spent += result.seconds if self._charging else 0
                self.steps.append(step if result.runs else step.but(key=""))
        used = [setup.build for setup in setups]
        self._warm = [build for build in self._warm if build not in used] + used
        while len(self._warm) > KEPT_WARM:
            self.lab.release(self._warm.pop(0))

    def _step(self, setup: Setup, repeats: int) -> tuple[Result, Step]:
        start = time.monotonic()
        label = setup.label if self.program is self.original else Label.MINIMAL(build=setup.label)
        self.lab.progress(f"Running {label}")
        result = self._repeat(setup, repeats)
        repeated = StepResult.REPEATED(summary=result.summary, runs=result.runs)
        return result, Step(
            label=label,
            outcome=result.outcome,
            summary=repeated if result.runs > 1 else result.summary,
            seconds=round(time.monotonic() - start, 2),
            key=self._key(setup),
            ported=result.program not in (None, self._program_for(setup.build)),
        )

    def _repeat(self, setup: Setup, repeats: int) -> Result:
        build = setup.build
        try:
            self.lab.environments.ensure(build.version, build.wheel)
        except (Fault, BadInput):
            if any(version == build.version for _, version in self._ports) and not build.wheel:
                raise
            return Result(Outcome.INCONCLUSIVE, StepResult.NOT_INSTALLED())
        program = self._program_for(build)
        probes = {"coverage": {"file": COVERAGE_FILE}} if setup.coverage else {}
        runs: list[Attempt] = []
        # The probe would add to a slowdown's time, so there it has a run of its own.
        for seed in range(int(setup.coverage) if self.stopwatch else repeats):
            runs += [attempt(self.lab, build, program, self._expectation, seed=seed, probes=probes)]
            if runs[-1].judgement.outcome != Outcome.PASSED:
                break
        timed = self.stopwatch.time(build, program, repeats) if self.stopwatch else []
        last, shown = (timed or runs)[-1], (runs or timed)[-1].observation
        seconds = sum(run.observation.seconds for run in runs + timed)
        outcome, summary = last.judgement.outcome, last.judgement.summary
        return Result(outcome, summary, last.program, shown, len(timed or runs), seconds)
