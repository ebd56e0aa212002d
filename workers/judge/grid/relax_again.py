"""Tries the ONNX model of a Relay script with Relax. It is a side note, and changes no verdict."""

from workers.judge.grid.cells import Cell
from workers.model.case import Program
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.reasons import quoted
from workers.reasons.matrix import Note, Purpose

MODEL = "imported.onnx"
_NOTES = {
    Outcome.PASSED: Note.RELAX_PASSES,
    Outcome.REPRODUCED: Note.RELAX_FAILS,
    Outcome.INCONCLUSIVE: Note.RELAX_UNKNOWN,
}


def relax_notes(cells: list[Cell]) -> list[str]:
    newest = cells[-1]
    relay = [cell for cell in cells if cell.seen.frontend == "relay"]
    if not relay or newest.judgement.obstacle != Obstacle.API:
        return []
    attempt, purpose = newest.evidence.attempt, Purpose.RELAX(version=newest.version)
    old = relay[-1]
    saved = attempt(old.version, old.program, Expectation(), purpose, probes={"save_model": MODEL})
    if not (model := saved.observation.files.get(MODEL)):
        return []
    template = Program(template="onnx_model", argv=(MODEL,), origin="template")
    tried = attempt(newest.version, template, Expectation(), purpose, files={MODEL: model})
    note = _NOTES[tried.judgement.outcome]
    return [note(version=newest.version, seen=quoted(tried.judgement.summary))]
