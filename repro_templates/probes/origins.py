"""Follows TVM's Python: which converter took each node, and which rule lowered each operator.

It reports as `origins LINE` at each error, by the script's line, and as `origins last` otherwise.
Two options have the model's format look for the first node that goes wrong: `types` compares what
the importer made with the reference, and `values` compares what each node computes.
With `values` the module is also evaluated with NumPy, to tell a wrong import from a wrong lowering.
"""

import contextlib
import linecache
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FrameType
from typing import Any

from repro_templates.arrays import FINE, difference
from repro_templates.formats import FORMATS, oracle
from repro_templates.formats.protocol import Imported
from repro_templates.patching import wrap
from repro_templates.probes import frames
from repro_templates.probes.recorder import Execution, Recorder
from repro_templates.probes.reference import run_module
from repro_templates.probes.variants import diagnoser

MOST_CONVERSIONS = 2000
MOST_REPORTS = 16
"""Together they keep the record within what a trial may send."""
MOST_CALLS = 8
_AREAS = {
    "frontend": "/frontend/",
    "rule": "/legalize_ops/",
    "topi": "/topi/",
    "operator": "/relax/op/",
    "pass": "/transform/|/dlight/|/backend/",
}
_SCAFFOLDING = re.compile(r"/(script|testing|ir|runtime|target|op)[/.]|expr|builder|functor")
"""A script calls these to build its case, and they are seldom what it tests."""

Tracer = Callable[[FrameType, str, Any], Any]


@cache
def _area(file: str) -> str | None:
    if "-packages/tvm/" not in file:
        return None
    return next((area for area, pattern in _AREAS.items() if re.search(pattern, file)), None)


def _place(code: CodeType, line: int) -> dict[str, Any]:
    return frames.as_json([frames.StackFrame(code.co_filename, code.co_qualname, line)])[0]


@cache
def _is_testable(file: str) -> bool:
    within = file.partition("-packages/tvm/")[2]
    return bool(within and not _SCAFFOLDING.search(f"/{within}"))


@cache
def _head_line(file: str, first: int) -> int:
    lines = enumerate(linecache.getlines(file)[first - 1 :], first)
    return next((n for n, text in lines if re.search(r"\b(def|lambda)\b", text)), first)


def _head(code: CodeType) -> dict[str, Any]:
    """The function's `def`. Python counts its decorators as its first lines."""
    return _place(code, _head_line(code.co_filename, code.co_firstlineno))


def _wrapper(code: CodeType) -> dict[str, Any]:
    """The function, and the native one to which it hands its work if it ends in such a call."""
    last = max(line or 0 for _, _, line in code.co_lines())
    body = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno : last])
    native = re.search(r"(?m)^ {4}(?: {4})?return (_ffi_api|cpp)(?:\.\w+)*(\.\w+)\(", body)
    return _head(code) | {"native": native[1] + native[2] if native else ""}


def _text(frame: FrameType) -> str:
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno)


def _is_converter(frame: FrameType, caller: FrameType) -> bool:
    """ONNX's are named by their opset. Every other importer calls its own out of a table."""
    return frame.f_code.co_name.startswith("_impl_v") or "convert_map[" in _text(caller)


def _node_in(frame: FrameType) -> tuple[str, str] | None:
    """The name and the operator of the node that an importer's loop is at."""
    variables = frame.f_locals
    if "op_idx" in variables:
        return str(variables["op_idx"]), str(variables.get("op_code_str"))
    node = variables.get("node")
    if hasattr(node, "op_type"):
        return node.name or node.output[0], node.op_type  # type: ignore[union-attr]
    if hasattr(node, "target"):
        return node.name, str(getattr(node.target, "__name__", node.target))  # type: ignore[union-attr]
    return None


def _as_imported(imported: Imported, execution: Execution) -> str | None:
    """NumPy must side with the reference or with TVM, so a slip of our own claims nothing."""
    from repro_templates.probes.interpreter import evaluate

    format = oracle(imported.format)
    ours = evaluate(execution.compiled.lineage.origin[execution.function], execution.inputs)
    wanted = next(format.references(imported.model)).run(execution.inputs)
    allowance = format.allowance(imported.model)
    sides = [
        side
        for side, theirs in (("right", wanted), ("wrong", execution.outputs))
        if all(
            a.shape == b.shape and difference(a, b, *allowance)[0] in FINE
            for a, b in zip(ours, theirs, strict=True)
        )
    ]
    return sides[0] if len(sides) == 1 else None


def _mislowered(execution: Execution) -> str | None:
    from repro_templates.probes.interpreter import first_wrong

    def run_in_tvm(module: Any, inputs: Any) -> Any:
        return run_module(execution.compiled, module, "main", inputs)

    function = execution.compiled.lineage.origin[execution.function]
    return first_wrong(function, execution.inputs, run_in_tvm)


class _Origins:
    def __init__(self, recorder: Recorder, options: dict[str, Any]) -> None:
        self.recorder, self.options = recorder, options
        self.importing = self.is_reported = False
        self.settled = False
        """A wrong node has been found, so what the script does next is of no interest."""
        self.walker: FrameType | None = None
        """The importer's loop over the nodes."""
        self.open: list[tuple[FrameType, dict[str, Any]]] = []
        """The converters and rules now running, each with its record."""
        self.conversions: list[dict[str, Any]] = []
        self.rules: dict[str, dict[str, Any]] = {}
        self.passes: dict[CodeType, None] = {}
        self.lines: dict[CodeType, set[int]] = {}
        self.last_test = 0
        """The line of the last `if` that a converter or a rule has run."""
        self.called: dict[CodeType, None] = {}
        """The functions that the script has called, the last one last."""
        self.blamed: dict[str, str] = {}
        self.as_imported: str | None = None
        self.mislowered: str | None = None
        self.reports = Counter[bool]()
        """Those at errors are counted apart."""

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Tracer | None:
        area, caller = _area(frame.f_code.co_filename), frame.f_back
        if _is_testable(frame.f_code.co_filename) and self.is_called_by_script(frame):
            self.called.pop(frame.f_code, None)
            self.called[frame.f_code] = None
        if not area or not caller or self.settled:
            return None
        if area == "frontend" and self.importing and _is_converter(frame, caller):
            self.convert(frame, caller)
        elif area == "rule" and not self.open:
            self.legalize(frame)
        elif area == "pass" and frame.f_code.co_name.startswith("transform_"):
            self.passes[frame.f_code] = None
        if not self.open:  # a pass that is written in Python may call TOPI itself
            return self.on_line if area == "topi" else None
        owner, record = self.open[-1]
        if area == "operator":
            record.setdefault("emits", {}).setdefault(frame.f_code.co_name, owner.f_lineno)
        elif area == "frontend" and caller is owner:
            record.setdefault("helpers", {})[frame.f_code.co_qualname] = _head(frame.f_code)
        elif area == "topi" and "compute" not in record:
            record["compute"] = _wrapper(frame.f_code)
        return self.on_line if area in ("frontend", "rule", "topi") else None

    def is_called_by_script(self, frame: FrameType) -> bool:
        """Constructors, operators and what only walks or prints a module do not count."""
        file = frame.f_back.f_code.co_filename if frame.f_back else ""
        is_tool = re.search("^__|visit|script|show", frame.f_code.co_name)
        return file == str(self.recorder.script) and not is_tool

    def convert(self, frame: FrameType, caller: FrameType) -> None:
        if self.open:  # one converter may call another
            return
        callers = (each for each, _ in traceback.walk_stack(caller))
        self.walker = next((each for each in callers if _node_in(each)), caller)
        node, operator = _node_in(self.walker) or ("", "")
        record = {"node": node, "operator": operator, "place": _head(frame.f_code)}
        self.open.append((frame, record))
        if len(self.conversions) < MOST_CONVERSIONS:
            self.conversions.append(record)

    def legalize(self, frame: FrameType) -> None:
        with contextlib.suppress(AttributeError, KeyError):
            operator = str(frame.f_locals["call"].op.name)
            record = {"operator": operator, "place": _head(frame.f_code)}
            self.open.append((frame, record))
            if not self.rules.get(operator, {}).get("declines"):
                self.rules[operator] = record

    def on_line(self, frame: FrameType, event: str, argument: Any) -> Tracer:
        if event == "line":
            self.lines.setdefault(frame.f_code, set()).add(frame.f_lineno)
        if not self.open or self.open[-1][0] is not frame:
            return self.on_line
        if event == "line" and re.match(r" *(el)?if ", _text(frame)):
            self.last_test = frame.f_lineno
        elif event == "return":
            record = self.open.pop()[1]
            if argument is None:  # it has raised
                record["place"]["line"] = frame.f_lineno
            elif "node" not in record and argument is frame.f_locals.get("call"):
                record["declines"] = True
                record["place"]["line"] = self.last_test or frame.f_lineno
            self.last_test = 0
        return self.on_line

    def import_model(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self.settled:
            return original(*args, **kwargs)
        self.conversions, self.rules, self.blamed, self.importing = [], {}, {}, True
        try:
            return original(*args, **kwargs)
        except Exception as error:
            last = self.conversions[-1] if self.conversions else {}
            nodes = (_node_in(frame) for frame, _ in traceback.walk_tb(error.__traceback__))
            if last and (last["node"], last["operator"]) in nodes:
                self.blamed["failing"] = last["node"]
            raise
        finally:
            self.importing = False
            if self.options.get("types") and self.walker:
                importer, failing = self.walker.f_locals.get("self"), self.blamed.get("failing")
                self.ask("mistyped", self.recorder.imports[-1], importer, failing)
            self.report("last")

    def after_running(self, execution: Execution) -> None:
        if self.settled:
            return
        compiled = execution.compiled

        def run_in_tvm(model: Any) -> Any:
            module = imported.again(model)  # type: ignore[union-attr]
            for step in compiled.lineage.passes:
                module = step(module)
            return run_module(compiled, module, execution.function, execution.inputs)

        imported = compiled.lineage.imported
        if self.options.get("values") and imported and not self.blamed:
            self.ask("miscomputed", imported, execution.inputs, execution.outputs, run_in_tvm)
        if self.options.get("values") and imported:
            self.as_imported = self.untraced(partial(_as_imported, imported, execution))
        is_later = self.as_imported == "right" or (
            not imported and len(self.recorder.executions) == 1
        )
        if self.options.get("values") and is_later:
            self.mislowered = self.untraced(partial(_mislowered, execution))
        is_found = self.blamed or self.as_imported or self.mislowered
        self.settled = bool(self.options.get("values") and is_found)
        self.report("last")

    def ask(self, question: str, imported: Imported, *given: Any) -> None:
        def asking() -> Any:
            return getattr(diagnoser(imported.format), question)(imported, *given)

        if found := self.untraced(asking):
            self.blamed[question], self.blamed["detail"] = found

    def untraced(self, work: Callable[[], Any]) -> Any:
        """A model that cannot be taken apart leaves the question open."""
        sys.settrace(None)
        answer = None
        with self.recorder.inside(), contextlib.suppress(Exception):
            answer = work()
        sys.settrace(self.on_call)
        return answer

    def report(self, key: object) -> None:
        if self.settled and self.is_reported:
            return
        self.is_reported = self.settled
        self.reports[key == "last"] += 1
        if self.reports[key == "last"] > MOST_REPORTS and not self.settled:
            self.recorder.report(f"origins {key}", {})  # or an earlier one would stand for it
            return
        walker = self.walker
        seen = self.blamed | {
            "as_imported": self.as_imported,
            "mislowered": self.mislowered,
            "imports": len(self.recorder.imports),
            "conversions": self.conversions,
            "walker": walker and _place(walker.f_code, walker.f_lineno),
            "rules": list(self.rules.values()),
            "passes": list(map(_head, self.passes)),
            "called": list(map(_wrapper, list(self.called)[-MOST_CALLS:])),
            "lines": [[_head(code), sorted(lines)] for code, lines in self.lines.items()],
        }
        self.recorder.report(f"origins {key}", seen)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    origins = _Origins(recorder, options)
    for format in FORMATS:
        for importer in oracle(format).IMPORTERS:
            wrap(importer, origins.import_model)
    recorder.on_error.append(origins.report)
    recorder.on_compiled.append(lambda _: origins.report("last"))
    recorder.on_execution.append(origins.after_running)
    recorder.on_finish.append(partial(origins.report, "last"))
    sys.settrace(origins.on_call)
