"""`check`: every node of a model, and all that keeps the model from running. Nothing is posted."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.changes import ExitCode, Out, show_result
from bot.cli.investigate import Json, Shapes, Versions
from workers.errors import BadInput

if TYPE_CHECKING:
    from workers.blobs import BlobStore
    from workers.model.case import Case
    from workers.model.check import ModelProblem


def register(app: typer.Typer) -> None:
    app.command()(check)


def check(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A .onnx, .pt2 or .tflite file.")],
    versions: Versions = "",
    shape: Shapes = None,
    no_minimize: Annotated[
        bool, typer.Option("--no-minimize", help="List the problems, with no case and no place.")
    ] = False,
    as_json: Json = False,
    out: Out = None,
    exit_code: ExitCode = False,
) -> None:
    """Run each node of a model by itself: which are unsupported, fail or give a wrong result?"""
    from bot.cli.output import prepare_folder
    from bot.cli.progress import Progress
    from bot.cli.source import comma_list, with_shapes
    from bot.comment.check import model_check
    from workers.blobs import BlobStore
    from workers.check.report import check_model
    from workers.check.stages import lone_model_program
    from workers.settings import WorkerSettings
    from workers.trials.lab import Lab

    settings = WorkerSettings()
    blobs = BlobStore(settings)
    case = with_shapes(_read(model, blobs), shape or [])
    program = lone_model_program(case)
    assert program
    if out:
        prepare_folder(out, inputs=[model])
    with Lab(case.but(programs=(program,)), settings, Progress()) as lab:
        found = check_model(lab, program, comma_list(versions), explain=not no_minimize)
    result = found.model_dump(exclude={"problems": True, "whole": {"signature"}})
    result["problems"] = [
        _saved(number, problem, blobs, out) for number, problem in enumerate(found.problems, 1)
    ]
    show_result(result, model_check(found), as_json, out)
    if exit_code and found.open_problems:
        raise typer.Exit(1)


def _read(model: Path, blobs: "BlobStore") -> "Case":
    from bot.downloads import Downloader
    from bot.intake import read_file
    from repro_templates.formats import FORMATS, by_suffix
    from workers.reasons import series
    from workers.reasons.check import NoCheck

    if not by_suffix(model.name):
        suffixes = series((format.suffix for format in FORMATS.values()), "or")
        raise BadInput(NoCheck.NOT_A_MODEL(file=str(model), suffixes=suffixes))
    case = read_file(model, Downloader(blobs, fetch=False))
    if not case.programs:
        raise BadInput(NoCheck.DAMAGED(file=str(model)))
    return case


def _saved(
    number: int, problem: "ModelProblem", blobs: "BlobStore", out: Path | None
) -> dict[str, Any]:
    """The problem as `--json` gives it. With `out`, its files go in a folder of their own."""
    from bot.artifacts import artifacts
    from workers.model.findings import Findings, Verdict

    folder = f"{number}-{re.sub(r'[^A-Za-z0-9_]+', '-', problem.operator) or 'whole-model'}"
    files = artifacts(Findings(verdict=Verdict.PRESENT, minimized=problem.minimized))
    for name, content in files.items() if out else ():
        path = Path(out or "", folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content.encode() if isinstance(content, str) else blobs.path(content).read_bytes()
        )
    fields = problem.model_dump(exclude={"signature", "minimized", "diagnosis"})
    diagnosis = problem.diagnosis.model_dump() if problem.diagnosis else {}
    fields |= {key: diagnosis.get(key, []) for key in ("locations", "conditions")}
    return fields | {"files": [f"{folder}/{name}" for name in files]}
