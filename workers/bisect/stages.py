"""This package's two rows in the table of stages."""

from workers.bisect.patch_check import try_change
from workers.bisect.search import bisect
from workers.culprit import find_culprit
from workers.model.findings import Findings
from workers.model.order import Order
from workers.trials.lab import Lab


def find_cause(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    findings = findings.but(culprit=findings.culprit or find_culprit(lab, findings))
    return findings.but(bisection=bisect(lab, findings, good=order.good, bad=order.bad))


def try_patch(order: Order, lab: Lab) -> Findings:
    findings = order.findings
    assert findings
    tried = try_change(lab, findings, order.change or "main")
    earlier = (other for other in findings.tried if other.change != tried.change)
    return findings.but(tried=(*earlier, tried))
