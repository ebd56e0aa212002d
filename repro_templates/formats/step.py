"""One step of a reduction: apply an edit, check the model, and lay it out for the script."""

import json
import os
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any

from repro_templates.arrays import UNSTATED, difference, flatten
from repro_templates.formats import FORMATS, reducer
from repro_templates.formats.protocol import INPUTS_FILE, KERNEL_BUILDER, Array, Invalid, Subject
from repro_templates.patching import wrap

ORDER_FILE = "step.json"
_OF_THE_STEP = ("name", "then", "telling")
PORTABLE_BYTES = 4 << 20
"""A larger model stays in its sandbox, since every trial would have to carry it."""


def apply(subject: Subject, edit: dict[str, Any]) -> Subject:
    """Makes the edit and those in its `then`. Raises unless the result is valid.

    With `telling`, the right results must also differ from themselves in another order.
    """
    edits = {edit.__name__: edit for edit in reducer(subject.format).edits}
    edited = subject
    for step in (edit, *edit.get("then", ())):
        arguments = {key: value for key, value in step.items() if key not in _OF_THE_STEP}
        edited = edits[step["name"]](edited, **arguments)
    reducer(subject.format).settle(edited, subject)
    if edit.get("telling") and not any(
        map(_is_telling, reducer(subject.format).results(edited) or ())
    ):
        raise Invalid("a result in the wrong order would pass for the right one")
    return edited


def _is_telling(result: Array) -> bool:
    import numpy as np

    return result.size == 1 or difference(np.roll(result, 1), result, UNSTATED)[0] == "values"


def hand_over(subject: Subject, name: str, folder: str) -> Path:
    """Send the host `NAME.json`, and the model too if it is small. Returns the model's folder."""
    out, kept = Path(os.environ["TRIAL_OUT"]), Path(os.environ["TRIAL_KEEP"], folder)
    subject.save(kept)
    tools = reducer(subject.format)
    summary = tools.outline(subject) | {"format": subject.format}
    summary["edits"] = [edit.__name__ for edit in tools.edits]
    if sum(file.stat().st_size for file in kept.iterdir()) > PORTABLE_BYTES:
        summary["kept"] = kept.name
    else:
        for file in kept.iterdir():
            shutil.copyfile(file, out / f"{name}.{file.name}")
    (out / f"{name}.json").write_text(json.dumps(summary))
    return kept


def _order() -> Any:
    return json.loads(Path(ORDER_FILE).read_text())


def run() -> None:
    order = _order()
    keep = Path(os.environ["TRIAL_KEEP"])
    folder = keep / order["kept"] if order["kept"] else Path()
    if order["edit"]:
        subject = reducer(order["format"]).load(folder)
        for stale in keep.iterdir():
            if stale != folder:
                shutil.rmtree(stale)
        folder = hand_over(apply(subject, order["edit"]), "step", uuid.uuid4().hex)
    if order.get("stops_early"):
        wrap(f"tvm.relax.vm_build:{KERNEL_BUILDER}", lambda *_, **__: sys.exit())
    if folder != Path():
        for file in (*FORMATS[order["format"]].files, INPUTS_FILE):
            Path(file).unlink(missing_ok=True)
            os.link(folder / file, file)


def report_first_wrong(results: Any) -> None:
    """Name the first node whose result is wrong. `results` are TVM's, for the exposed model."""
    tools = reducer(_order()["format"])
    subject = tools.load(Path())
    pairs = zip(flatten(results), tools.results(subject) or (), strict=True)
    for output, (got, want) in enumerate(pairs):
        if got is not None and difference(got, want, UNSTATED)[0] in ("values", "shape"):
            blamed = [tools.producer(subject, output)]
            Path(os.environ["TRIAL_OUT"], "blamed.json").write_text(json.dumps(blamed))
            return
