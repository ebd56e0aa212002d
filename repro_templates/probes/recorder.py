"""What the probes share: the record of this run, written as it happens so a crash keeps it."""

import contextlib
import json
import linecache
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from repro_templates.probes import frames
from repro_templates.probes.provenance import lines_about_tvm

KEPT_MESSAGE = 8000
_CHECKS = ("AssertionError", "Failed")


@dataclass(frozen=True)
class Imported:
    """A call of `from_onnx`. It is recorded before the call, which may fail."""

    frontend: str
    model: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class Lineage:
    """Where a module came from: the one first seen, and the passes that the script applied."""

    origin: Any
    imported: Imported | None = None
    passes: tuple[Any, ...] = ()


@dataclass
class Compiled:
    lineage: Lineage
    target: Any
    again: Callable[[Any], Any]
    """Compiles another module in the same way."""
    opt_level: int
    result: Any = None
    timings: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Execution:
    """A finished call of a Relax function, with its arguments and results as arrays."""

    compiled: Compiled
    function: str
    inputs: list[Any]
    outputs: list[Any]


class Recorder:
    def __init__(self, events: Path, script: Path) -> None:
        self._events = os.open(events, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._said: set[str] = set()
        self.script = script
        self.imports: list[Imported] = []
        self.lineages: list[tuple[Any, Lineage]] = []
        self.compiles: list[Compiled] = []
        self.executions: list[Execution] = []
        self.produced: list[Any] = []
        """The arrays that the script took out of TVM's tensors."""
        self.errors: list[BaseException] = []
        self.input_shapes: set[tuple[int, ...]] = set()
        self.ran_code = False
        self.retargeted = False
        self.depth = 0
        """Above zero inside a watched call of TVM's, and while a probe does work of its own."""
        self.before_running: list[Callable[[Compiled], None]] = []
        self.on_execution: list[Callable[[Execution], None]] = []
        self.on_error: list[Callable[[int], None]] = []
        """Given the script's line that the error came through."""
        self.on_finish: list[Callable[[], None]] = []

    def emit(self, name: str, value: object) -> None:
        """Set a field of the Observation. Lists and dicts add to what is there."""
        line = json.dumps([name, value]) + "\n"
        if line not in self._said or name == "probes":
            self._said.add(line)
            with contextlib.suppress(OSError):  # a full disk is reported as that
                os.write(self._events, line.encode())

    def report(self, probe: str, value: object) -> None:
        self.emit("probes", {probe: value})

    def compared(self, against: str, result: str, detail: str = "", firm: bool = True) -> None:
        comparison = {"against": against, "result": result, "detail": detail[:500], "firm": firm}
        self.emit("comparisons", [comparison | {"line": self.script_line()}])

    def script_line(self) -> int:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != str(self.script):
            frame = frame.f_back
        return frame.f_lineno if frame else 0

    def about_tvm(self, line: int) -> bool:
        return line in lines_about_tvm(self.script.read_text())

    def called_by_script(self) -> bool:
        """Whether the nearest caller, probes and `tvm.testing` aside, is the reporter's code."""
        frame: Any = sys._getframe()
        while frame and (
            frames.is_probe(frame.f_code.co_filename) or "/tvm/testing/" in frame.f_code.co_filename
        ):
            frame = frame.f_back
        return not self.depth and bool(frame) and self.is_reporters(frame.f_code.co_filename)

    def is_reporters(self, file: str) -> bool:
        return file.startswith(f"{self.script.parent}/") or file == "<string>"

    def raised(self, error: BaseException, caught: bool = False) -> None:
        self.errors.append(error)
        stack = frames.of_error(error)
        theirs = [n for n, frame in enumerate(stack) if self.is_reporters(frame.file)]
        beneath = stack[theirs[-1] + 1 :] if theirs else stack
        tvm = [f for f in beneath if frames.of_tvm(f) and "/tvm/testing/" not in f.file]
        compared = any(frame.function == "assert_structural_equal" for frame in beneath)
        own_check = type(error).__name__ in _CHECKS and not tvm
        kind, message = _text(error)
        in_script = [frame.line for frame in stack if frame.file == str(self.script)]
        record = {
            "type": kind,
            "message": frames.without_our_paths(message[:KEPT_MESSAGE]),
            "caught": caught,
            "in_tvm": bool(tvm) and not compared,
            "assertion": own_check or compared,
            "deliberate": isinstance(error, SystemExit) or (not beneath and _is_raise(stack)),
            "frames": frames.as_json(stack),
            "line": in_script[-1] if in_script else 0,
            "about_tvm": bool(tvm) or any(map(self.about_tvm, in_script[-1:])),
            "after_running": self.ran_code,
        }
        self.emit("raised", [record])
        for listener in self.on_error:
            listener(in_script[-1] if in_script else 0)


def _is_raise(stack: list[frames.Frame]) -> bool:
    return any("raise " in linecache.getline(frame.file, frame.line) for frame in stack[-1:])


def _text(error: BaseException) -> tuple[str, str]:
    """The class and the message, without the traceback or the module that TVM may put in it."""
    kind, text = type(error).__name__, str(error)
    if text.startswith("Traceback"):
        text = re.sub(r"\A(?:Traceback.*\n|[ \t].*\n)+", "", text)
        if named := re.match(r"(\w+Error): ", text):
            kind, text = named[1], text[named.end() :]
    return kind, frames.SCHEDULE_DUMP.sub("", text).removeprefix(f"{kind}: ")
