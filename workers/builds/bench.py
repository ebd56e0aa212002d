"""Runs one program on many builds, two at a time, and keeps a record of each step."""

import copy
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from repro_templates.runner.overlay import IMPORTER
from workers.builds.coverage import COVERAGE
from workers.errors import BadInput, Fault
from workers.judge.attempts import Attempt
from workers.judge.flakiness import AIM, FailureRate
from workers.model.bisection import Step
from workers.model.builds import NamedBuild
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.porting import port
from workers.reasons.bisect import Label, StepResult
from workers.trials.cache import cache_key
from workers.trials.runner import Runner

SCREENING_CONFIDENCE = 0.9
KEPT_WARM = 4
"""How many builds keep their servers. A confirmation mostly reruns the latest ones."""


@dataclass(frozen=True)
class BuildResult:
    """What the program did on one build, in all its repeats."""

    judgement: Judgement
    program: Program | None = None
    """As it ran, after any porting."""
    observation: Observation | None = None
    """None if it did not run, or ran before the search was resumed."""
    runs: int = 0

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome

    @property
    def summary(self) -> str:
        return self.judgement.summary

    @property
    def failed_to_load(self) -> bool:
        """True if the program stopped before it could call anything of TVM's."""
        seen = self.observation
        return bool(self.outcome == Outcome.INCONCLUSIVE and seen and not seen.used_tvm)


class CaseBench:
    def __init__(self, runner: Runner, program: Program, expectation: Expectation) -> None:
        self.runner, self.program, self.expectation = runner, program, expectation
        self.rate = FailureRate()
        self.steps: list[Step] = []
        self.is_minimal = False
        self.remembers = False
        """Screening may take a run from the cache. Confirming never does."""
        self.shares_servers = False
        """A change to the importers alone runs on its release's server. Only for merged code."""
        self.hang_seconds = runner.lab.settings.hang_seconds
        """How long screening waits for a hang. Confirming waits as long as the settings say."""
        self._results: dict[str, BuildResult] = {}
        self._ports: dict[str, Program] = {}
        """By release, the program as it ran there."""
        self._earlier: dict[str, Step] = {}
        self._warm: list[Build] = []

    def but(self, **changes: object) -> Self:
        """A bench for another program or expectation, which adds to the same list of steps."""
        other = copy.copy(self)
        vars(other).update(changes, _results={}, _ports={})
        return other

    def resume(self, steps: Iterable[Step]) -> None:
        self.steps += steps
        self._earlier.update({step.key: step for step in self.steps})

    def recall(self, named: NamedBuild, *, coverage: bool = False) -> BuildResult | None:
        """What the build did before the search was resumed."""
        if not (step := self._earlier.get(self._key(named, coverage))) or not step.rule:
            return None
        version = named.build.version
        program = self._ports.get(version, self.program)
        judgement = Judgement(outcome=step.outcome, rule=step.rule, summary=step.summary)
        return BuildResult(judgement, port(program, version) if step.ported else program)

    def run(self, *builds: NamedBuild, coverage: bool = False) -> list[BuildResult]:
        """Screen the builds. One that has run before is not run again. Raises OutOfTime."""
        keys = [self._key(named, coverage) for named in builds]
        for key, named in zip(keys, builds, strict=True):
            if not coverage and (result := self.recall(named)):
                self._results.setdefault(key, result)
        fresh = {k: named for k, named in zip(keys, builds, strict=True) if k not in self._results}
        self._run_all(list(fresh.values()), coverage, confirming=False)
        return [self._results[key] for key in keys]

    def run_afresh(self, *builds: NamedBuild, coverage: bool = False) -> list[BuildResult]:
        """Among many candidates one may pass by luck, so a claim rests on new runs alone."""
        return self._run_all(list(builds), coverage, confirming=True)

    def settle(self, named: NamedBuild, result: BuildResult) -> None:
        """Use this result for the build, and its port of the program for the whole release."""
        self._results[self._key(named, coverage=False)] = result
        self._ports[named.build.version] = result.program or self.program

    @property
    def width(self) -> int:
        """How many builds run at a time."""
        return min(2, self.runner.lab.parallelism)

    def attempts(
        self, build: Build, program: Program, coverage: bool, confirming: bool
    ) -> list[Attempt]:
        """Repeat the program until it does not pass, or has passed often enough."""
        times = self.rate.repeats(AIM if confirming else SCREENING_CONFIDENCE)
        options: dict[str, Any] = {"probes": COVERAGE if coverage else {}}
        if self._borrows(build):
            build, options["importers"] = build.but(overlay={}), build.overlay
        if not confirming:
            options["cached"] = self.remembers and not self.rate.flaky
            if self.expectation.signatures and self.expectation.kind == Kind.HANG:
                options["seconds"] = self.hang_seconds
        runs = []
        for run in self.runner.repeat(build, program, self.expectation, times, **options):
            runs.append(run)
            if run.judgement.outcome != Outcome.PASSED:
                break
        return runs

    def _borrows(self, build: Build) -> bool:
        paths = build.overlay
        return self.shares_servers and bool(paths) and all(map(IMPORTER.match, paths))

    def _key(self, named: NamedBuild, coverage: bool) -> str:
        build = named.build.but(overlay={})
        return cache_key(build, named.overlay_digest, self.program.source, coverage)

    def _run_all(
        self, builds: list[NamedBuild], coverage: bool, confirming: bool
    ) -> list[BuildResult]:
        if builds:
            self.runner.budget.check()
        done = self.runner.in_parallel(
            lambda named: self._step(named, coverage, confirming), builds, self.width
        )
        for result, step in done:
            self._results[step.key] = result
            # A resumed search tries again what could not be installed, or met a limit.
            is_answer = result.judgement.obstacle != Obstacle.LIMIT
            self.steps.append(step if is_answer else step.but(key=""))
        used = [named.build for named in builds if not self._borrows(named.build)]
        self._warm[:] = [build for build in self._warm if build not in used] + used
        while len(self._warm) > KEPT_WARM:
            oldest = self._warm.pop(0)
            # The releases at the ends of a search are run again until its last step.
            if oldest not in (Build(version=version) for version in self._ports):
                self.runner.lab.release(oldest)
        return [result for result, _ in done]

    def _step(
        self, named: NamedBuild, coverage: bool, confirming: bool
    ) -> tuple[BuildResult, Step]:
        start, build = time.monotonic(), named.build
        label = Label.MINIMAL(build=named.label) if self.is_minimal else named.label
        self.runner.lab.progress(f"Running {label}")
        program = self._ports.get(build.version, self.program)
        if self._can_install(build):
            runs = self.attempts(build, program, coverage, confirming)
            last = runs[-1]
            result = BuildResult(last.judgement, last.program, last.observation, len(runs))
        else:
            summary = StepResult.NOT_INSTALLED()
            result = BuildResult(Judgement.inconclusive(Rule.LIMIT, summary, Obstacle.LIMIT))
        repeated = StepResult.REPEATED(summary=result.summary, runs=result.runs)
        return result, Step(
            label=label,
            outcome=result.outcome,
            rule=result.judgement.rule,
            summary=repeated if result.runs > 1 else result.summary,
            seconds=round(time.monotonic() - start, 2),
            key=self._key(named, coverage),
            ported=result.program not in (None, program),
        )

    def _can_install(self, build: Build) -> bool:
        try:
            self.runner.lab.environments.ensure(build.version, build.wheel)
        except (Fault, BadInput):
            if build.version in self._ports and not build.wheel:
                raise  # It has run before, so the fault is this worker's.
            return False
        return True
