"""The calls of an ONNX operator that fit what a report says of it in words."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import onnx

from repro_templates.generator import onnx_calls, values
from repro_templates.generator.calls import CONSTANT, Call, Parameter, Tensor, weight
from repro_templates.generator.mutations import emptied, left_out, special_values, with_dtype
from repro_templates.generator.search import valid

OLD = "old"
"""Stands for every opset before the operator's last change."""
_SEEDS = 3
_MOST_UNNAMED = 10


@dataclass
class Description:
    operator: str
    dtype: list[str] = field(default_factory=list)
    opset: list[str] = field(default_factory=list)
    set: list[str] = field(default_factory=list)
    """Each as `name=value`."""
    word: list[str] = field(default_factory=list)
    number: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    """Kinds of special values, or `empty`."""


class Guess(NamedTuple):
    call: Call
    is_named: bool = True
    """False for what the report does not speak of. A fault there is another bug."""


def has_signed_zeros(call: Call) -> bool:
    return any(tensor.special == values.ZERO for tensor in call.data.values())


def guesses(told: Description) -> list[Guess]:
    """Valid calls. Those that the report names come first."""
    bases = [base for seed in _seeds(told) for base in _as_told(seed, told)]
    every = [guess for base in bases for guess in _varied(base, told)]
    distinct: dict[str, Guess] = {}
    for guess in sorted(every, key=lambda guess: not guess.is_named):
        distinct.setdefault(guess.call.dumps(), guess)
    named = [guess.call for guess in distinct.values() if guess.is_named]
    others = [guess.call for guess in distinct.values() if not guess.is_named][: 3 * _MOST_UNNAMED]
    unnamed = (Guess(call, False) for call in valid(others))
    return [*map(Guess, valid(named)), *islice(unnamed, _MOST_UNNAMED)]


def _seeds(told: Description) -> list[Call]:
    """ONNX's tests that share most with the report, and among those the plainest."""
    words = {word.lower() for each in (*told.set, *told.word) for word in each.split("=")}

    def rank(seed: Call) -> tuple[int, bool, int]:
        given = {name: value for name, value in seed.arguments.items() if name not in seed.data}
        own = {str(part).lower() for pair in given.items() for part in pair}
        is_dull = any(each.size < 2 for each in list(seed.data.values())[:1])
        return -len(own & words - {"0", "1"}), is_dull, weight(seed) // 1000

    seeds = onnx_calls.node_test_calls(told.operator) or onnx_calls.seeds(told.operator, Random(0))
    usable = sorted(valid(seeds), key=rank)
    # A default axis shows only where there are several others to take it for.
    return [*usable[:_SEEDS], *(s for s in usable if _rank(s) > 2)][: _SEEDS + 1]


def _rank(call: Call) -> int:
    return max((len(tensor.shape) for tensor in call.data.values()), default=0)


def _in_opsets(seed: Call, told: Description) -> list[Call]:
    found = [each for each in onnx_calls.forms(seed) if _is_older(each, seed) and OLD in told.opset]
    for opset in filter(str.isdigit, told.opset):
        with suppress(onnx.defs.SchemaError):  # The operator is newer than that.
            found.append(onnx_calls.in_opset(seed, min(int(opset), onnx.defs.onnx_opset_version())))
    return found or [seed]


def _is_older(one: Call, other: Call) -> bool:
    return int(one.form) < int(other.form)


def _as_told(seed: Call, told: Description) -> Iterator[Call]:
    for call in _in_opsets(seed, told):
        settings = _settings(call, told)
        first = {name: choices[0] for name, choices in settings.items()}
        others = [first | {name: v} for name, choices in settings.items() for v in choices[1:]]
        own = next((each.dtype for each in call.data.values() if each.dtype != "bool"), "bool")
        names = [name for name, tensor in call.tensors.items() if tensor.dtype == own]
        for dtype in sorted(told.dtype, key=lambda dtype: dtype == "float32") or [own]:
            for arguments in (first, *others):
                made = with_dtype(call, names, dtype) if dtype != own else call
                given = {k: v for k, v in (made.arguments | arguments).items() if v is not None}
                yield replace(made, arguments=given)


def _settings(call: Call, told: Description) -> dict[str, list[Any]]:
    """The values that the report gives each argument. None leaves the argument out."""
    known, settings = onnx_calls.parameters(call), dict[str, list[Any]]()
    for name, _, text in (each.partition("=") for each in told.set):
        if name in known and name not in call.data:
            with suppress(ValueError, SyntaxError, TypeError, OverflowError):
                value = _value(text, known[name], call.tensors.get(name))
                settings.setdefault(name, []).append(value)
    for name in sorted({*told.word} & {*known} - {*settings}):
        settings |= {name: [1, 0]} if known[name].choices == (0, 1) else {}
    return settings


def _value(text: str, parameter: Parameter, old: Tensor | None) -> Any:
    if text in parameter.choices or isinstance(parameter.default, str):
        return None if text == "None" else text
    if (value := ast.literal_eval(text.title())) is None:
        return None
    items = value if isinstance(value, list) else [value]
    if parameter.kind == "tensor":
        dtype = old.dtype if old else "int64" if "int64" in parameter.choices[:2] else "float32"
        is_list = isinstance(value, list) or (old.shape if old else dtype == "int64")
        numbers = tuple(map(int if "int" in dtype else float, items))
        return Tensor(dtype, (len(items),) if is_list else (), numbers, CONSTANT, is_setting=True)
    convert = float if parameter.kind.startswith("float") else int
    return [*map(convert, items)] if parameter.kind.endswith("s") else convert(value)


def _varied(base: Call, told: Description) -> Iterator[Guess]:
    special = [Guess(call, "empty" in told.values) for call in islice(emptied(base), 1)]
    name, first = next(iter(base.data.items()), ("", None))
    if first and first.is_float:
        for call in special_values(base):
            if (kind := call.data[name].special) and kind != values.TIES:
                special.append(Guess(call, kind in told.values))
    yield from (guess for guess in special if guess.is_named)
    if told.number and first and first.is_float:
        yield Guess(base.having({name: replace(first, values=tuple(map(float, told.number)))}))
    yield Guess(base)
    yield from map(Guess, left_out(base, onnx_calls.parameters(base)))
    yield from (guess for guess in special if not guess.is_named)
    yield from (Guess(call, False) for call in onnx_calls.forms(base))
