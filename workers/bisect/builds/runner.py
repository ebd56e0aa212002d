"""Runs the case cold on builds, two at a time, and keeps the record and the clock."""

import hashlib
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from workers.bisect.builds.flakiness import AIM, FailureRate
from workers.errors import BadInput, Fault
from workers.model.bisection import Step
from workers.model.case import Program
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.trials.attempt import attempt
from workers.trials.lab import Lab

COVERAGE_FILE = "coverage.txt"
SCREENING_CONFIDENCE = 0.9


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Setup:
    label: str
    build: Build
    coverage: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.coverage}{self.build.model_dump_json()}".encode()).hexdigest()


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    summary: str
    program: Program | None = None
    """As it ran, after any porting."""
    observation: Observation | None = None
    runs: int = 0


class Bench:
    def __init__(self, lab: Lab, findings: Findings, program: Program) -> None:
        self.lab = lab
        self.steps: list[Step] = []
        self.rate = FailureRate()
        self.by_output = any(each.type == "output" for each in findings.expectation.signatures)
        """The case only prints, so any result but the reported one passes."""
        self._program = program
        self._programs: dict[str, Program] = {}
        self._expectation = findings.expectation
        self._results: dict[str, Result] = {}
        self._start = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def seconds_left(self) -> float:
        return self.lab.settings.bisect_seconds - self.seconds

    def run(self, *setups: Setup) -> list[Result]:
        """A build that has run before is not run again. Raises OutOfTime."""
        fresh = {setup.key: setup for setup in setups if setup.key not in self._results}
        self._run_all(list(fresh.values()), self.rate.repeats(SCREENING_CONFIDENCE))
        return [self._results[setup.key] for setup in setups]

    def run_afresh(self, *setups: Setup) -> list[Result]:
        """Among many candidates one may pass by luck, so a claim rests on new runs alone."""
        self._run_all(list(setups), self.rate.repeats(AIM))
        return [self._results[setup.key] for setup in setups]

    def take_as(self, setup: Setup, result: Result) -> None:
        """Let a release's result, and its port of the script, serve the search from now on."""
        self._results[setup.key] = result
        self._programs[setup.build.version] = result.program or self._program

    def _run_all(self, setups: list[Setup], repeats: int) -> None:
        with ThreadPoolExecutor(min(2, self.lab.parallelism)) as pool:
            timed = pool.map(lambda setup: self._time(setup, repeats), setups)
            for setup, (result, seconds) in zip(setups, timed, strict=True):
                self._results[setup.key] = result
                count = f" (run {result.runs} times)" if result.runs > 1 else ""
                step = Step(label=setup.label, outcome=result.outcome, seconds=round(seconds, 2))
                self.steps.append(step.but(summary=result.summary + count))

    def _time(self, setup: Setup, repeats: int) -> tuple[Result, float]:
        start = time.monotonic()
        return self._repeat(setup, repeats), time.monotonic() - start

    def _repeat(self, setup: Setup, repeats: int) -> Result:
        """Until it does not pass."""
        build = setup.build
        self._watch_clock()
        self.lab.progress(f"Running {setup.label}")
        try:
            self.lab.environments.ensure(build.version, build.wheel)
        except (Fault, BadInput):
            if build.version in self._programs and not build.wheel:
                raise
            return Result(Outcome.INCONCLUSIVE, "this build could not be installed here")
        program = self._programs.get(build.version, self._program)
        probes = {"coverage": {"file": COVERAGE_FILE}} if setup.coverage else {}
        for seed in range(repeats):
            self._watch_clock()
            done = attempt(
                self.lab, build, program, self._expectation, cold=True, seed=seed, probes=probes
            )
            if done.judgement.outcome != Outcome.PASSED:
                break
        judgement = done.judgement
        return Result(
            judgement.outcome, judgement.summary, done.program, done.observation, seed + 1
        )

    def _watch_clock(self) -> None:
        if self.seconds_left <= 0:
            raise OutOfTime
