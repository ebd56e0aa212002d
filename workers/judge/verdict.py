"""From a report and its runs to a verdict.

`decide` is a pure function. If its record lacks a run, it returns a request for that run, and is
then called again with a longer record. So any report can be judged anew from its recording.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from workers.judge.failures import is_drift, is_unimplemented
from workers.judge.grid import explain, repeats, slowdown
from workers.judge.grid.cells import Cell, deciding, failing
from workers.judge.grid.evidence import Conditions, Evidence, MissingRuns, Request
from workers.judge.grid.relax_again import relax_notes
from workers.judge.grid.survey import Survey, on_other_targets, own_target, survey
from workers.model.case import Case, Kind
from workers.model.findings import Findings, Verdict, VerdictRule
from workers.model.judgement import Obstacle, Outcome, Wrong
from workers.model.observation import Observation
from workers.reasons.matrix import Why

Cells = Sequence[Cell]


def decide(
    case: Case, conditions: Conditions, record: Mapping[str, Observation]
) -> Findings | tuple[Request, ...]:
    """The Findings, or else the runs that must be added to the record first."""
    if not case.programs:
        return _with_nothing_to_run(case)
    try:
        return _findings(Evidence(case, conditions, record))
    except MissingRuns as missing:
        return missing.requests


def _newest_fails_and_an_older_passes(cells: Cells) -> bool:
    return cells[-1].fails and any(cell.passes for cell in cells)


def _newest_fails(cells: Cells) -> bool:
    return cells[-1].fails


def _passes_after_the_last_failure(cells: Cells) -> bool:
    clear = [cell for cell in cells if cell.outcome != Outcome.INCONCLUSIVE]
    return bool(failing(cells)) and clear[-1].passes


def _any_fails(cells: Cells) -> bool:
    return bool(failing(cells))


def _needs_a_device(cells: Cells) -> bool:
    return deciding(cells).judgement.obstacle == Obstacle.HARDWARE


def _refutes_the_report(cells: Cells) -> bool:
    """Only the reporter's own program, whole and without any failure, can refute their report."""
    case = cells[0].evidence.case
    guessed = case.symptom.from_report and cells[0].program.origin != "report"
    doubtful = case.missing or guessed or any(cell.failures for cell in cells)
    return deciding(cells).passes and not doubtful


# The first row that holds, for the cells of the reported target, gives the verdict.
VERDICTS: tuple[tuple[VerdictRule, Callable[[Cells], bool], Verdict], ...] = (
    (VerdictRule.STARTED_FAILING, _newest_fails_and_an_older_passes, Verdict.REGRESSION),
    (VerdictRule.NEWEST_FAILS, _newest_fails, Verdict.PRESENT),
    (VerdictRule.STOPPED_FAILING, _passes_after_the_last_failure, Verdict.FIXED),
    (VerdictRule.NEWER_CANNOT_TELL, _any_fails, Verdict.OBSOLETE),
    (VerdictRule.NEEDS_DEVICE, _needs_a_device, Verdict.NEEDS_HARDWARE),
    (VerdictRule.OWN_PROGRAM_PASSES, _refutes_the_report, Verdict.NOT_REPRODUCED),
    (VerdictRule.NOTHING_SHOWN, lambda cells: True, Verdict.NEEDS_INFO),
)


def verdict_of(cells: Cells) -> tuple[VerdictRule, Verdict]:
    return next((rule, verdict) for rule, holds, verdict in VERDICTS if holds(cells))


def boundary(cells: Cells) -> tuple[str, str] | None:
    """The two releases around the newest change of outcome."""
    clear = [cell for cell in cells if cell.outcome != Outcome.INCONCLUSIVE]
    changes = [(a.version, b.version) for a, b in pairwise(clear) if a.outcome != b.outcome]
    return changes[-1] if changes else None


def _with_nothing_to_run(case: Case) -> Findings:
    if not case.is_bug_report:
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT, rule=VerdictRule.NO_NEWS)
    return Findings(
        verdict=Verdict.NEEDS_INFO,
        rule=VerdictRule.NOTHING_SHOWN,
        target=case.reported_target,
        reasons=() if case.missing else (Why.NOTHING_TO_RUN(),),
    )


def _findings(evidence: Evidence) -> Findings:
    case = evidence.case
    surveyed, notes = _first_that_fails(evidence)
    if surveyed.reproduced and surveyed.expectation.kind != Kind.SLOW:
        surveyed = replace(surveyed, cells=repeats.confirm(surveyed.cells, surveyed.expectation))
    cells = surveyed.cells
    rule, verdict = verdict_of(cells)
    if not case.is_bug_report and not _is_news(case, verdict, cells):
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT, rule=VerdictRule.NO_NEWS)
    order = [cell.version for cell in cells]
    grid = sorted([*cells, *on_other_targets(surveyed)], key=lambda c: order.index(c.version))
    return Findings(
        verdict=verdict,
        rule=rule,
        target=own_target(case),
        runs=tuple(cell.as_run() for cell in grid),
        boundary=boundary(cells),
        reasons=tuple(explain.reasons(verdict, cells)),
        notes=(*notes, *explain.notes(verdict, cells), *relax_notes(cells)),
        program=surveyed.program,
        expectation=surveyed.expectation,
    )


def _first_that_fails(evidence: Evidence) -> tuple[Survey, list[str]]:
    """The first program that fails. If none does, the likeliest one, with notes on the others."""
    tried = []
    for program in evidence.case.programs:
        if (surveyed := survey(evidence, program)).reproduced:
            return surveyed, []
        tried.append(surveyed)
    # The report stands unrefuted while any of the reporter's programs has not passed.
    unclear = (s for s in tried if s.program.origin == "report" and not deciding(s.cells).passes)
    likeliest = next(unclear, tried[0])
    timed, notes = slowdown.measure(likeliest)
    if timed.reproduced:
        return timed, notes
    notes += [explain.also_tried(other.cells) for other in tried if other is not likeliest]
    return timed, notes + explain.asides(timed.cells)


def _is_news(case: Case, verdict: Verdict, cells: Cells) -> bool:
    """Someone who asks for an operator or a function already knows that it is missing."""
    if verdict == Verdict.NOT_REPRODUCED:
        return case.symptom.kind is not None
    if verdict in (Verdict.PRESENT, Verdict.OBSOLETE):
        signature = failing(cells)[-1].signature
        weak = signature.type == Wrong.OUTPUT or is_drift(signature.message)
        return not weak and not is_unimplemented(signature)
    return verdict.reproduced
