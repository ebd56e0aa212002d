"""The values to try for one argument, from its kind, its name and the shapes of the data."""

import math
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Any

from repro_templates.generator.calls import (
    CONSTANT,
    INDEX,
    INPUT,
    Call,
    Parameter,
    Parameters,
    Tensor,
)
from repro_templates.generator.values import ordinary

AXIS = re.compile(r"(^|_)(axis|axes|dims?\d?|perm)$")
LONGEST_LIST = 10
_BOUND = re.compile(r"start|end")
_MASK = re.compile(r"mask|condition")
_FLOATS = (0.5, 2.0, 1.5, 0.25, 3.0, 0.0, 1.0, -0.5, -2.0)
_SCALARS = (2, 0.5, 3, -2, -1.5, 0, 1, 2.5, True, math.inf, -math.inf)
_FARTHEST = 2**63 - 1
_SHAPES = ((2, 3, 4), (3, 4), (5,), (1, 2, 6, 5), (2, 4, 7), (3, 3), (2, 4, 7, 6), (1, 2, 5, 4, 6))


def alternatives(call: Call, name: str, parameter: Parameter) -> Iterator[Any]:
    """For an argument that is absent, or that is no data."""
    old = call.arguments.get(name)
    shape = next((each.shape for each in call.data.values()), ())
    if isinstance(old, Tensor):
        yield from _other_settings(name, old, shape)
    elif parameter.kind == "tensor":
        yield from _new_tensors(call, name, parameter, shape)
    elif parameter.kind == "choice":
        yield from parameter.choices
    elif parameter.kind in ("float", "scalar"):
        yield from _FLOATS if parameter.kind == "float" else _SCALARS
    elif parameter.kind == "int":
        yield from _integers(name, old, shape)
    elif parameter.kind in ("ints", "floats"):
        is_float = parameter.kind == "floats"
        yield from _other_lists(name, old, shape, is_float) if old else ()
        yield from _new_lists(name, shape, is_float)


def _integers(name: str, old: int | None, shape: tuple[int, ...]) -> list[int]:
    if AXIS.search(name):
        return [*range(-len(shape) - 1, len(shape) + 1)]
    near = [old + 1, old - 1] if old is not None and abs(old) < 100 else []
    far = [_FARTHEST, -_FARTHEST, 9, -9] if _BOUND.search(name) else []
    return [*dict.fromkeys([1, 2, 3, 0, -1, -2, *near, *shape, *far])]


def _other_lists(
    name: str, old: list[Any], shape: tuple[int, ...], is_float: bool
) -> Iterator[Any]:
    """Each item on its own, and then the list as a whole."""
    for position, item in enumerate(old):
        for new in _FLOATS[:5] if is_float else _integers(name, item, shape):
            yield [*old[:position], new, *old[position + 1 :]]
    yield from (old[::-1], old[1:], old[:-1], [*old, 1], [1, *old], [])
    if not is_float and shape:
        yield [item - len(shape) if item >= 0 else item + len(shape) for item in old]


def _new_lists(name: str, shape: tuple[int, ...], is_float: bool) -> Iterator[list[Any]]:
    rank = len(shape)
    if AXIS.search(name):
        yield from ([axis] for axis in range(-rank, rank))
        yield from ([0, -1], [-1, -2], [1, 2], [2, 0], [])
        yield from map(list, list(permutations(range(rank)))[:24])
        return
    # One item for each axis or each spatial axis, or one for each end of those.
    for length in sorted({1, rank - 2, 2 * rank - 4, rank, 2 * rank} & {*range(1, 11)}):
        for items in ((1,), (2,), (0,), (1, 2), (2, 3, 1), (0, 1, 2)):
            cycled = [items[n % len(items)] for n in range(length)]
            yield [1.0 + item / 2 for item in cycled] if is_float else cycled
    if shape and not is_float:
        yield from ([*shape], [*shape[::-1]], [-1], [shape[0], -1], [2, *shape], [*shape[-1:]])


def _other_settings(name: str, old: Tensor, shape: tuple[int, ...]) -> Iterator[Tensor]:
    if old.dtype == "bool":
        yield replace(old, values=tuple(not value for value in old.values))
    elif not old.shape:
        numbers = _FLOATS if old.is_float else _integers(name, old.values[0], shape)
        yield from (replace(old, values=(number,)) for number in numbers)
    elif len(old.shape) == 1 and old.size <= LONGEST_LIST:
        lists = [*_other_lists(name, old.items, shape, old.is_float)]
        for items in (*lists, *_new_lists(name, shape, old.is_float)):
            typed = tuple(map(float if old.is_float else int, items))
            yield replace(old, shape=(len(items),), values=typed)


def _new_tensors(
    call: Call, name: str, parameter: Parameter, shape: tuple[int, ...]
) -> Iterator[Tensor]:
    own = next((each.dtype for each in call.data.values()), "float32")
    dtype = own if own in parameter.choices else parameter.choices[0]
    dtype = "int64" if INDEX.search(name) else "bool" if _MASK.search(name) else dtype
    if parameter.is_setting:
        number = 1.0 if dtype.startswith("float") else True if dtype == "bool" else 1
        for start in ((), (0,)):
            yield from _other_settings(name, Tensor(dtype, start, (number,), CONSTANT, True), shape)
        return
    values = (1, 0, 0, 1, 1) if INDEX.search(name) else ordinary(dtype, len(call.data))
    extents = dict.fromkeys(extent for each in call.data.values() for extent in each.shape)
    channels = shape[1:2] * 2 + (2, 3, 2)[: len(shape) - 2]  # as a convolution's weights have
    others = (shape[-2:][::-1], (*shape[:-2], *shape[-2:][::-1]), channels, shape[1:], (1,), ())
    likeliest = channels if name in ("weight", "W") else shape
    for each in (shape, *[likeliest] * 3, *((extent,) for extent in extents), *others):
        yield Tensor(dtype, each, values, INPUT)


def guessed(bare: Call, parameters: Parameters, rng: random.Random) -> Call:
    """Random arguments of the right kinds. Most such calls are invalid."""
    call, share = bare, rng.choice((0, 0.3, 1))
    for name, parameter in parameters.items():
        if parameter.optional and rng.random() >= share:
            continue
        many = parameter.kind == "tensors"
        for member in [f"{name}.{n}" for n in range(rng.choice((1, 2, 2)))] if many else [name]:
            one = replace(parameter, kind="tensor") if many else parameter
            choices = list(alternatives(call, member, one))
            if one.kind == "tensor" and not one.is_setting and not call.data:
                first = choices[0]
                dtype = rng.choice((first.dtype,) * 4 + one.choices)
                if not INDEX.search(name) and not _MASK.search(name):
                    first = replace(first, dtype=dtype, values=ordinary(dtype))
                choices = [replace(first, shape=shape) for shape in _SHAPES]
            if choices:
                call = call.having({member: rng.choice(choices)})
    return call
