"""From a report and its runs to a verdict.

`decide` is a pure function. If its record lacks a run, it returns a request for that run, and is
then called again with a longer record. So any report can be judged anew from its recording.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from workers.judge.failures import is_drift, is_unimplemented
from workers.judge.grid import controls, explain, repeats, slowdown
from workers.judge.grid.cells import Cell, deciding, failing
from workers.judge.grid.evidence import Conditions, Evidence, MissingRuns, Request, for_each
from workers.judge.grid.parts import parts_of
from workers.judge.grid.relax_again import relax_notes
from workers.judge.grid.survey import Survey, on_other_targets, own_target, survey
from workers.judge.printed import OUTPUT
from workers.model.case import Case, Kind, Program
from workers.model.findings import Findings, ReportPart, Verdict, VerdictRule, Witness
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
        return _of_report(Evidence(case, conditions, record))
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


def _of_report(evidence: Evidence) -> Findings:
    """A report with several bugs gets the first verdict in the table that any of them has."""
    surveyed, notes = _first_that_fails(evidence)

    def judged(part: tuple[str, Case]) -> ReportPart:
        alone = replace(evidence, case=part[1])
        return ReportPart(what=part[0], findings=_of_one_bug(survey(alone, part[1].programs[0])))

    parts = [p for p in for_each(judged, parts_of(surveyed)) if p.findings.verdict.reproduced]
    # A case that TVM refuses on purpose is a control, and no further bug.
    parts = [p for p in parts if p is parts[0] or p.findings.witness != Witness.DELIBERATE_ERROR]
    if len(parts) < 2:
        return _of_one_bug(surveyed, notes)
    order = [verdict for _, _, verdict in VERDICTS]
    order.insert(order.index(Verdict.FIXED), Verdict.OBSOLETE)  # fixed only once none remains
    parts.sort(key=lambda part: order.index(part.findings.verdict))
    return parts[0].findings.with_parts(parts)


def _of_one_bug(surveyed: Survey, notes: Sequence[str] = ()) -> Findings:
    case = surveyed.cells[0].evidence.case
    if surveyed.reproduced:
        surveyed = controls.on_unchanged_tvm(surveyed)
    if surveyed.reproduced and surveyed.expectation.kind != Kind.SLOW:
        surveyed = replace(surveyed, cells=repeats.confirm(surveyed.cells, surveyed.expectation))
    cells = surveyed.cells
    rule, verdict = verdict_of(cells)
    if not case.is_bug_report and not _is_news(case, verdict, cells):
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT, rule=VerdictRule.NO_NEWS)
    order = [cell.version for cell in cells]
    elsewhere = on_other_targets(surveyed)
    grid = sorted([*cells, *elsewhere], key=lambda cell: order.index(cell.version))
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
        witness=controls.witness(surveyed, elsewhere) if verdict.reproduced else None,
    )


def _first_that_fails(evidence: Evidence) -> tuple[Survey, list[str]]:
    """The first program that fails. If none does, the likeliest one, with notes on the others."""
    tried, programs = [], evidence.case.programs
    for position, program in enumerate(programs, 1):
        if (surveyed := survey(evidence, program)).reproduced:
            return _or_a_firmer_one(surveyed, programs[position:]), []
        tried.append(surveyed)
    # The report stands unrefuted while any of the reporter's programs has not passed.
    unclear = (s for s in tried if s.program.origin == "report" and not deciding(s.cells).passes)
    likeliest = next(unclear, tried[0])
    timed, notes = slowdown.measure(likeliest)
    if timed.reproduced:
        return timed, notes
    notes += [explain.also_tried(other.cells) for other in tried if other is not likeliest]
    return timed, notes + explain.asides(timed.cells)


def _or_a_firmer_one(surveyed: Survey, others: Sequence[Program]) -> Survey:
    """Output that only repeats the report proves less than a check of ours that fails."""
    cells = surveyed.cells
    if failing(cells)[-1].signature.type != Wrong.OUTPUT or any(cell.passes for cell in cells):
        return surveyed
    checked = (survey(cells[0].evidence, each) for each in others if each.origin == "driver")
    firm = (
        each for each in checked if each.reproduced and OUTPUT not in each.expectation.signatures
    )
    return next(firm, surveyed)


def _is_news(case: Case, verdict: Verdict, cells: Cells) -> bool:
    """Someone who asks for an operator or a function already knows that it is missing."""
    if verdict == Verdict.NOT_REPRODUCED:
        return case.symptom.kind is not None
    if verdict in (Verdict.PRESENT, Verdict.OBSOLETE):
        signature = failing(cells)[-1].signature
        weak = signature.type == Wrong.OUTPUT or is_drift(signature.message)
        return not weak and not is_unimplemented(signature)
    return verdict.reproduced
