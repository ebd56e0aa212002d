"""Runs the Case everywhere, learns what its failure looks like, and gathers the Findings."""

from packaging.version import Version

from repro_templates.runner.wire import ASIDE, FOUND
from workers.judge.failures import is_drift, is_unimplemented
from workers.matrix import explain, repeats, slowdown
from workers.matrix.cells import Cell, in_parallel
from workers.matrix.expectation import nearest, own_release, refine
from workers.matrix.relax_again import ask_relax
from workers.matrix.verdict import boundary, decide, most_telling
from workers.model.case import Case, Kind, Program
from workers.model.findings import Findings, Run, Verdict
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.reasons import quoted
from workers.reasons.matrix import Note, Why
from workers.trials.lab import Lab
from workers.tvm_api.targets import names_the_scripts_target, target_options
from workers.versions.catalog import Release


def run_matrix(lab: Lab) -> Findings:
    case = lab.case
    if not case.is_bug_report and not case.programs:
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT)
    releases, own = _releases(lab)
    others = [t for t in dict.fromkeys(case.targets or ["llvm"]) if t != _own_target(case)]
    for target in others:
        target_options(target)  # refuse a wrong name before any work
    if not case.programs:
        reasons = () if case.missing else (Why.NOTHING_TO_RUN(),)
        return Findings(verdict=Verdict.NEEDS_INFO, target=case.reported_target, reasons=reasons)

    cells, expectation, notes = _first_that_fails(lab, releases, own)
    if _reproduced(cells) and expectation.kind != Kind.SLOW:
        repeats.confirm(lab, cells, expectation)
    runs = [cell.as_run() for cell in cells]
    verdict, program = _verdict(case, cells, runs, own), cells[0].program
    if not case.is_bug_report and not _is_news(case, verdict, runs):
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT)
    beside = _other_targets(lab, cells, others, expectation)

    if failing := _reproduced(cells):
        notes += explain.difference_notes(failing[-1], case.symptom)
    elif any(cell.failures for cell in cells):
        notes.append(Note.MAYBE_NOT_YOURS())
    if (telling := most_telling(runs, own)).obstacle and not failing:
        notes += lab.unavailable(telling.version)
    notes += explain.reference_notes(verdict, runs, cells[-1].telling.observation)
    notes += [release.label for release in releases if release.label]
    notes += explain.version_notes(case, runs, own) + ask_relax(lab, cells)
    order = [release.version for release in releases]
    return Findings(
        verdict=verdict,
        target=_own_target(case),
        runs=tuple(
            sorted([*runs, *map(Cell.as_run, beside)], key=lambda r: order.index(r.version))
        ),
        boundary=boundary(runs),
        reasons=tuple(explain.reasons(case, verdict, runs, program, own)),
        notes=tuple(notes),
        program=program,
        expectation=expectation,
    )


def _verdict(case: Case, cells: list[Cell], runs: list[Run], own: str | None) -> Verdict:
    """Only the reporter's own program, whole, can refute their report."""
    verdict = decide(runs, own)
    guessed = case.symptom.from_report and cells[0].program.origin != "report"
    doubted = any(cell.failures for cell in cells)
    if verdict == Verdict.NOT_REPRODUCED and (case.missing or guessed or doubted):
        return Verdict.NEEDS_INFO
    return verdict


def _is_news(case: Case, verdict: Verdict, runs: list[Run]) -> bool:
    """Someone who asks for an operator or a function knows that it is missing."""
    if verdict == Verdict.NOT_REPRODUCED:
        return case.symptom.kind is not None
    if verdict in (Verdict.PRESENT, Verdict.OBSOLETE):
        signature = next(r.signature for r in runs[::-1] if r.outcome == Outcome.REPRODUCED)
        weak = signature and (signature.type == "output" or is_drift(signature.message))
        return not weak and not is_unimplemented(signature)
    return verdict.reproduced


def _releases(lab: Lab) -> tuple[list[Release], str | None]:
    """Those to run, oldest first; and the reporter's own version, where it is among them."""
    stated = lab.case.reported_version
    chosen = [lab.catalog.get(version) for version in lab.case.versions]
    if not chosen:
        chosen = lab.catalog.default_matrix()
        if not own_release([release.version for release in chosen], stated):
            chosen = [*chosen, *filter(None, [lab.catalog.find(stated)])]
    unique = {release.version: release for release in chosen}
    return [unique[v] for v in sorted(unique, key=Version)], own_release(list(unique), stated)


def _own_target(case: Case) -> str:
    """The reported target: as it was asked for, where that says more than its kind."""
    script = " ".join(part for program in case.programs for part in (program.source, *program.argv))
    given = (t for t in case.targets if names_the_scripts_target(t, case.reported_target, script))
    return next(given, case.reported_target)


def _reproduced(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.outcome == Outcome.REPRODUCED]


def _first_that_fails(
    lab: Lab, releases: list[Release], own: str | None
) -> tuple[list[Cell], Expectation, list[str]]:
    """If no program fails, the likeliest one's cells, and a note on each other."""
    claim, tried = Expectation(symptom=lab.case.symptom), []
    for program in lab.case.programs:
        cells, expectation = _survey(lab, program, releases, own, claim)
        if _reproduced(cells):
            return cells, expectation, []
        tried.append(cells)
    # The report stands unrefuted while any of the reporter's programs has not passed.
    unclear = (c for c in tried if c[0].program.origin == "report" and not _passes(c, own))
    cells = next(unclear, tried[0])
    notes = slowdown.measure(lab, cells, claim) if slowdown.is_in_question(cells, claim) else []
    if slow := _reproduced(cells):
        return cells, claim.but(signatures=(slow[0].judgement.signature,)), notes
    for other in (each for each in tried if each is not cells):
        run = most_telling([cell.as_run() for cell in other], own)
        note = Note.ALSO_PASSES if run.outcome == Outcome.PASSED else Note.ALSO_TRIED
        what = other[0].program.description
        notes.append(note(what=what, version=run.version, seen=quoted(run.summary)))
    return cells, claim, notes + _asides(cells)


def _passes(cells: list[Cell], own: str | None) -> bool:
    return most_telling([cell.as_run() for cell in cells], own).outcome == Outcome.PASSED


def _asides(cells: list[Cell]) -> list[str]:
    """What a template met on its way that the report does not speak of."""
    left = cells[-1].telling.observation.files if cells[0].program.origin == "template" else {}
    what = left.get(ASIDE, b"")[:300].decode(errors="replace")
    return [Note.ASIDE(version=cells[-1].release.version, what=quoted(what))] if what else []


def _survey(
    lab: Lab, program: Program, releases: list[Release], own: str | None, claim: Expectation
) -> tuple[list[Cell], Expectation]:
    cells = [Cell(lab, release, _own_target(lab.case), program) for release in releases]
    lab.progress(f"Running on {', '.join(release.version for release in releases)}")
    in_parallel(lab, lambda cell: cell.run(claim), cells)
    if narrowed := _narrowed(cells, own):
        return _survey(lab, narrowed, releases, own, claim)
    if not _reproduced(cells) and program.origin != "template":
        version = most_telling([cell.as_run() for cell in cells], own).version
        repeats.look_harder(lab, next(c for c in cells if c.release.version == version), claim)
    if not (expectation := refine(claim, cells, own)).signatures:
        for cell in cells:
            cell.doubt()
    else:
        for cell in cells:
            cell.judge_again(expectation)
    return cells, expectation


def _narrowed(cells: list[Cell], own: str | None) -> Program | None:
    """A template that searched is held to what it found, so that all releases get one check."""
    program = cells[0].program
    found = (
        cell.telling.observation.files.get(FOUND) for cell in [*cells, *nearest(cells, own)][::-1]
    )
    if program.origin != "template" or not (source := next(filter(None, found), None)):
        return None
    return program.but(source=source[:20_000].decode(errors="replace"), argv=(), origin="driver")


def _other_targets(
    lab: Lab, cells: list[Cell], targets: list[str], expectation: Expectation
) -> list[Cell]:
    ran = [
        cell
        for cell in cells
        if cell.outcome != Outcome.INCONCLUSIVE or cell.judgement.obstacle == Obstacle.HARDWARE
    ]
    beside = [
        Cell(lab, cell.release, target, cell.program, True) for cell in ran for target in targets
    ]
    if beside:
        lab.progress(f"Running for {', '.join(targets)}")

    def run_in_turn(version: str) -> None:  # one server for each release is enough
        for cell in beside:
            if cell.release.version == version:
                cell.run(expectation)
                if not expectation.signatures:  # a failure on another target is then a new matter
                    cell.doubt()

    in_parallel(lab, run_in_turn, [cell.release.version for cell in ran])
    return beside
