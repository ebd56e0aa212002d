"""Fills the grid: a report's programs on every release, and then on the other targets."""

from dataclasses import dataclass

from repro_templates.runner.wire import FOUND
from workers.judge.grid import repeats
from workers.judge.grid.cells import Cell
from workers.judge.grid.evidence import Evidence, for_each
from workers.judge.grid.identity import identify, nearest
from workers.model.case import Case, Program
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.reasons.matrix import Purpose
from workers.tvm_api.targets import names_the_scripts_target

_LONGEST_FOUND = 20_000


@dataclass(frozen=True)
class Survey:
    """One program on every release, for the reported target."""

    cells: list[Cell]
    """Oldest release first."""
    expectation: Expectation

    @property
    def program(self) -> Program:
        return self.cells[0].program

    @property
    def reproduced(self) -> bool:
        return any(cell.fails for cell in self.cells)


def survey(evidence: Evidence, program: Program) -> Survey:
    """Run the program everywhere, learn which failure is the reporter's, and judge all by that."""
    claim, releases = Expectation(symptom=evidence.case.symptom), evidence.conditions.releases
    purpose = Purpose.SURVEY(versions=", ".join(release.version for release in releases))
    empty = [Cell(evidence, release, own_target(evidence.case), program) for release in releases]
    cells = repeats.first_runs(empty, claim, purpose)
    if program.origin != "template":
        cells = repeats.look_harder(cells, claim)
    elif found := _found_by_template(cells):
        return survey(evidence, found)
    expectation = identify(claim, cells)
    if not expectation.signatures:
        return Survey([cell.unclaimed() for cell in cells], expectation)
    return Survey([cell.judged_by(expectation) for cell in cells], expectation)


def own_target(case: Case) -> str:
    """The reported target. If it was asked for with options, then it is named with them."""
    script = " ".join(part for program in case.programs for part in (program.source, *program.argv))
    given = (t for t in case.targets if names_the_scripts_target(t, case.reported_target, script))
    return next(given, case.reported_target)


def other_targets(case: Case) -> list[str]:
    own = own_target(case)
    return [target for target in dict.fromkeys(case.targets or ["llvm"]) if target != own]


def on_other_targets(surveyed: Survey) -> list[Cell]:
    """Further cells, for each release on which the program ran. They change no verdict."""
    expectation, targets = surveyed.expectation, other_targets(surveyed.cells[0].evidence.case)
    purpose = Purpose.TARGETS(targets=", ".join(targets))
    empty = [
        Cell(cell.evidence, cell.release, target, cell.program, retargeted=True)
        for cell in surveyed.cells
        if cell.outcome != Outcome.INCONCLUSIVE or cell.judgement.obstacle == Obstacle.HARDWARE
        for target in targets
    ]
    cells = for_each(lambda cell: cell.with_run(expectation, purpose), empty)
    # If the reported target does not fail, a failure on another one is a new matter.
    return cells if expectation.signatures else [cell.unclaimed() for cell in cells]


def _found_by_template(cells: list[Cell]) -> Program | None:
    """The script that a searching template settled on. Every release then gets that one check."""
    found = (cell.seen.files.get(FOUND) for cell in [*cells, *nearest(cells)][::-1])
    if not (source := next(filter(None, found), None)):
        return None
    text = source[:_LONGEST_FOUND].decode(errors="replace")
    return cells[0].program.but(source=text, argv=(), origin="driver")
