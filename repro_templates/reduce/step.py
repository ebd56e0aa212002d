"""One step of a reduction: apply an edit, check the model, and lay it out for the script."""

import importlib
import json
import os
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

from repro_templates.reduce import blame, structure, tensors
from repro_templates.reduce.evaluate import settle
from repro_templates.reduce.outline import outline
from repro_templates.reduce.subject import INPUTS_FILE, MODEL_FILE, Subject

# A server imports this module once, so that each of its forks is spared these.
importlib.import_module("numpy.random")
importlib.import_module("onnxruntime")
onnx.defs.has("Add")

ORDER_FILE = "step.json"
PORTABLE_BYTES = 4 << 20
"""A larger model stays in its sandbox, since every trial would have to carry it."""

EDITS: dict[str, Callable[..., Subject]] = {
    edit.__name__: edit
    for edit in (
        blame.expose,
        structure.cut,
        structure.enter,
        structure.bypass,
        structure.repeat_operand,
        structure.drop_operand,
        structure.drop_attributes,
        structure.keep_outputs,
        structure.hoist_constants,
        structure.tidy,
        tensors.crop,
        tensors.fill,
        tensors.fix_shapes,
        tensors.unfreeze,
    )
}


def apply(subject: Subject, edit: dict[str, Any]) -> Subject:
    """Raises if the edit does not apply, or its result is not valid."""
    arguments = dict(edit)
    edited = EDITS[arguments.pop("name")](subject, **arguments)
    settle(edited, subject)
    return edited


def hand_over(subject: Subject, name: str, folder: str) -> Path:
    """Send the host `NAME.json`, and the model too if it is small. Returns the model's folder."""
    out, kept = Path(os.environ["TRIAL_OUT"]), Path(os.environ["TRIAL_KEEP"], folder)
    subject.save(kept)
    summary = outline(subject)
    if sum(file.stat().st_size for file in kept.iterdir()) > PORTABLE_BYTES:
        summary["kept"] = kept.name
    else:
        for file in (MODEL_FILE, INPUTS_FILE):
            shutil.copyfile(kept / file, out / f"{name}.{file}")
    (out / f"{name}.json").write_text(json.dumps(summary))
    return kept


def run() -> None:
    order = json.loads(Path(ORDER_FILE).read_text())
    keep = Path(os.environ["TRIAL_KEEP"])
    folder = keep / order["kept"] if order["kept"] else Path()
    if order["edit"]:
        subject = Subject.load(folder)
        for stale in keep.iterdir():
            if stale != folder:
                shutil.rmtree(stale)
        folder = hand_over(apply(subject, order["edit"]), "step", uuid.uuid4().hex)
    if folder != Path():
        for file in (MODEL_FILE, INPUTS_FILE):
            Path(file).unlink(missing_ok=True)
            os.link(folder / file, file)
