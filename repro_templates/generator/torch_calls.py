"""Calls of PyTorch's ATen operators. They start from the schema, and eager PyTorch judges them.

An operator is named as in TVM's importers: `sum.dim_IntList` for an exported program, or `sum`
for an FX graph.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

import numpy as np
import torch

from repro_templates.generator.arguments import guessed
from repro_templates.generator.calls import (
    CONSTANT,
    EXPORTED,
    FX,
    INPUT,
    SHAPE,
    UNDECOMPOSED,
    Call,
    Parameter,
    Parameters,
    Tensor,
    literal,
)
from repro_templates.generator.frontend import Arrays, InvalidCall, ScriptParts

_DTYPES = ("float32", "float16", "float64", "int64", "int32", "int8", "uint8", "bool")
_GUESSES = 400
_KINDS = {
    **{"Tensor": "tensor", "List[Tensor]": "tensors", "List[Optional[Tensor]]": "tensors"},
    **{"int": "int", "SymInt": "int", "List[int]": "ints", "List[SymInt]": "ints"},
    **{"float": "float", "List[float]": "floats", "number": "scalar"},
}
_STRINGS = {
    "rounding_mode": ("floor", "trunc"),
    "approximate": ("none", "tanh"),
    "mode": ("constant", "reflect", "replicate", "circular"),
    "indexing": ("ij", "xy"),
    "equation": ("ij,jk->ik", "ij->ji", "ij,ij->i", "ii", "...i->..."),
    "reduce": ("sum", "prod", "mean", "amax", "amin"),
}
_UNDEFINED = re.compile(r"empty|as_strided|resize|^set_")
"""Their results may hold whatever was in memory."""
_ORDERS = re.compile(r"sort|topk|median|kthvalue|^mode")
"""They may give the index of any of several equal elements."""


def warm_up() -> None:
    torch.set_num_threads(1)  # A process with a pool of threads cannot fork.
    call = Call("torch", "abs.default", UNDECOMPOSED, {"self": Tensor("float32", (2,), (1.0,))})
    parts = code(call)
    with suppress(Exception):  # Each call will meet the same error.
        exec("\n".join([parts.imports, parts.model, parts.convert]), {})


def _overload(operator: str) -> Any:
    name, _, overload = operator.partition(".")
    return getattr(getattr(torch.ops.aten, name), overload)


def parameters(call: Call) -> Parameters:
    return _parameters(call.operator)


@cache
def _parameters(operator: str) -> Parameters:
    found = {}
    for formal in _overload(operator)._schema.arguments:
        type_name = re.sub(r"^Optional\[(.*)\]$", r"\1", str(formal.real_type))
        choices: tuple[Any, ...] = {
            "bool": (True, False),
            "str": _STRINGS.get(formal.name, ()),
            "ScalarType": tuple(f"torch.{dtype}" for dtype in _DTYPES),
        }.get(type_name, ())
        kind = "choice" if choices else _KINDS.get(type_name, "")
        found[formal.name] = Parameter(
            kind,
            formal.has_default_value() or type_name != str(formal.real_type),
            formal.default_value,
            _DTYPES if kind.startswith("tensor") else choices,
            group=formal.name,
        )
    return found


def seeds(operator: str, rng: Random) -> list[Call]:
    name, dot, _ = operator.partition(".")
    try:
        every = (f"{name}.{each}" for each in getattr(torch.ops.aten, name).overloads())
        overloads = [operator] if dot else list(every)
        overloads = [
            o for o in overloads if not any(a.is_out for a in _overload(o)._schema.arguments)
        ]
    except AttributeError:
        return []
    bare = [Call("torch", each, UNDECOMPOSED if dot else FX) for each in overloads]
    chosen = [rng.choice(bare) for _ in range(_GUESSES if bare else 0)]
    return [guessed(call, parameters(call), rng) for call in chosen]


def forms(call: Call) -> Iterator[Call]:
    """The search is made without decompositions, which are slow and hide many converters."""
    if call.form == UNDECOMPOSED:
        yield replace(call, form=EXPORTED)


def _variable(name: str) -> str:
    return {"self": "x", "input": "x"}.get(name, name.replace(".", ""))


def _expression(call: Call) -> str:
    """Arguments are positional up to the first that is left out."""
    words, by_position = [], True
    for formal in _overload(call.operator)._schema.arguments:
        parameter, value = _parameters(call.operator)[formal.name], call.arguments.get(formal.name)
        if parameter.kind == "tensors":
            text = f"[{', '.join(map(_variable, call.members(formal.name)))}]"
        elif isinstance(value, Tensor):
            is_written = formal.alias_info and formal.alias_info.is_write
            text = _variable(formal.name) + (".clone()" if is_written else "")
        elif value is None and formal.has_default_value():
            by_position = False
            continue
        else:
            text = str(value) if str(value).startswith("torch.") else literal(value)
        words.append(text if by_position and not formal.kwarg_only else f"{formal.name}={text}")
    name = call.operator.partition(".")[0]
    if call.form != FX:
        return f"torch.ops.aten.{call.operator}({', '.join(words)})"
    for prefix, module in (("torch.nn.functional", torch.nn.functional), ("torch", torch)):
        if hasattr(module, name):
            return f"{prefix}.{name}({', '.join(words)})"
    return f"{words[0]}.{name}({', '.join(words[1:])})"


def _inputs(call: Call) -> dict[str, Tensor]:
    return {_variable(name): each for name, each in call.tensors.items() if each.source == INPUT}


def _model_code(call: Call) -> str:
    inputs = _inputs(call)
    constants = "".join(
        f"{_variable(name)} = torch.tensor({each.code()})\n"
        for name, each in call.tensors.items()
        if each.source == CONSTANT
    )
    tensors = "".join(f"torch.tensor({each.code()}), " for each in inputs.values())
    return f"""{constants}class Model(torch.nn.Module):
    def forward({", ".join(["self", *inputs])}):
        return {_expression(call)}

inputs = ({tensors.rstrip()})"""


def reference_code(call: Call) -> str:
    return "expected = [t.numpy() for t in torch.utils._pytree.tree_leaves(Model()(*inputs))]"


def references(call: Call) -> Iterator[Arrays]:
    tensors = call.tensors.values()
    has_ties = any(len(set(each.items)) < min(each.size, 23) for each in tensors)
    broken = (
        _UNDEFINED.search(call.operator),
        _ORDERS.search(call.operator) and (has_ties or call.arguments.get("sorted") is False),
        any(each.source == SHAPE for each in tensors),
        call.form == FX and any(each.symbolic for each in tensors),
    )
    if any(broken):
        raise InvalidCall("PyTorch leaves its result open, or cannot express it")
    names = {"np": np, "torch": torch}
    state = torch.get_rng_state()
    exec(f"{_model_code(call)}\n{reference_code(call)}", names)
    if not torch.equal(state, torch.get_rng_state()):
        raise InvalidCall("it draws random numbers")
    # Eager PyTorch is the definition, so it counts as much as two references that agree.
    yield from [names["expected"]] * 2


def code(call: Call) -> ScriptParts:
    inputs = _inputs(call).values()
    if call.form == FX:
        importer = "from_fx"
        declared = [(each.shape, each.dtype) for each in inputs]
        convert = f"mod = from_fx(torch.fx.symbolic_trace(Model()), {declared})"
    else:
        importer = "from_exported_program"
        axes = [", ".join(f"{a}: torch.export.Dim.AUTO" for a in each.symbolic) for each in inputs]
        shapes = f", dynamic_shapes=({''.join(f'{{{a}}}, ' for a in axes)})" if any(axes) else ""
        option = ", run_ep_decomposition=False" if call.form == UNDECOMPOSED else ""
        convert = (
            f"program = torch.export.export(Model(), inputs{shapes})\n"
            f"mod = from_exported_program(program{option})"
        )
    return ScriptParts(
        imports="import numpy as np\nimport torch\nimport tvm\n"
        f"from tvm.relax.frontend.torch import {importer}",
        model=_model_code(call),
        convert=convert,
        run='vm = tvm.relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())\n'
        'result = vm["main"](*(tvm.runtime.tensor(t.numpy()) for t in inputs))',
        returns_tuple=call.form != FX or _returns_several(call),
    )


def _returns_several(call: Call) -> bool:
    returns = _overload(call.operator)._schema.returns
    return len(returns) > 1 or str(returns[0].type).startswith("List")
