"""Runs the Case everywhere, learns what its failure looks like, and gathers the Findings."""

from packaging.version import Version

from workers.judge.decision import errors
from workers.matrix import explain, repeats, slowdown
from workers.matrix.cells import Cell, in_parallel
from workers.matrix.relax_again import ask_relax
from workers.matrix.verdict import boundary, decide, most_telling
from workers.model.case import Case, Kind, Program
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.porting.targets import names_the_scripts_target, target_options
from workers.sentences import quoted
from workers.trials.lab import Lab
from workers.versions.catalog import Release


def run_matrix(lab: Lab) -> Findings:
    case = lab.case
    if not case.is_bug_report:
        return Findings(verdict=Verdict.NOT_A_BUG_REPORT)
    releases, own = _releases(lab)
    others = [t for t in dict.fromkeys(case.targets or ["llvm"]) if t != _own_target(case)]
    for target in others:
        target_options(target)  # refuse a wrong name before any work
    if not case.programs:
        reasons = () if case.missing else ("The report holds no script or model to run.",)
        return Findings(verdict=Verdict.NEEDS_INFO, target=case.reported_target, reasons=reasons)

    claim = Expectation(symptom=case.symptom)
    cells, notes = _first_that_fails(lab, releases, own, claim)
    if case.symptom.kind == Kind.SLOW:
        notes += slowdown.measure(lab, cells, claim)
    expectation = _learn(cells, own, claim)
    if _reproduced(cells) and expectation.kind != Kind.SLOW:
        for cell in cells:
            cell.judge_again(expectation)
        repeats.confirm(lab, cells, expectation)
    beside = _other_targets(lab, cells, others, expectation)

    runs = [cell.as_run() for cell in cells]
    verdict, program = decide(runs, own), cells[0].program
    doubted = any(cell.failures for cell in cells)
    if verdict == Verdict.NOT_REPRODUCED and (case.missing or doubted):
        verdict = Verdict.NEEDS_INFO  # what ran was not the whole case, or we cannot tell
    if doubted and not verdict.reproduced:
        notes.append("An error shows that may not be yours. Paste yours, so that we can compare.")
    notes += explain.reference_notes(verdict, runs, cells[-1].telling.observation)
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


def _releases(lab: Lab) -> tuple[list[Release], str | None]:
    """Those to run, oldest first; and the reporter's own version, where there is such a build."""
    stated = lab.case.reported_version
    own = lab.catalog.find(stated) if stated else None
    chosen = [lab.catalog.get(version) for version in lab.case.versions]
    chosen = chosen or [*lab.catalog.default_matrix(), *filter(None, [own])]
    unique = {release.version: release for release in chosen}
    return [unique[v] for v in sorted(unique, key=Version)], own.version if own else None


def _own_target(case: Case) -> str:
    """The reported target: as it was asked for, where that says more than its kind."""
    script = " ".join(part for program in case.programs for part in (program.source, *program.argv))
    given = (t for t in case.targets if names_the_scripts_target(t, case.reported_target, script))
    return next(given, case.reported_target)


def _reproduced(cells: list[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.outcome == Outcome.REPRODUCED]


def _first_that_fails(
    lab: Lab, releases: list[Release], own: str | None, claim: Expectation
) -> tuple[list[Cell], list[str]]:
    """If no program shows the symptom, the likeliest one's cells, and a note on each other."""
    tried = []
    for program in lab.case.programs:
        if _reproduced(cells := _survey(lab, program, releases, own, claim)):
            return cells, []
        tried.append(cells)
    notes = []
    for cells in tried[1:]:
        run = most_telling([cell.as_run() for cell in cells], own)
        seen = "passes" if run.outcome == Outcome.PASSED else f"gives {quoted(run.summary)}"
        notes.append(f"Also tried {cells[0].program.description}. On {run.version} it {seen}.")
    return tried[0], notes


def _survey(
    lab: Lab, program: Program, releases: list[Release], own: str | None, claim: Expectation
) -> list[Cell]:
    cells = [Cell(lab, release, _own_target(lab.case), program) for release in releases]
    lab.progress(f"Running on {', '.join(release.version for release in releases)}")
    in_parallel(lab, lambda cell: cell.run(claim), cells)
    if not _reproduced(cells):
        version = most_telling([cell.as_run() for cell in cells], own).version
        repeats.look_harder(lab, next(c for c in cells if c.release.version == version), claim)
    elif claim.kind == Kind.HANG:
        repeats.confirm_hang(lab, cells, claim)
    elif claim.vague and claim.symptom.from_report and claim.kind in (Kind.EXCEPTION, None):
        _doubt_errors_elsewhere(cells, own, claim)
    return cells


def _doubt_errors_elsewhere(cells: list[Cell], own: str | None, claim: Expectation) -> None:
    """An error that the report does not quote is the reporter's only if their release shows it."""
    theirs = next((cell for cell in cells if cell.release.version == own), None)
    witness = (theirs or cells[-1]).judgement
    known = theirs or claim.kind is None
    elsewhere = witness.outcome != Outcome.REPRODUCED and witness.obstacle != Obstacle.API
    # It may also come of our porting, or of a change of API that we have no rule for.
    if (known and elsewhere) or all(cell.telling.ported for cell in _reproduced(cells)):
        for cell in cells:
            cell.doubt_error()


def _learn(cells: list[Cell], own: str | None, claim: Expectation) -> Expectation:
    """Runs say more exactly than the report what the failure is."""
    if not (failing := _reproduced(cells)):
        return claim
    # A result with the wrong dtype is the least likely to be what a report is about.
    anchor = max(
        reversed(failing),
        key=lambda cell: (
            bool((seen := cell.judgement.signature) and seen.type != "dtype"),
            cell.release.version == own,
        ),
    )
    # Each run that matched a quoted error vouches for itself. A looser claim needs one witness.
    quoted = claim.symptom.messages and claim.kind != Kind.WRONG_RESULT
    signatures = [cell.judgement.signature for cell in [anchor, *(failing if quoted else [])]]
    caught = [f.signature for f in errors(anchor.telling.observation) if f.caught]
    return claim.but(
        signatures=tuple(dict.fromkeys(filter(None, signatures))),
        harmless=tuple(signature for signature in caught if signature not in signatures),
    )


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
                if expectation.vague:  # an error on another target is then a new matter
                    cell.doubt_error()

    in_parallel(lab, run_in_turn, [cell.release.version for cell in ran])
    return beside
