"""What is to be minimized, and between which releases, as the Findings have it."""

import math
from dataclasses import dataclass, replace

from workers.judge import strict
from workers.model.case import Kind, Program
from workers.model.findings import Findings, Run
from workers.model.judgement import Expectation, Outcome, Signature
from workers.model.trial import Build
from workers.trials.runner import Runner, failing_program, failure_rate, uses_up_memory

MOST_REPEATS = 8
_SHORTEST_WATCH = 5
"""Seconds. A published script must also pass on a machine that is slower than ours."""
_CONFIDENCE = 0.9
"""The chance of seeing a flaky failure in all the repeats of one trial."""


@dataclass(frozen=True)
class Bug:
    program: Program
    expectation: Expectation
    kind: Kind
    failing: Build
    passing: Build | None
    same_api: bool
    """Whether the program passes on the other side with no porting."""
    repeats: int
    """Runs that it takes to see the failure. Above one for a flaky case."""
    refusing: Build | None = None
    """The release on the other side of the boundary, if it rejects the input on purpose."""
    others: tuple[Run, ...] = ()
    """The report's runs on all other releases that could tell. A minimal case must match them."""
    watched: tuple[Run, ...] = ()
    """Those among `others` that every step is checked against, and not only the last."""
    is_leak: bool = False
    watchdog_seconds: float | None = None
    """For a hang, how long a published script or test waits before it stops itself."""

    @classmethod
    def of(cls, runner: Runner, findings: Findings) -> "Bug":
        run, expectation = findings.newest_failing, findings.expectation
        program = failing_program(findings)
        passed = findings.runs_with(Outcome.PASSED)
        other = next((r for r in passed if r.version in (findings.boundary or ())), None)
        passing = Build(version=other.version) if other else None
        refusing = None
        told = (*passed, *findings.runs_with(Outcome.REPRODUCED))
        others = tuple(each for each in told if each not in (run, other))
        if other and other.refused:
            other, passing, refusing = None, None, passing
        same_api = bool(other)
        if other and passing and (run.ported or other.ported):
            unported = runner.attempt(passing, program, expectation, porting=False)
            same_api = unported.judgement.outcome == Outcome.PASSED
        kind = (run.signature.kind if run.signature else expectation.kind) or Kind.EXCEPTION
        watch = max(_SHORTEST_WATCH, math.ceil(runner.hang_limit(findings)))
        watch = min(watch, math.ceil(runner.lab.settings.hang_seconds))
        return cls(
            program=program,
            expectation=expectation,
            kind=kind,
            failing=Build(version=run.version),
            passing=passing,
            same_api=same_api,
            repeats=failure_rate(findings).repeats(_CONFIDENCE),
            refusing=refusing,
            others=others,
            is_leak=uses_up_memory(findings),
            watchdog_seconds=watch if kind == Kind.HANG else None,
        )

    @property
    def releases(self) -> tuple[str, str | None]:
        """The one on which a reproduction must fail, and any on which the same text must pass."""
        return (
            self.failing.version,
            self.passing.version if self.passing and self.same_api else None,
        )

    @property
    def is_only_printed(self) -> bool:
        return strict.is_only_printed(self.expectation)

    def as_assertion(self, message: str) -> "Bug":
        asserted = Signature(kind=Kind.WRONG_RESULT, type="assertion", message=message)
        return replace(self, expectation=self.expectation.but(signatures=(asserted,)))
