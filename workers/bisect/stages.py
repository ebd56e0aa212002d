"""This package's row in the table of stages."""

from workers.bisect.minimal_case import minimal_program
from workers.bisect.search import bisect
from workers.culprit import find_culprit
from workers.model.case import Kind
from workers.model.findings import Culprit, Findings
from workers.model.order import Order
from workers.trials.lab import Lab


def find_cause(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    findings = findings.but(culprit=findings.culprit or _culprit(lab, findings))
    return findings.but(bisection=bisect(lab, findings, good=order.good, bad=order.bad))


def _culprit(lab: Lab, findings: Findings) -> Culprit | None:
    """A wrong result takes a run for each pass, so the minimal case is asked first.

    Only the reporter's own program may convict a pass.
    """
    if findings.expectation.kind == Kind.WRONG_RESULT and (minimal := minimal_program(findings)):
        found = find_culprit(lab, findings.but(program=minimal))
        if found and not found.pass_name:
            return found
    return find_culprit(lab, findings)
