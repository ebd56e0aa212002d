"""Asks a Relay-era ONNX model again of Relax. It is a side note, and changes no verdict."""

from repro_templates.templates import template_source
from workers.matrix.cells import Cell
from workers.model.case import Program
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.model.trial import Build
from workers.reasons import quoted
from workers.reasons.matrix import Note
from workers.trials.attempt import attempt
from workers.trials.lab import Lab

MODEL = "imported.onnx"


def ask_relax(lab: Lab, cells: list[Cell]) -> list[str]:
    newest = cells[-1]
    relay = [cell for cell in cells if cell.telling.observation.frontend == "relay"]
    if not relay or newest.judgement.obstacle != Obstacle.API:
        return []
    lab.progress(f"Trying the model with Relax on {newest.release.version}")
    old, new = (Build(version=cell.release.version) for cell in (relay[-1], newest))
    saved = attempt(lab, old, relay[-1].program, Expectation(), probes={"save_model": MODEL})
    if not (model := saved.observation.files.get(MODEL)):
        return []
    template = Program(source=template_source("onnx_model"), argv=(MODEL,), origin="template")
    judgement = attempt(lab, new, template, Expectation(), files={MODEL: model}).judgement
    note = {
        Outcome.PASSED: Note.RELAX_PASSES,
        Outcome.REPRODUCED: Note.RELAX_FAILS,
        Outcome.INCONCLUSIVE: Note.RELAX_UNKNOWN,
    }[judgement.outcome]
    return [note(version=new.version, seen=quoted(judgement.summary))]
