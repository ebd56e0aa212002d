"""The one way to run a program. It owns porting, repeats, the time budget and caching.

A stage makes a Runner with its budget, and then only says what to run.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from repro_templates.runner.wire import SHORTEST_HANG
from workers.judge import judge
from workers.judge.attempts import Attempt, judge_program, trial_for
from workers.judge.effects import ran_out_of_memory
from workers.judge.failures import OUT_OF_MEMORY
from workers.judge.flakiness import FailureRate
from workers.model.case import Kind, Program
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.porting import port
from workers.source.nodes import sets_resource_limit
from workers.source.parsing import parse
from workers.trials.budget import Budget
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab
from workers.trials.server import Server

Item = TypeVar("Item")
Done = TypeVar("Done")


class Runner:
    """Thread-safe. Each run is charged to the budget, which the stage checks between its steps."""

    def __init__(self, lab: Lab, budget: Budget | None = None) -> None:
        self.lab = lab
        self.budget = budget or Budget()
        self.runs = 0
        """How many trials it has run."""
        self._lock = threading.Lock()

    def observe(
        self,
        build: Build,
        trial: Trial,
        *,
        cold: bool = False,
        server: Server | None = None,
        cached: bool = False,
    ) -> Observation:
        """Run exactly this trial: warm, or else cold, or on a server that the caller holds.

        With `cached`, an earlier run of the same trial may answer, even one of another process.
        """
        if cached:
            return self._recall(build, trial)
        if server:
            seen = server.run(trial)
        else:
            seen = (self.lab.cold if cold else self.lab.warm)(build, trial)
        with self._lock:
            self.runs += 1
        self.budget.charge(seen.seconds)
        return seen

    def trial(self, program: Program, expectation: Expectation, **fields: Any) -> Trial:
        return trial_for(program, expectation, self.lab.settings, **fields)

    def attempt(
        self,
        build: Build,
        program: Program,
        expectation: Expectation,
        *,
        porting: bool = True,
        cold: bool = False,
        cached: bool = False,
        **fields: Any,
    ) -> Attempt:
        """Run a program and judge it. Where it needs that, it is ported to the build's API."""

        def observe(candidate: Program) -> Observation:
            trial = self.trial(candidate, expectation, **fields)
            return self.observe(build, trial, cold=cold, cached=cached)

        if not porting:
            seen = observe(program)
            return Attempt(judge(seen, expectation), seen, program, ported=False)
        # A cold run costs an import, so it starts with the program that is likelier to work.
        return judge_program(program, build.version, expectation, observe, ported_first=cold)

    def repeat(
        self,
        build: Build,
        program: Program,
        expectation: Expectation,
        times: int,
        *,
        seed: int = 0,
        **options: Any,
    ) -> Iterator[Attempt]:
        """Attempts with new random numbers each time. One is run only when it is asked for."""
        for number in range(times):
            yield self.attempt(build, program, expectation, seed=seed + number, **options)

    def in_parallel(
        self, work: Callable[[Item], Done], items: Iterable[Item], width: int | None = None
    ) -> list[Done]:
        """Do the work for each item, `width` at a time, and return the results in order."""
        # More threads than cores, so that three versions on two cores take 1.5 turns and not 2.
        pool = ThreadPoolExecutor(width or 2 * self.lab.parallelism + 1)
        try:
            return list(pool.map(work, items))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def time_limit(self, findings: Findings) -> float:
        """Seconds that are ample for a program much like the one that failed."""
        settings = self.lab.settings
        if findings.expectation.kind == Kind.HANG:
            return self.hang_limit(findings)
        return min(settings.run_seconds, 10 + 5 * findings.newest_failing.seconds)

    def hang_limit(self, findings: Findings) -> float:
        """Seconds after which a known hang has shown: ten times what a passing release needs."""
        passing = [run.seconds for run in findings.runs_with(Outcome.PASSED)]
        ample = SHORTEST_HANG + 10 * max(passing, default=math.inf)
        return min(self.lab.settings.hang_seconds, round(ample, 1))

    def _recall(self, build: Build, trial: Trial) -> Observation:
        case = self.lab.case
        # The Case decides which files and packages the sandbox has.
        kept = ResultCache(self.lab.settings, "run", case.fingerprint(), build, trial)
        if known := kept.values.get("observation"):
            return Observation.model_validate_json(known)
        seen = self.observe(build, trial)
        if not met_a_limit(seen):
            kept.add({"observation": seen.model_dump_json()})
        return seen


def met_a_limit(seen: Observation) -> bool:
    """True if the run lacked time, memory, disk or a package. The next run may not."""
    obstacle = judge(seen, Expectation()).obstacle
    return seen.ending in ("limit", "timeout") or obstacle in (Obstacle.LIMIT, Obstacle.PACKAGE)


def failing_program(findings: Findings) -> Program:
    """The program as it ran on the newest release that fails: ported, if it had to be."""
    assert findings.program
    run = findings.newest_failing
    return port(findings.program, run.version) if run.ported else findings.program


def failure_rate(findings: Findings, version: str | None = None) -> FailureRate:
    """How often the failure showed on that release, or else on the newest one that fails."""
    runs = findings.runs_with(Outcome.REPRODUCED)
    run = next((run for run in runs if run.version == version), runs[-1] if runs else None)
    return FailureRate(max(run.failures, 1), max(run.attempts, 1)) if run else FailureRate()


def uses_up_memory(findings: Findings) -> bool:
    signature = findings.newest_failing.signature
    return bool(signature and signature.type == OUT_OF_MEMORY)


def meets_own_memory_limit(findings: Findings) -> bool:
    """True if memory runs out in a program that has set a limit of its own."""
    if not ran_out_of_memory(findings.newest_failing.signature):
        return False
    tree = parse(failing_program(findings).source)
    return bool(tree and sets_resource_limit(tree))


def runs_to_a_limit(findings: Findings) -> bool:
    """True for a hang and for runaway memory, of which every run that fails is costly."""
    hangs = findings.expectation.kind == Kind.HANG
    return hangs or uses_up_memory(findings) or meets_own_memory_limit(findings)
