"""Evaluates a Relax function with NumPy, to tell a wrong import from a wrong lowering.

It knows only common operators, and raises on anything else.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from tvm import relax

from repro_templates import compat
from repro_templates.formats import Arrays
from repro_templates.probes.arrays import flatten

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


def _apply(name: str, attrs: Any, operands: list[Any]) -> Any:
    if name in _AS_IN_NUMPY.split():
        return getattr(np, name)(*operands)
    if name in _REDUCTIONS:
        reduce = getattr(np, _REDUCTIONS[name])
        return reduce(*operands, axis=_axes(attrs.axis), keepdims=bool(attrs.keepdims))
    return _OTHERS[name](attrs, *operands)


def evaluate(function: Any, inputs: Arrays) -> Arrays:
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
                name = node.op.name.removeprefix("relax.")
                result = _apply(name, node.attrs, [value(operand) for operand in node.args])
                dtype = str(compat.member(node, "ty").dtype).removeprefix("T.")
                return np.asarray(result).astype(dtype)
            case int() | float():
                return node
        return node.numpy() if hasattr(node, "numpy") else value(compat.member(node, "value"))

    with np.errstate(all="ignore"):
        for block in function.body.blocks:
            for binding in block.bindings:
                values[binding.var] = value(binding.value)
        return flatten(value(function.body.body))
