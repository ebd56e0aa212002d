"""This package's row in the table of stages."""

from workers.bisect.search import bisect
from workers.culprit import find_culprit
from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.order import Order
from workers.trials.lab import Lab
from workers.trials.runner import runs_to_a_limit


def find_cause(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    # For these, locating has already looked for the pass.
    is_wrong_result = findings.expectation.kind == Kind.WRONG_RESULT
    searched = findings.diagnosis and (is_wrong_result or runs_to_a_limit(findings))
    if not (findings.culprit or searched or findings.expectation.kind == Kind.SLOW):
        findings = findings.but(culprit=find_culprit(lab, findings))
    return findings.but(bisection=bisect(lab, findings, good=order.good, bad=order.bad))
