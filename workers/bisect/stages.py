"""This package's row in the table of stages."""

from workers.bisect.search import bisect
from workers.culprit import find_culprit
from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.order import Order
from workers.trials.lab import Lab


def find_cause(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    # Locating a wrong result has already looked for its pass.
    searched = findings.diagnosis and findings.expectation.kind == Kind.WRONG_RESULT
    if not (findings.culprit or searched or findings.expectation.kind == Kind.SLOW):
        findings = findings.but(culprit=find_culprit(lab, findings))
    return findings.but(bisection=bisect(lab, findings, good=order.good, bad=order.bad))
