"""Probes written into the script's syntax tree: its handlers, assertions and bare comparisons.

Line numbers stay as they were, so tracebacks and TVMScript read the reporter's own text.
"""

import ast
import re
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import count
from subprocess import SubprocessError
from typing import Any

from repro_templates.arrays import UNSTATED, as_array
from repro_templates.probes import frames
from repro_templates.probes.comparisons import compare_unstated
from repro_templates.probes.recorder import Recorder
from repro_templates.probes.rounding import assess

_EXPECTED = r"expect(ed)?|want(ed)?|ref(erence)?|gold(en)?|desired|truth|oracle"
EXPECTED_NAME = re.compile(rf"(^|_)({_EXPECTED})(_|$)", re.IGNORECASE)
EXPECTED_LABEL = re.compile(rf"\b({_EXPECTED}|numpy|(py)?torch|should be)\W*$", re.IGNORECASE)
_DISTANCE = re.compile(r"(^|\.)(abs|absolute|fabs|norm)$")


class ScriptProbe:
    """What the instrumented script calls, as `__probe__`."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._expected: list[Any] = []
        recorder.on_finish.append(self._compare_side_by_side)

    def caught(self, broadly: bool) -> None:
        error = sys.exc_info()[1]
        if not isinstance(error, Exception) or self._recorder.depth:
            return
        # `except ImportError` and the like are how a script copes with several versions.
        in_tvm = any(map(frames.of_tvm, frames.of_error(error)))
        in_reference = any(map(frames.is_reference, frames.of_error(error)))
        gave_up = isinstance(error, AssertionError | TimeoutError | SubprocessError)
        if broadly or gave_up or in_reference or (in_tvm and not _is_lookup(error)):
            self._recorder.raised(error, caught=True)

    def unwatched(self) -> AbstractContextManager[None]:
        """For a template's own search."""
        return self._recorder.inside()

    def counted(self, items: Iterable[Any], line: int) -> Iterable[Any]:
        """Notes each turn of a loop, so that a failure can be traced to one of its cases."""

        def note(item: Any, turn: int) -> Any:
            self._recorder.turns[line] = turn
            return item

        # A generator would put a frame of ours between the script and its iterable.
        return items if self._recorder.depth else map(note, items, count())

    def asserted(self, value: Any) -> Any:
        self._recorder.emit("asserted", True)
        return value

    def subtract(self, left: Any, right: Any) -> Any:
        compare_unstated(self._recorder, left, right)
        return left - right

    def equal(self, left: Any, right: Any, wanted: bool) -> Any:
        compare_unstated(self._recorder, left, right)
        return left == right if wanted else left != right

    def expects(self, value: Any) -> Any:
        if hasattr(value, "ndim") or isinstance(value, list):
            self._expected[:] = [*self._expected[-16:], value]
        return value

    def _compare_side_by_side(self) -> None:
        """A script that only prints an `expected` array beside TVM's result."""
        recorder = self._recorder
        order = ["equal", "rounding", "values"]
        with recorder.inside():
            for want in map(as_array, self._expected if recorder.ran_code else []):
                if want is None or any(want is got for got in recorder.produced):
                    continue
                alike = [got for got in recorder.produced if got.shape == want.shape]
                results = [assess(recorder, got, want, UNSTATED) for got in alike]
                if results:
                    best = min(results, key=lambda result: order.index(result[0]))
                    recorder.compared("printed", *best, firm=False)


def _is_lookup(error: Exception) -> bool:
    return isinstance(error, ImportError) or str(error).startswith("module ")


def _probe(method: str, at: ast.AST, *args: ast.expr) -> ast.Call:
    function = ast.Attribute(ast.Name("__probe__", ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), []), at)


def _as_distance(node: ast.expr) -> ast.expr:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        return _probe("subtract", node, node.left, node.right)
    return node


class _Instrument(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        # Tracers such as torch.export must see a model's code as it was written.
        compiled = any("compile" in ast.unparse(each) for each in node.decorator_list)
        return node if compiled or node.name == "forward" else self.generic_visit(node)

    def visit_Try(self, node: ast.Try) -> ast.AST:
        if all(isinstance(line, ast.Import | ast.ImportFrom) for line in node.body):
            return node
        self.generic_visit(node)
        for handler in node.handlers:
            broad = not handler.type or "Exception" in ast.unparse(handler.type)
            note = ast.Expr(_probe("caught", handler, ast.Constant(broad)))
            handler.body.insert(0, ast.copy_location(note, handler))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = _probe("counted", node.iter, node.iter, ast.Constant(node.lineno))
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        node.test = _probe("asserted", node.test, node.test)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Eq | ast.NotEq):
            wanted = ast.Constant(isinstance(node.ops[0], ast.Eq))
            return _probe("equal", node, node.left, node.comparators[0], wanted)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        name = node.targets[0].id if isinstance(node.targets[0], ast.Name) else ""
        if re.search("diff|err", name):
            node.value = _as_distance(node.value)
        elif EXPECTED_NAME.search(name):
            node.value = _probe("expects", node.value, node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = ast.unparse(node.func) if isinstance(node.func, ast.Name | ast.Attribute) else ""
        self.generic_visit(node)
        if node.args and _DISTANCE.search(name):
            node.args[0] = _as_distance(node.args[0])
        elif name == "print":
            node.args = _after_labels(node.args)
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        self.generic_visit(node)
        node.values = _after_labels(node.values)
        return node


def _after_labels(parts: list[ast.expr]) -> list[ast.expr]:
    """Mark the value in `print("expected:", value)`."""
    for position, label in enumerate(parts[:-1], 1):
        if isinstance(label, ast.Constant) and EXPECTED_LABEL.search(str(label.value)):
            value = parts[position]
            if isinstance(value, ast.FormattedValue):
                value.value = _probe("expects", value, value.value)
            elif not isinstance(value, ast.Starred | ast.Constant):
                parts[position] = _probe("expects", value, value)
    return parts


def instrument(tree: ast.Module) -> ast.Module:
    return ast.fix_missing_locations(_Instrument().visit(tree))  # type: ignore[no-any-return]
