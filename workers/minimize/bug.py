"""What is to be minimized, and between which releases, as the Findings have it."""

import math
from dataclasses import dataclass

from workers.model.case import Kind, Program
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Outcome
from workers.model.trial import Build
from workers.porting import port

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

    @classmethod
    def of(cls, findings: Findings) -> "Bug":
        assert findings.program
        run = findings.newest_failing
        program = port(findings.program, run.version) if run.ported else findings.program
        sides = [
            r for r in findings.runs_with(Outcome.PASSED) if r.version in (findings.boundary or ())
        ]
        other = sides[0] if sides else None
        unported = bool(other) and not any(r.ported for r in (run, *sides))
        rate = run.failures / run.attempts if 0 < run.failures < run.attempts else 1
        return cls(
            program=program,
            expectation=findings.expectation,
            kind=(run.signature.kind if run.signature else findings.expectation.kind)
            or Kind.EXCEPTION,
            failing=Build(version=run.version),
            passing=Build(version=other.version) if other else None,
            same_api=unported or bool(other and port(program, other.version) == program),
            repeats=math.ceil(math.log(_MISS, 1 - rate)) if rate < 1 else 1,
        )
