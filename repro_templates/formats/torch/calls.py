"""Spells a call of FX, its arguments and its layer as the code that `code.py` lays out."""

import builtins
import inspect
import math
import operator
import re
from typing import Any

import torch

from repro_templates.formats.protocol import Invalid

INFIX = {
    **{"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"},
    **{"pow": "**", "matmul": "@", "and_": "&", "or_": "|", "xor": "^", "lshift": "<<"},
    **{"rshift": ">>", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
}
SYNTAX = {getattr(operator, name): f"{{0}} {sign} {{1}}" for name, sign in INFIX.items()} | {
    operator.neg: "-{0}",
    operator.invert: "~{0}",
    operator.getitem: "{0}[{1}]",
    operator.setitem: "{0}[{1}] = {2}",
}
HOMES = {
    "torch.nn.functional.": torch.nn.functional,
    "torch.": torch,
    "torch.linalg.": torch.linalg,
    "torch.fft.": torch.fft,
    "torch.special.": torch.special,
}
_ALL_HOMES = HOMES | {"torch.nn.": torch.nn, "operator.": operator, "math.": math, "": builtins}
_WINDOW = ("kernel_size", "stride", "padding", "dilation", "output_padding")


def literal(value: Any, *, is_index: bool = False) -> str:
    """An argument as code. An Operand is text already."""
    if isinstance(value, slice):
        parts = ["" if p is None else literal(p) for p in (value.start, value.stop, value.step)]
        if is_index:
            return ":".join(parts).removesuffix(":")
        return f"slice({', '.join(part or 'None' for part in parts)})"
    if isinstance(value, tuple) and value:
        items = ", ".join(literal(item, is_index=is_index) for item in value)
        return items if is_index else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, Operand | torch.dtype | torch.layout | torch.memory_format):
        return str(value)
    if isinstance(value, torch.device):
        return "'cpu'"
    if isinstance(value, int | float | complex | str | tuple | None) or value is ...:
        return "..." if value is ... else repr(value)
    raise Invalid(f"a {type(value).__name__} cannot be written as code")


class Operand(str):
    """Code among a call's arguments."""


def public_name(thing: Any) -> str:
    name = re.sub("^(linalg|fft|special)_", "", thing.__name__)
    for prefix, home in _ALL_HOMES.items():
        for spelling in (thing.__name__, name):
            if getattr(home, spelling, None) is thing:
                return prefix + str(spelling)
    if not thing.__module__.startswith("torch"):
        raise Invalid(f"{name} is the script's own")
    return f"{thing.__module__}.{thing.__name__}"


def call_form(
    node: Any, variable: str, args: list[Any], kwargs: dict[str, Any]
) -> tuple[str, list[Any], dict[str, Any]]:
    target = node.target
    if node.op == "call_module":
        return f"self.{variable}({{all}})", args, kwargs
    if node.op == "call_method":
        return f"{{0}}.{target}({{rest}})", args, kwargs
    if target is getattr:
        return f"{{0}}.{args[1]}", args[:1], {}
    if target in SYNTAX:
        return SYNTAX[target], args, kwargs
    if target is torch.ops.higher_order.cond:
        return "torch.cond({all})", args, kwargs
    if not isinstance(target, torch._ops.OpOverload):
        is_packet = isinstance(target, torch._ops.OpOverloadPacket)
        name = f"torch.ops.{target}" if is_packet else public_name(target)
        return name + "({all})", args, kwargs
    parameters = {one.name: one for one in target._schema.arguments}
    given = dict(zip(parameters, args, strict=False)) | kwargs
    optional = [n for n, one in parameters.items() if one.has_default_value() or one.kwarg_only]
    kwargs = {
        name: given[name]
        for name in optional
        if name in given and literal(given[name]) != literal(parameters[name].default_value)
    }
    args = [value for name, value in given.items() if name not in optional]
    return f"torch.ops.{target}({{all}})", args, kwargs


def constructor(module: Any) -> tuple[list[str], dict[str, str]]:
    """PyTorch's layers keep each argument in an attribute of its name."""
    kind = torch.nn.RNNBase if isinstance(module, torch.nn.RNNBase) else type(module)
    args, keywords = [], {}
    for name, parameter in inspect.signature(kind).parameters.items():
        if not hasattr(module, name) or (kind is torch.nn.RNNBase and name == "mode"):
            continue
        value = getattr(module, name)
        if name == "bias" and not isinstance(value, bool):
            value = value is not None or not getattr(module, "affine", True)
        elif name in _WINDOW and isinstance(value, tuple) and len(set(value)) == 1:
            value = value[0]
        if parameter.default is parameter.empty:
            args.append(literal(value))
        elif not isinstance(value, torch.nn.Module) and value != parameter.default:
            keywords[name] = literal(value)
    return args, keywords
