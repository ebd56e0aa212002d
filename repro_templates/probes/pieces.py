"""Splits the first model that a program hands to Relax into pieces, and ends the run there.

It leaves `pieces.json` in `$TRIAL_OUT`, and the files of each piece as `NUMBER.NAME`.
The option `inputs` names the variable in which a template holds the inputs that it has made.
"""

import inspect
import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from repro_templates.formats import FORMATS, oracle, reducer
from repro_templates.formats.protocol import Arrays, ImporterCall, Invalid, Subject
from repro_templates.patching import wrap
from repro_templates.probes.frames import without_our_paths
from repro_templates.probes.recorder import Recorder

INDEX = "pieces.json"
MOST_BYTES = 400 << 20
"""Of all pieces together, so that they fit the sandbox's disk and its answer."""


class _Saver:
    def __init__(self) -> None:
        self.out, self.room = Path(os.environ["TRIAL_OUT"]), MOST_BYTES

    def __call__(self, number: int, piece: Subject) -> None:
        with tempfile.TemporaryDirectory(dir=self.out) as folder:
            piece.save(Path(folder))
            files = list(Path(folder).iterdir())
            if (size := sum(file.stat().st_size for file in files)) > self.room:
                raise Invalid(f"the pieces of this model exceed {MOST_BYTES >> 20} MB")
            self.room -= size
            for file in files:
                file.rename(self.out / f"{number}.{file.name}")


def _inputs_of(script: Path, variable: str | None) -> Arrays:
    """The arrays in a variable of the script's function that is calling the importer."""
    frame: Any = sys._getframe()
    while frame and frame.f_code.co_filename != str(script):
        frame = frame.f_back
    inputs = frame.f_locals.get(variable, []) if frame else []
    return list(inputs.values() if isinstance(inputs, dict) else inputs)


def _split(format: str, call: ImporterCall) -> dict[str, Any]:
    from repro_templates.formats.pieces import split

    subject, replay = reducer(format).capture(call)
    splitter = import_module(f"repro_templates.formats.{format}.pieces").SPLITTER(subject)
    return {"replay": replay, "pieces": split(splitter, _Saver())}


def install(recorder: Recorder, options: dict[str, str]) -> None:
    feeds: dict[str, Any] = {}

    def note_feeds(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if not recorder.depth:
            feeds.update(next((a for a in (*args, *kwargs.values()) if isinstance(a, dict)), {}))
        return result

    def at_import(format: str, importer: str, original: Any, *args: Any, **kwargs: Any) -> None:
        (_, model), *flags = inspect.signature(original).bind(*args, **kwargs).arguments.items()
        inputs = _inputs_of(recorder.script, options.get("inputs"))
        call = ImporterCall(importer, model, dict(flags), inputs, feeds, is_compared=True)
        with recorder.inside():
            try:
                index = _split(format, call)
            except Exception as error:
                index = {"obstacle": without_our_paths(f"{type(error).__name__}: {error}")[:300]}
        Path(os.environ["TRIAL_OUT"], INDEX).write_text(json.dumps(index | {"format": format}))
        os._exit(0)

    for name, format in FORMATS.items():
        for importer, frontend in oracle(name).IMPORTERS.items():
            if frontend == "relax":
                wrap(importer, partial(at_import, name, importer))
        if format.fed_through:
            wrap(format.fed_through, note_feeds)
