"""The minimal case as a quick stand-in for the reporter's program."""

from workers.model.case import Kind, Program
from workers.model.findings import Findings


def minimal_program(findings: Findings) -> Program | None:
    """None where the judge could not tell its failure as it tells the original's.

    A minimal hang stops itself, a printed result becomes an assertion, and a flaky case loops.
    """
    small, expectation = findings.minimized, findings.expectation
    if not (small and small.script) or small.files or expectation.kind == Kind.HANG:
        return None
    run = findings.newest_failing
    printed = any(signature.type == "output" for signature in expectation.signatures)
    return None if printed or 0 < run.failures < run.attempts else Program(source=small.script)
