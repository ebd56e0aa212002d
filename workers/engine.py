"""An investigation as plain functions. The command line calls them; Celery tasks wrap them."""

from collections.abc import Callable

from workers.errors import BadInput
from workers.matrix import run_matrix
from workers.model.case import Case, Kind
from workers.model.findings import Findings
from workers.model.order import Order, Stage
from workers.model.trial import Build
from workers.settings import WorkerSettings
from workers.trials.lab import Lab


def run_stage(order: Order, lab: Lab) -> Findings:
    if order.stage == Stage.MATRIX:
        return run_matrix(lab)
    findings = order.findings
    if findings is None or not findings.verdict.reproduced:
        raise BadInput(f"Nothing has reproduced yet, so there is nothing to {order.stage}.")
    if findings.expectation.kind == Kind.SLOW:
        raise BadInput(
            f"A slowdown is judged only between releases, so we cannot {order.stage} it."
        )

    # Imported here, so that the first verdict does not wait for them.
    from workers.bisect import bisect, try_change
    from workers.culprit import find_culprit
    from workers.minimize import minimize

    if order.stage == Stage.BISECT:
        findings = findings.but(culprit=findings.culprit or find_culprit(lab, findings))
        return findings.but(bisection=bisect(lab, findings, good=order.good, bad=order.bad))
    if order.stage == Stage.MINIMIZE:
        return findings.but(minimized=minimize(lab, findings))
    tried = try_change(lab, findings, order.change or "main")
    earlier = (other for other in findings.tried if other.change != tried.change)
    return findings.but(tried=(*earlier, tried))


def next_stage(stage: Stage, findings: Findings) -> Stage | None:
    if not findings.verdict.reproduced or findings.expectation.kind == Kind.SLOW:
        return None
    return {Stage.MATRIX: Stage.BISECT, Stage.BISECT: Stage.MINIMIZE}.get(stage)


def investigate(
    case: Case,
    settings: WorkerSettings,
    *,
    bisect: bool = True,
    minimize: bool = True,
    progress: Callable[[str], None] = lambda text: None,
    on_findings: Callable[[Findings], None] = lambda findings: None,
) -> Findings:
    """Every stage in turn, in this process."""
    wanted = {Stage.BISECT: bisect, Stage.MINIMIZE: minimize}
    with Lab(case, settings, progress) as lab:
        if minimize and case.programs and len(case.versions) == 1:  # a core would stand idle
            lab.prepare(Build(version=lab.catalog.get(case.versions[0]).version), lab.parallelism)
        stage = Stage.MATRIX
        on_findings(findings := run_stage(Order(stage=stage, case=case), lab))
        while following := next_stage(stage, findings):
            if wanted[stage := following]:
                order = Order(stage=stage, case=case, findings=findings)
                on_findings(findings := run_stage(order, lab))
        return findings
