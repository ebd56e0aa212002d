"""Lets a script for an absent device compile, and stops it where it would run."""

import platform
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from repro_templates.compat import DEVICE_KINDS, KIND_ALIASES, kind_of
from repro_templates.patching import wrap
from repro_templates.probes.recorder import Compiled, Recorder


class NoDevice(BaseException):
    """Not an Exception, so that the script's own handlers let it through."""


def needed_device(target: Any) -> str | None:
    """What it takes, beyond this CPU, to run code for the target."""
    kind = kind_of(target)
    if kind == "c":
        return None if shutil.which("g++") else "a C++ compiler"
    if kind != "llvm":
        return kind
    triple = re.search(r"""mtriple['"]?[=:] ?['"]?(\w+)""", str(target))
    return triple[1] if triple and triple[1] != platform.machine() else None


def install(recorder: Recorder, present: list[str]) -> None:
    asked: list[str] = []

    def stand_in(name: str, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The CPU holds the tensors meanwhile, since scripts often make them before compiling."""
        kind = kind_of(name or (args[0] if args else ""))
        if kind not in DEVICE_KINDS or kind in present or not recorder.called_by_script():
            return original(*args, **kwargs)
        asked.append(kind)
        return sys.modules["tvm"].cpu()

    def stop_without_device(compiled: Compiled) -> None:
        if (device := needed_device(compiled.target)) and device not in present:
            recorder.emit("missing_device", device)
            raise NoDevice

    def note_skipped_device() -> None:
        """A script that asked for a GPU and compiled nothing for it has tested nothing on it."""
        if recorder.compiles and all(needed_device(c.target) for c in recorder.compiles):
            return
        if asked and not recorder.retargeted:
            recorder.emit("missing_device", asked[0])

    for module in ("tvm", "tvm.runtime"):
        for name in (*DEVICE_KINDS, *KIND_ALIASES):
            wrap(f"{module}:{name}", partial(stand_in, name))
        wrap(f"{module}:device", partial(stand_in, ""))
    recorder.before_running.append(stop_without_device)
    recorder.on_finish.append(note_skipped_device)
