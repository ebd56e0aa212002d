"""What the probes share: the record of this run, written as it happens so a crash keeps it."""

import contextlib
import json
import linecache
import os
import re
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FrameType
from typing import Any

from repro_templates.arrays import FINE
from repro_templates.formats.protocol import Imported
from repro_templates.probes import frames
from repro_templates.probes.provenance import lines_about_tvm

KEPT_MESSAGE = 8000
KEPT_REPLAYS = 8
_COUNTED_STEPS = 1000
_DEEPEST_CALL = 20
_MOST_NAMES = 40
_CHECKS = ("AssertionError", "Failed")
_COMPILER_WARNING = re.compile(r"(?m)^(\S+\(\d+\): warning |Remark: ).*\n([ \t].*\n|\n)*")
_STATES = ("probes", "flaw", "site")
"""Fields that may return to an earlier value, so a repeated line is not dropped."""


@dataclass(frozen=True)
class Lineage:
    """Where a module came from: the one first seen, and the passes that the script applied."""

    origin: Any
    imported: Imported | None = None
    passes: tuple[Any, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The model's operators and the passes, as a report would name them."""
        passes = (str(step.info.name).rpartition(".")[2] for step in self.passes)
        return tuple(dict.fromkeys([*_operators(self.imported), *passes]))[:_MOST_NAMES]


def _operators(imported: Imported | None) -> list[str]:
    """ONNX's graphs and PyTorch's list their nodes. Other models give no names."""
    graph = getattr(imported and imported.model, "graph", None)
    onnx = [node.op_type for node in getattr(graph, "node", ())]
    calls = (node for node in getattr(graph, "nodes", ()) if node.op.startswith("call"))
    return onnx or [getattr(n.target, "__name__", str(n.target)).split(".")[0] for n in calls]


@dataclass
class Compiled:
    lineage: Lineage
    target: Any
    again: Callable[[Any], Any]
    """Compiles another module in the same way."""
    opt_level: int
    result: Any = None
    timings: list[float] = field(default_factory=list)


@dataclass
class RepeatableCall:
    """A call of compiled code that can be made again. A kernel's outputs are its arguments."""

    inputs: list[Any]
    outputs: list[Any]
    again: Callable[[list[Any]], list[Any]]
    compiled: Compiled | None = None
    only_rounding: bool | None = None
    """Set where the model's format could tell why the outputs differ from its reference's."""


@dataclass(frozen=True)
class Execution:
    """A finished call of a Relax function, with its arguments and results as arrays."""

    compiled: Compiled
    function: str
    inputs: list[Any]
    outputs: list[Any]
    replay: RepeatableCall | None = None


class Recorder:
    def __init__(self, events: Path, script: Path, instrumented: bool = True) -> None:
        self._events = os.open(events, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._said: set[str] = set()
        self._steps = 0
        self._failed_step: BaseException | None = None
        self.script = script
        self.instrumented = instrumented
        """False in a new interpreter, whose code has no probes in its `except` clauses."""
        self.flaw: dict[str, str] | None = None
        """What is invalid about the model or the values now in use."""
        self.replays: deque[RepeatableCall] = deque(maxlen=KEPT_REPLAYS)
        self.imports: list[Imported] = []
        self.lineages: list[tuple[Any, Lineage]] = []
        self.compiles: list[Compiled] = []
        self.executions: list[Execution] = []
        self.produced: list[Any] = []
        """The arrays that the script took out of TVM's tensors."""
        self.turns: dict[int, int] = {}
        """By the line of each of the script's loops, how many turns it has finished."""
        self.names: tuple[str, ...] = ()
        """The operators and passes behind the module that is in use."""
        self.errors: list[BaseException] = []
        self.input_shapes: set[tuple[int, ...]] = set()
        self.ran_code = False
        self.retargeted = False
        self.depth = 0
        """Above zero inside a watched call of TVM's, and while a probe does work of its own."""
        self.on_import: list[Callable[[Imported], None]] = []
        self.before_blame: list[Callable[[], None]] = []
        """Called before an error or a comparison is recorded, to bring `flaw` up to date."""
        self.on_compiled: list[Callable[[Compiled], None]] = []
        self.before_execution: list[Callable[[Compiled, list[Any]], None]] = []
        self.before_kernel: list[Callable[[list[Any]], None]] = []
        self.before_running: list[Callable[[Compiled], None]] = []
        self.on_execution: list[Callable[[Execution], None]] = []
        self.on_error: list[Callable[[int], None]] = []
        """Given the script's line that the error came through."""
        self.on_finish: list[Callable[[], None]] = []

    @contextlib.contextmanager
    def inside(self) -> Iterator[None]:
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        """One import, pass, compilation or run. Its time tells a hang from long work."""
        self.emit("used_tvm", True)
        if counted := not self.depth and self._steps < _COUNTED_STEPS:
            self.emit("site", self.site(self.running_lines()))
        try:
            with self.inside():
                yield
        except Exception as error:
            self._failed_step = error
            if not self.instrumented and not self.depth:
                self.raised(error, caught=True)
            raise
        finally:
            if counted:
                self.emit("site", None)
        if not self.depth:
            self._steps += 1
            if counted:
                self.emit("steps", self._steps)
            os.utime(self._events)

    def set_flaw(self, what: str, detail: str | None) -> None:
        """None withdraws a flaw of that kind. A new model withdraws any."""
        if what == "model" or not self.flaw or self.flaw["what"] == what:
            flaw = (
                {"what": what, "detail": frames.without_our_paths(detail[:500])} if detail else None
            )
            if flaw != self.flaw:
                self.flaw = flaw
                self.emit("flaw", flaw)

    def emit(self, name: str, value: object) -> None:
        """Set a field of the Observation. Lists and dicts add to what is there."""
        line = json.dumps([name, value]) + "\n"
        if line not in self._said or name in _STATES:
            self._said.add(line)
            with contextlib.suppress(OSError):  # a full disk is reported as that
                os.write(self._events, line.encode())

    def report(self, probe: str, value: object) -> None:
        self.emit("probes", {probe: value})

    def compared(
        self, against: str, result: str, detail: str = "", firm: bool = True, **fields: str | None
    ) -> None:
        """`fields` are further ones of the Comparison."""
        for check in self.before_blame:
            check()
        comparison = {"against": against, "result": result, "detail": detail[:500], "firm": firm}
        comparison |= {"line": self.script_line(), "flaw": self.flaw, **fields}
        if result not in FINE:
            comparison["site"] = self.site(self.running_lines())
        self.emit("comparisons", [comparison])

    def site(self, lines: list[int]) -> dict[str, Any]:
        return {"lines": lines[:_DEEPEST_CALL], "turns": self.turns, "names": self.names}

    def running_lines(self) -> list[int]:
        """The script's lines that are running now, outermost first."""
        return self._in_script(traceback.walk_stack(sys._getframe()))[::-1]

    def lines_of(self, error: BaseException) -> list[int]:
        """The script's lines that an error came through, and those that called its handler."""
        callers = self.running_lines()[:-1]
        return [*callers, *self._in_script(traceback.walk_tb(error.__traceback__))] or [0]

    def _in_script(self, stack: Iterable[tuple[FrameType, int]]) -> list[int]:
        return [line for frame, line in stack if frame.f_code.co_filename == str(self.script)]

    def script_line(self) -> int:
        return [0, *self.running_lines()][-1]

    def about_tvm(self, line: int) -> bool:
        return line in lines_about_tvm(self.script.read_text())

    def called_by_script(self) -> bool:
        """Whether the nearest caller, probes and `tvm.testing` aside, is the reporter's code."""
        frame: Any = sys._getframe()
        while frame and (
            frames.is_probe(frame.f_code.co_filename) or "/tvm/testing/" in frame.f_code.co_filename
        ):
            frame = frame.f_back
        file = frame.f_code.co_filename if frame else ""
        # The backend of torch.compile compiles and runs in the script's stead.
        return not self.depth and (self.is_reporters(file) or file.endswith("/torch/dynamo.py"))

    def is_reporters(self, file: str) -> bool:
        started = file in ("<string>", "<stdin>") or (
            not self.instrumented and file in sys.argv[:1]
        )
        return started or file.startswith(f"{self.script.parent}/")

    def raised(self, error: BaseException, caught: bool = False) -> None:
        for check in self.before_blame:
            check()
        error = frames.unwrapped(error)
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
            "about_tvm": bool(tvm) or not in_script or self.about_tvm(in_script[-1]),
            "refusal": bool(tvm) and _is_raise(stack),
            "in_reference": any(map(frames.is_reference, beneath)) and not tvm,
            "flaw": self.flaw,
            "while_handling": error.__context__ is not None,
            "steps": self._steps if error is self._failed_step else None,
            "after_running": self.ran_code,
            "site": self.site(self.lines_of(error)),
        }
        self.emit("raised", [record])
        for listener in self.on_error:
            listener(in_script[-1] if in_script else 0)


def _is_raise(stack: list[frames.StackFrame]) -> bool:
    return any(re.search(r"\braise\b", linecache.getline(f.file, f.line)) for f in stack[-1:])


def _text(error: BaseException) -> tuple[str, str]:
    """The class and the message, without the traceback or the module that TVM may put in it."""
    kind, text = type(error).__name__, str(error)
    if text.startswith("Traceback"):
        text = re.sub(r"\A(?:Traceback.*\n|[ \t].*\n)+", "", text)
        if named := re.match(r"(\w+Error): ", text):
            kind, text = named[1], text[named.end() :]
    text = _COMPILER_WARNING.sub("", text)
    return kind, frames.SCHEDULE_DUMP.sub("", text).removeprefix(f"{kind}: ")
