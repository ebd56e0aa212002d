"""Finds an access by which a TIR function that the script wrote leaves its buffer.

It evaluates the indices over the loops, so what it reports is an access that really happens. What
it cannot evaluate, it passes over.
"""

import contextlib
import math
import operator
import re
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

from repro_templates.patching import wrap
from repro_templates.probes.recorder import Recorder

_KEPT_FUNCTIONS = 8
_MOST_POINTS = 200_000
"""Past this many iterations, only the first and the last of each further loop are tried."""
_LEAVES_EARLY = re.compile(r"\b(ret|return|break|break_loop|continue|continue_loop)\b")
_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    **{"Add": operator.add, "Sub": operator.sub, "Mul": operator.mul},
    **{"FloorDiv": operator.floordiv, "FloorMod": operator.mod},
    **{"LT": operator.lt, "LE": operator.le, "GT": operator.gt, "GE": operator.ge},
    **{"EQ": operator.eq, "NE": operator.ne, "And": operator.and_, "Or": operator.or_},
    "Min": lambda a, b: a + (b - a) * (b < a),
    "Max": lambda a, b: a + (b - a) * (b > a),
}


class _Outside(Exception):
    pass


def _buffer(access: Any) -> Any:
    return access.buffer if hasattr(access, "buffer") else access.source


class _Walk:
    """A value is an array with an axis for each loop around it, or None where it is unknown."""

    def __init__(self) -> None:
        self.values: dict[int, Any] = {}
        self.contents: dict[int, Any] = {}

    def statement(self, node: Any, active: Any) -> None:
        match type(node).__name__:
            case "SeqStmt":
                for each in node.seq:
                    self.statement(each, active)
            case "For":
                self.loop(node, active)
            case "BlockRealize" | "SBlockRealize":
                for axis, value in zip(node.block.iter_vars, node.iter_values, strict=True):
                    self.values[hash(axis.var)] = self.value(value, active)
                self.branch(self.statement, node.predicate, node.block.body, None, active)
            case "IfThenElse":
                self.branch(self.statement, node.condition, node.then_case, node.else_case, active)
            case "BufferStore":
                self.value(node.value, active)
                self.access(node, active)
                self.contents.pop(hash(node.buffer), None)
            case "LetStmt" | "Bind":
                self.values[hash(node.var)] = self.value(node.value, active)
                self.statement(getattr(node, "body", None), active)
            case kind if kind != "While" and hasattr(node, "body"):
                self.statement(node.body, active)

    def loop(self, node: Any, active: Any) -> None:
        import numpy as np

        start, extent = self.value(node.min, active), self.value(node.extent, active)
        stepped = getattr(node, "step", None) is not None
        if start is None or extent is None or stepped or active.size > 8 * _MOST_POINTS:
            return
        most = int(np.max(extent))
        steps = np.arange(most) if most * active.size <= _MOST_POINTS else np.array([0, most - 1])
        steps = steps.reshape(-1, *[1] * active.ndim)
        self.values[hash(node.loop_var)] = start + steps
        self.statement(node.body, active & (steps < extent))

    def branch(self, visit: Callable[..., Any], test: Any, yes: Any, no: Any, active: Any) -> Any:
        import numpy as np

        if (holds := self.value(test, active)) is None:
            return None
        first, second = visit(yes, active & (holds != 0)), visit(no, active & (holds == 0))
        return None if first is None or second is None else np.where(holds, first, second)

    def value(self, node: Any, active: Any) -> Any:
        import numpy as np

        match kind := type(node).__name__:
            case "IntImm" | "Bool":
                return np.int64(node.value)
            case "Var" | "SizeVar":
                return self.values.get(hash(node))
            case "Cast":
                value = self.value(node.value, active)
                return value if re.match(r'T\.Cast\("int(32|64)"', str(node)) else None
            case "BufferLoad" | "TensorLoad":
                return self.access(node, active)
            case "Select":
                yes, no = node.true_value, node.false_value
                return self.branch(self.value, node.condition, yes, no, active)
            case "Call" if getattr(node.op, "name", "").endswith("if_then_else"):
                return self.branch(self.value, node.args[0], node.args[1], node.args[2], active)
            case "Call" if not getattr(node.op, "name", "").endswith("address_of"):
                for argument in node.args:
                    self.value(argument, active)
            case _ if hasattr(node, "b"):
                a = self.value(node.a, active)
                # The second half of a condition may count on the first.
                b = self.value(node.b, active & (kind not in ("And", "Or")))
                if kind in _OPERATORS and a is not None and b is not None:
                    return _OPERATORS[kind](a, b)
        return None

    def access(self, node: Any, active: Any) -> Any:
        import numpy as np

        buffer = _buffer(node)
        indices = [self.value(index, active) for index in node.indices]
        shape = [self.value(extent, active) for extent in buffer.shape]
        if any(each is None or np.ndim(each) for each in shape) or len(buffer.strides):
            return None
        if any(index is None for index in indices):
            return None
        offset = sum(index * math.prod(shape[axis + 1 :]) for axis, index in enumerate(indices))
        if (outside := active & ((offset < 0) | (offset >= math.prod(shape)))).any():
            where = ", ".join(str(np.broadcast_to(i, outside.shape)[outside][0]) for i in indices)
            raise _Outside(f"{buffer.name}[{where}], of shape {tuple(map(int, shape))}")
        contents = self.contents.get(hash(buffer))
        return None if contents is None else contents.take(offset, mode="clip").astype("int64")

    def bind(self, function: Any, arguments: list[Any]) -> bool:
        """False if the arguments are not for this function."""
        buffers = getattr(function, "buffer_map", {})
        for parameter, array in zip(function.params, arguments, strict=True):
            buffer = buffers.get(parameter, parameter)
            if not hasattr(buffer, "strides"):
                self.values[hash(parameter)] = array if array.dtype.kind in "iu" else None
                continue
            for extent, size in zip(buffer.shape, array.shape, strict=True):
                if type(extent).__name__ == "IntImm" and extent.value != size:
                    return False
                self.values[hash(extent)] = size
            if array.dtype.kind in "iu":
                self.contents[hash(buffer)] = array
        return True


def _stray_access(function: Any, arguments: list[Any] | None) -> str | None:
    import numpy as np

    walk = _Walk()
    with contextlib.suppress(Exception), np.errstate(all="ignore"):
        try:
            if arguments is None or walk.bind(function, arguments):
                walk.statement(function.body, np.array(True))
        except _Outside as access:
            return None if _LEAVES_EARLY.search(function.script()) else str(access)
    return None


def install(recorder: Recorder) -> None:
    written: deque[Any] = deque(maxlen=_KEPT_FUNCTIONS)

    def remember(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        made = original(*args, **kwargs)
        if not recorder.depth:
            functions = made.functions.values() if hasattr(made, "functions") else [made]
            written.extend(f for f in functions if type(f).__name__ == "PrimFunc")
        return made

    def remember_tensors(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The old `tvm.build(schedule, tensors)` makes its function out of our sight."""
        if not recorder.depth and args[1:] and isinstance(args[1], list | tuple):
            with recorder.inside(), contextlib.suppress(Exception):
                written.append(sys.modules["tvm"].te.create_prim_func(args[1]))
        return original(*args, **kwargs)

    def check(arguments: list[Any] | None) -> None:
        if written:
            accesses = (_stray_access(function, arguments) for function in written)
            recorder.set_flaw("buffer", next(filter(None, accesses), None))

    wrap("tvm.script.ir_builder.base:IRBuilder.get", remember)
    if "topi" not in recorder.script.read_text():  # what TOPI computes is TVM's own work
        wrap("tvm.te:create_prim_func", remember)
        wrap("tvm:build", remember_tensors)
    recorder.before_kernel.append(check)
    recorder.before_execution.append(lambda compiled, inputs: check(None))
