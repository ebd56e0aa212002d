"""An investigation as plain functions. The command line calls them; Celery tasks wrap them."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed

from workers.errors import BadInput
from workers.matrix import run_matrix
from workers.model.case import Case, Kind
from workers.model.findings import Findings, Verdict
from workers.model.minimized import Minimized
from workers.model.order import Order, Stage
from workers.model.trial import Build
from workers.reasons.evidence import CannotStart
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

FEWEST_OTHER_NODES = 2


def run_stage(order: Order, lab: Lab) -> Findings:
    if order.stage != Stage.MATRIX:
        needs_none = order.stage in (Stage.TRY, Stage.CHECK)  # these also take a case that passes
        if order.findings is None or not (order.findings.verdict.reproduced or needs_none):
            raise BadInput(CannotStart.NOT_REPRODUCED(stage=order.stage.value))
        if order.findings.verdict.reproduced and not applies(order.stage, order.findings):
            raise BadInput(CannotStart.SLOWDOWN(stage=order.stage.value))
    if order.findings and order.findings.parts and order.stage.automatic:
        return _for_each_part(order, order.findings, lab)
    findings: Findings = order.stage.function(order, lab)
    return findings


def _for_each_part(order: Order, findings: Findings, lab: Lab) -> Findings:
    """Each bug of a report goes through the stage by itself."""
    resuming = [part for part in findings.parts if resumes(order.stage, part.findings)]
    parts = [
        part.but(findings=run_stage(order.but(findings=part.findings), lab))
        if part in (resuming or findings.parts) and applies(order.stage, part.findings)
        else part
        for part in findings.parts
    ]
    return findings.with_parts(parts)


def run_to_end(order: Order, lab: Lab, on_findings: Callable[[Findings], None]) -> Findings:
    """One stage, resumed for as long as it asks to be."""
    while True:
        on_findings(findings := run_stage(order, lab))
        if not resumes(order.stage, findings):
            return findings
        order = order.but(findings=findings)


def resumes(stage: Stage, findings: Findings) -> bool:
    """Whether the stage that gave these Findings ran out of time, and is to go on from them."""
    searches = (each.bisection for each in (findings, *(p.findings for p in findings.parts)))
    return stage == Stage.BISECT and any(search and search.resumes for search in searches)


def applies(stage: Stage, findings: Findings) -> bool:
    """Whether a stage after the matrix has a failure that it can work on."""
    if stage == Stage.OTHER_PROBLEMS and not _has_more_to_check(findings):
        return False
    slowdown = findings.expectation.kind == Kind.SLOW
    return findings.verdict.reproduced and (stage.takes_slowdown or not slowdown)


def _has_more_to_check(findings: Findings) -> bool:
    """True if a model still fails, and several of its nodes have no part in that failure."""
    small = findings.minimized
    if not (small and small.graph_before and small.graph_after):
        return False
    still_fails = findings.verdict in (Verdict.PRESENT, Verdict.REGRESSION)
    return still_fails and small.graph_before.size - small.graph_after.size >= FEWEST_OTHER_NODES


def next_stage(stage: Stage, findings: Findings) -> Stage | None:
    stages = list(Stage)
    later = stages[stages.index(stage) + 1 :]
    return next((each for each in later if each.automatic and applies(each, findings)), None)


def survey(order: Order, lab: Lab) -> Findings:
    return run_matrix(lab)


def shrink(order: Order, lab: Lab) -> Findings:
    from workers.minimize import minimize

    assert order.findings
    return order.findings.but(minimized=minimize(lab, order.findings))


def investigate(
    case: Case,
    settings: WorkerSettings,
    *,
    bisect: bool = True,
    minimize: bool = True,
    locate: bool = True,
    progress: Callable[[str], None] = lambda text: None,
    on_findings: Callable[[Findings], None] = lambda findings: None,
) -> Findings:
    """Every stage in turn, in this process. They share one Lab, and so its warm servers."""
    wanted = {Stage.BISECT: bisect, Stage.MINIMIZE: minimize, Stage.LOCATE: minimize and locate}
    wanted[Stage.OTHER_PROBLEMS] = wanted[Stage.LOCATE]
    # The Lab closes first, which ends whatever still runs beside.
    with ThreadPoolExecutor(1) as beside, Lab(case, settings, progress) as lab:
        if minimize and case.programs and len(case.versions) == 1:  # a core would stand idle
            lab.prepare(Build(version=lab.catalog.get(case.versions[0]).version), lab.parallelism)
        stage, with_test = Stage.MATRIX, None
        findings = run_to_end(Order(stage=stage, case=case), lab, on_findings)
        try:
            while following := next_stage(stage, findings):
                if not wanted.get(stage := following, True):
                    continue
                if stage == Stage.MINIMIZE and not findings.parts:
                    early, with_test = _shrink_beside(beside, lab, findings)
                    on_findings(findings := findings.but(minimized=early))
                else:
                    order = Order(stage=stage, case=case, findings=findings)
                    findings = run_to_end(order, lab, on_findings)
        finally:
            if with_test and not isinstance(sys.exception(), KeyboardInterrupt):
                on_findings(findings := findings.but(minimized=with_test.result()))
        return findings


def _shrink_beside(
    beside: ThreadPoolExecutor, lab: Lab, findings: Findings
) -> tuple[Minimized, Future[Minimized]]:
    """The minimal case, and the same once it has its test, for which no later stage need wait."""
    from workers.minimize import minimize

    early = Future[Minimized]()
    whole = beside.submit(minimize, lab, findings, early.set_result)
    return next(as_completed((early, whole))).result(), whole
