"""What is to be minimized, and between which releases, as the Findings have it."""

import math
from dataclasses import dataclass, replace

from workers.judge import judge
from workers.model.case import Kind, Program
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Outcome, Signature
from workers.model.trial import Build
from workers.porting import port
from workers.reasons.judge import Seen
from workers.trials.attempt import trial_for
from workers.trials.lab import Lab

MOST_REPEATS = 8
_MISS = 0.1
"""The chance of missing a flaky failure in all the repeats of one trial."""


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
    """The other side, where that rejects the input on purpose. It then vouches for no check."""

    @classmethod
    def of(cls, lab: Lab, findings: Findings) -> "Bug":
        assert findings.program
        run, expectation = findings.newest_failing, findings.expectation
        program = port(findings.program, run.version) if run.ported else findings.program
        passed = findings.runs_with(Outcome.PASSED)
        other = next((r for r in passed if r.version in (findings.boundary or ())), None)
        passing = Build(version=other.version) if other else None
        refusing = None
        if other and Seen.REFUSES.matches(other.summary):
            other, passing, refusing = None, None, passing
        same_api = bool(other)
        if other and passing and (run.ported or other.ported):
            unported = lab.warm(passing, trial_for(lab, program, expectation))
            same_api = judge(unported, expectation).outcome == Outcome.PASSED
        rate = run.failures / run.attempts if 0 < run.failures < run.attempts else 1
        return cls(
            program=program,
            expectation=expectation,
            kind=(run.signature.kind if run.signature else expectation.kind) or Kind.EXCEPTION,
            failing=Build(version=run.version),
            passing=passing,
            same_api=same_api,
            repeats=math.ceil(math.log(_MISS, 1 - rate)) if rate < 1 else 1,
            refusing=refusing,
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
        """The judge knows it by nothing but its printing what the reporter pasted."""
        return {signature.type for signature in self.expectation.signatures} == {"output"}

    def as_assertion(self, message: str) -> "Bug":
        asserted = Signature(kind=Kind.WRONG_RESULT, type="assertion", message=message)
        return replace(self, expectation=self.expectation.but(signatures=(asserted,)))
