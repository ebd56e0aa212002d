"""Evaluates a Relax function with NumPy: a result in which no lowering has had a part.

It knows only common operators, and raises on anything else.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
from tvm import relax

from repro_templates import compat
from repro_templates.arrays import UNSTATED, difference, flatten
from repro_templates.formats import Arrays

MOST_RUN_ALONE = 12
"""Operators, since each takes a compilation."""
# Not `round` or `mod`: which ties and signs Relax means by them is itself in dispute.
_AS_IN_NUMPY = """
    abs acos acosh add asin asinh atan atanh bitwise_and bitwise_or bitwise_xor broadcast_to ceil
    clip cos cosh equal exp floor floor_divide greater greater_equal isfinite isinf isnan
    left_shift less less_equal log logical_and logical_not logical_or logical_xor matmul maximum
    minimum multiply negative not_equal power reshape right_shift sign sin sinh sqrt square
    subtract tan tanh trunc where
"""
_REDUCTIONS = {"sum": "sum", "mean": "mean", "max": "max", "min": "min", "prod": "prod"}
_REDUCTIONS |= {"argmax": "argmax", "argmin": "argmin", "std": "std", "variance": "var"}


def _axes(axis: Any) -> Any:
    if axis is None:
        return None
    return tuple(map(int, axis)) if hasattr(axis, "__len__") else int(axis)


def _softmax(attrs: Any, x: Any) -> Any:
    powers = np.exp(x - x.max(int(attrs.axis), keepdims=True))
    return powers / powers.sum(int(attrs.axis), keepdims=True)


_OTHERS: dict[str, Callable[..., Any]] = {
    "astype": lambda attrs, x: x,
    "divide": lambda attrs, x, y: x / y,  # the cast to an integer result truncates
    "floor_mod": lambda attrs, x, y: x % y,
    "rsqrt": lambda attrs, x: 1 / np.sqrt(x),
    "sigmoid": lambda attrs, x: 1 / (1 + np.exp(-x)),
    "nn.relu": lambda attrs, x: np.maximum(x, 0),
    "nn.softmax": _softmax,
    "concat": lambda attrs, parts: np.concatenate(parts, _axes(attrs.axis)),
    "expand_dims": lambda attrs, x: np.expand_dims(x, _axes(attrs.axis)),
    "squeeze": lambda attrs, x: np.squeeze(x, _axes(attrs.axis)),
    "permute_dims": lambda attrs, x: np.transpose(x, _axes(attrs.axes)),
    "flip": lambda attrs, x: np.flip(x, _axes(attrs.axis)),
    "take": lambda attrs, x, indices: np.take(x, indices, _axes(attrs.axis)),
    "tile": lambda attrs, x: np.tile(x, _axes(attrs.repeats)),
    "repeat": lambda attrs, x: np.repeat(x, int(attrs.repeats), _axes(attrs.axis)),
}


def _in_numpy(call: Any, operands: list[Any]) -> Any:
    name, attrs = call.op.name.removeprefix("relax."), call.attrs
    if name in _AS_IN_NUMPY.split():
        result = getattr(np, name)(*operands)
    elif name in _REDUCTIONS:
        reduce = getattr(np, _REDUCTIONS[name])
        result = reduce(*operands, axis=_axes(attrs.axis), keepdims=bool(attrs.keepdims))
    else:
        result = _OTHERS[name](attrs, *operands)
    return np.asarray(result).astype(str(compat.member(call, "ty").dtype).removeprefix("T."))


def _alone(call: Any, operands: list[Any]) -> tuple[Any, Arrays]:
    """A module that makes only this call, and its inputs."""
    inputs = {}

    def argument(node: Any, value: Any) -> Any:
        if isinstance(node, relax.Tuple):
            return relax.Tuple(list(map(argument, node.fields, value)))
        if isinstance(node, relax.Var):
            inputs[node := relax.Var("x", compat.member(node, "ty"))] = value
        return node

    alone = relax.Call(call.op, list(map(argument, call.args, operands)), call.attrs)
    builder = relax.BlockBuilder()
    with builder.function("main", list(inputs)):
        builder.emit_func_output(builder.emit(alone))
    return builder.get(), list(inputs.values())


def first_wrong(
    function: Any, inputs: Arrays, run_in_tvm: Callable[[Any, Arrays], Arrays]
) -> str | None:
    """The first operator that TVM, given it alone, computes otherwise than NumPy does."""
    compared: list[tuple[str, bool]] = []

    def compare(call: Any, operands: list[Any]) -> Any:
        if len(compared) == MOST_RUN_ALONE or any(differs for _, differs in compared):
            raise StopIteration
        [got], differs = run_in_tvm(*_alone(call, operands)), False
        with contextlib.suppress(KeyError):  # an operator that we do not know
            differs = difference(got, _in_numpy(call, operands), UNSTATED)[0] == "values"
        compared.append((call.op.name, differs))
        return got

    with contextlib.suppress(StopIteration):
        evaluate(function, inputs, compare)
    return next((name for name, differs in compared if differs), None)


def evaluate(
    function: Any, inputs: Arrays, apply: Callable[[Any, list[Any]], Any] = _in_numpy
) -> Arrays:
    values = dict(zip(function.params, inputs, strict=True))

    def value(node: Any) -> Any:
        match node:
            case relax.Var():
                return values[node]
            case relax.Tuple():
                return [value(field) for field in node.fields]
            case relax.TupleGetItem():
                return value(node.tuple_value)[node.index]
            case relax.ShapeExpr():
                return tuple(map(int, node.values))
            case relax.Call():
                return apply(node, [value(operand) for operand in node.args])
            case int() | float():
                return node
        return node.numpy() if hasattr(node, "numpy") else value(compat.member(node, "value"))

    with np.errstate(all="ignore"):
        for block in function.body.blocks:
            for binding in block.bindings:
                values[binding.var] = value(binding.value)
        return flatten(value(function.body.body))
