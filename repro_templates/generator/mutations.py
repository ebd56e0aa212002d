"""Calls that differ from a given one in one respect. Many are invalid: a reference sorts them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from repro_templates.generator import values
from repro_templates.generator.arguments import AXIS, alternatives
from repro_templates.generator.calls import (
    CONSTANT,
    INPUT,
    SHAPE,
    Call,
    Parameter,
    Parameters,
    Tensor,
)

RESPECTS = (
    *("form", "left out", "dtype", "source", "symbolic", "extent", "broadcast", "rank", "empty"),
    *("other values", "special values", "count"),
)
_LARGEST = 6000
"""Elements in one tensor."""
Shape = tuple[int, ...]


def mutations(
    call: Call, parameters: Parameters, forms: Iterable[Call]
) -> dict[str, Iterable[Call]]:
    """By what they vary: one of `RESPECTS`, or an argument. None is made until it is asked for.

    `forms` is the same call in other opsets.
    """
    ways: dict[str, Iterable[Call]] = {
        "form": forms,
        "left out": left_out(call, parameters),
        "dtype": _dtypes(call, parameters),
        "source": _sources(call),
        "symbolic": _symbolic(call),
        "extent": _extents(call),
        "broadcast": _broadcasts(call),
        "rank": _ranks(call),
        "empty": emptied(call),
        "other values": _other_values(call),
        "special values": special_values(call),
        "count": _counts(call, parameters),
    }
    for name, parameter in parameters.items():
        if name in ("group", "groups"):
            ways[name] = _groups(call, name)
        elif name not in call.data and parameter.kind not in ("", "tensors"):
            ways[name] = _other_arguments(call, name, parameter)
    return ways


def as_operator(call: Call, operator: str, parameters: Callable[[Call], Parameters]) -> Call:
    """The call of another operator. Tensors go by their position, and the rest by name."""
    other = replace(call, operator=operator)
    known = parameters(other)
    old, new = (
        [name for name, each in names.items() if each.kind.startswith("tensor")]
        for names in (parameters(call), known)
    )
    renamed, arguments = dict(zip(old, new, strict=False)), {}
    for given, value in call.arguments.items():
        name, dot, member = given.partition(".")
        if (name := renamed.get(name, name)) in known:
            arguments[name + dot + member] = value
    return replace(other, arguments=arguments)


def is_small(call: Call) -> bool:
    return all(tensor.size <= _LARGEST for tensor in call.tensors.values())


def _other_arguments(call: Call, name: str, parameter: Parameter) -> Iterator[Call]:
    for value in alternatives(call, name, parameter):
        yield call.having({name: value})


def simplifications(call: Call, parameters: Parameters, forms: Iterable[Call]) -> Iterator[Call]:
    """Candidates for a plainer call, the boldest first."""
    yield from forms
    yield _each(call, lambda tensor: replace(tensor, symbolic=()))
    yield _each(call, lambda tensor: replace(tensor, source=INPUT))
    yield _refilled(call, call.data)
    yield from (_refilled(call, [name]) for name, each in call.data.items() if each.special)
    yield from left_out(call, parameters)
    yield from (each for each in _dtypes(call, parameters) if _is_plain_dtype(each, call))
    yield from _sources(call)
    yield from _counts(call, parameters)
    yield _each(call, lambda tensor: replace(tensor, shape=tuple(n or 2 for n in tensor.shape)))
    yield _each(call, lambda tensor: replace(tensor, shape=tensor.shape or (2,)))
    for shape in dict.fromkeys(each.shape for each in call.data.values()):
        yield call.having({name: _shaped(each, shape) for name, each in call.data.items()})
    yield _each(call, lambda tensor: _shaped(tensor, tensor.shape[1:] or tensor.shape))
    for limit in (2, 4):
        cut = {name: tuple(min(n, limit) for n in each.shape) for name, each in call.data.items()}
        yield _reshaped(call, cut)
    for name, parameter in parameters.items():
        if name in call.arguments and name not in call.data:
            yield from _other_arguments(call, name, parameter)


def _is_plain_dtype(new: Call, old: Call) -> bool:
    return all(t.dtype in ("float32", old.tensors[n].dtype) for n, t in new.tensors.items())


def _each(call: Call, change: Callable[[Tensor], Tensor]) -> Call:
    return call.having({name: change(tensor) for name, tensor in call.data.items()})


def _shaped(tensor: Tensor, shape: Shape) -> Tensor:
    symbolic = tensor.symbolic if len(shape) == len(tensor.shape) else ()
    filling = tensor.values or values.ordinary(tensor.dtype)
    return replace(tensor, shape=shape, symbolic=symbolic, values=filling)


def _reshaped(call: Call, shapes: dict[str, Shape]) -> Call:
    return call.having({name: _shaped(call.tensors[name], each) for name, each in shapes.items()})


def _refilled(call: Call, names: Iterable[str]) -> Call:
    turns = {name: turn for turn, name in enumerate(call.data)}
    tensors = {name: call.data[name] for name in names}
    return call.having(
        {
            name: replace(each, values=values.ordinary(each.dtype, turns[name]), special="")
            for name, each in tensors.items()
        }
    )


def left_out(call: Call, parameters: Parameters) -> Iterator[Call]:
    """Without each optional argument, and first without all of them."""
    optional = [name for name in call.arguments if name in parameters and parameters[name].optional]
    if optional[1:]:
        yield replace(
            call, arguments={k: v for k, v in call.arguments.items() if k not in optional}
        )
    yield from map(call.without, optional)


def with_dtype(call: Call, names: Iterable[str], dtype: str) -> Call:
    typed = {name: values.as_dtype(call.tensors[name], dtype, n) for n, name in enumerate(names)}
    return call.having(typed)


def _dtypes(call: Call, parameters: Parameters) -> Iterator[Call]:
    groups = defaultdict(list)
    for name, tensor in call.tensors.items():
        groups[parameters[name.partition(".")[0]].group, tensor.dtype].append(name)
    alike = [n for n, t in call.tensors.items() if t.dtype == next(iter(groups))[1]]
    for names in dict.fromkeys(map(tuple, [*groups.values(), alike] if alike else [])):
        # An index has two dtypes and the data twelve, yet each is to be varied as often.
        dtypes = parameters[names[0].partition(".")[0]].choices
        for dtype in dtypes * max(1, len(values.DTYPES) // max(1, len(dtypes))):
            yield with_dtype(call, names, dtype)


def _sources(call: Call) -> Iterator[Call]:
    """A constant or an input in each position, and in all at once."""
    for source in (CONSTANT, INPUT):
        moved = {n: replace(t, source=source, symbolic=()) for n, t in call.tensors.items()}
        yield from [call.having(moved)] * (3 if source == CONSTANT else 1)
        yield from (call.having({name: tensor}) for name, tensor in moved.items())
    for name, tensor in call.tensors.items():
        is_list = tensor.dtype == "int64" and len(tensor.shape) == 1 and 0 < tensor.size <= 5
        if is_list and all(0 < item < 10 for item in tensor.items):
            yield call.having({name: replace(tensor, source=SHAPE, symbolic=())})


def _symbolic(call: Call) -> Iterator[Call]:
    inputs = {name: each for name, each in call.data.items() if each.source == INPUT}
    extents = sorted({extent for each in inputs.values() for extent in each.shape})
    for chosen in (*([extent] for extent in extents), extents):
        yield call.having(
            {
                name: replace(t, symbolic=tuple(a for a, n in enumerate(t.shape) if n in chosen))
                for name, t in inputs.items()
            }
        )
    for name, tensor in list(inputs.items())[:1]:
        yield from (
            call.having({name: replace(tensor, symbolic=(a,))}) for a in (0,) if tensor.shape
        )


def _resized(call: Call, axes: Iterable[tuple[str, int]], extent: int) -> Call:
    shapes = {name: list(each.shape) for name, each in call.data.items()}
    for name, axis in axes:
        shapes[name][axis] = extent
    return _reshaped(call, {name: tuple(shape) for name, shape in shapes.items()})


def _linked_axes(call: Call) -> Iterator[tuple[int, list[tuple[str, int]]]]:
    """An extent, and axes that have it and that may have to change together."""
    alike = defaultdict(list)
    for name, tensor in call.data.items():
        for axis, extent in enumerate(tensor.shape):
            alike[extent].append((name, axis))
    for extent, axes in alike.items():
        columns = defaultdict(list)
        for name, axis in axes:
            columns[axis - len(call.data[name].shape)].append((name, axis))
        pairs = [[a, b] for a, b in combinations(axes, 2) if a[0] != b[0]]
        for chosen in (axes, *columns.values(), *([axis] for axis in axes), *pairs[:8]):
            yield extent, chosen


def _extents(call: Call) -> Iterator[Call]:
    for name, tensor in list(call.data.items())[:1]:  # A larger image has room for more options.
        image = (n + 5 - axis for axis, n in enumerate(tensor.shape[2:]))
        yield _reshaped(call, {name: (*tensor.shape[:2], *image)})
    for extent, axes in _linked_axes(call):
        for new in {extent + 1, 2 * extent if extent < 4 else extent - 1, 1} - {0}:
            yield _resized(call, axes, new)


def emptied(call: Call) -> Iterator[Call]:
    for _, axes in _linked_axes(call):
        yield _resized(call, axes, 0)


def _broadcasts(call: Call) -> Iterator[Call]:
    if len(call.data) < 2:
        return
    for name, tensor in call.data.items():
        shape = tensor.shape
        ones = [(*shape[:axis], 1, *shape[axis + 1 :]) for axis in range(len(shape))]
        for new in (*ones, shape[1:], shape[-1:], (1,), (), (2, *shape)):
            yield _reshaped(call, {name: new})


def _ranks(call: Call) -> Iterator[Call]:
    rank = max((len(each.shape) for each in call.data.values()), default=0)
    highest = {name: each.shape for name, each in call.data.items() if len(each.shape) == rank}
    changes: list[Callable[[Shape], Shape]] = [
        lambda shape: (),
        lambda shape: shape[-1:],
        lambda shape: shape[1:],
        lambda shape: (1, *shape),
        lambda shape: (2, *shape),
    ]
    for change in changes if rank < 5 else changes[:3]:
        yield _reshaped(call, {name: change(shape) for name, shape in highest.items()})
    # One spatial axis fewer or more, in the data and in each list that has an item for each.
    for step in (-1, 1) if rank < 5 else (-1,):
        shapes = {n: (*s, 3) if step > 0 else s[:-1] for n, s in highest.items()}
        lists = {
            name: _with_axis(old, step, rank - 2)
            for name, old in call.arguments.items()
            if isinstance(old, list) and old and not AXIS.search(name)
        }
        yield _reshaped(call, shapes).having(lists)


def _with_axis(old: list[Any], step: int, axes: int) -> list[Any]:
    if axes < 1 or len(old) not in (axes, 2 * axes):
        return old
    parts = (old[start : start + axes] for start in range(0, len(old), axes))
    return [item for part in parts for item in (part[:-1] if step < 0 else [*part, part[-1]])]


def _groups(call: Call, name: str) -> Iterator[Call]:
    """The channels of a convolution's input, weights and bias must change with its groups."""
    shapes = {each: list(tensor.shape) for each, tensor in call.data.items()}
    if len(shapes) > 1 and all(shapes.values()) and len(next(iter(shapes.values()))) > 2:
        for position, shape in enumerate(shapes.values()):
            shape[0 if position else 1] *= 2
        grown = _reshaped(call, {each: tuple(shape) for each, shape in shapes.items()})
        yield grown.having({name: 2 * call.arguments.get(name, 1)})
    yield call.having({name: 1})


def _other_values(call: Call) -> Iterator[Call]:
    floats = [name for name, each in call.data.items() if each.is_float]
    groups = (call.data, floats, *([name] for name in list(call.data)[:3]))
    yield from (_refilled(call, names) for names in groups)
    for name, tensor in call.data.items():
        old = tensor.values
        options = [old[::-1], tuple(map(abs, old))] if tensor.dtype != "bool" else []
        if tensor.dtype.startswith("int"):  # Indices may count from the end of an axis.
            extents = dict.fromkeys(next(iter(call.data.values())).shape)
            options += [(-1, 0), *(tuple(v - n if v >= 0 else v for v in old) for n in extents)]
        elif tensor.is_float and not tensor.special:
            options.append(tuple(value / 8 for value in values.ordinary(tensor.dtype)))
        yield from (call.having({name: replace(tensor, values=new)}) for new in options)


def special_values(call: Call) -> Iterator[Call]:
    for name, tensor in list(call.data.items())[:2]:
        for kind, filling in values.special(tensor.dtype):
            yield call.having({name: replace(tensor, values=filling, special=kind)})
    for name, tensor in list(call.data.items())[1:2]:
        first = next(iter(call.data.values()))
        if first.dtype == tensor.dtype and first.values:  # Every other element is equal.
            pairs = enumerate(zip(first.values, values.ordinary(first.dtype, 1), strict=False))
            tied = tuple(pair[n % 2] for n, pair in pairs)
            yield call.having({name: replace(tensor, values=tied, special=values.TIES)})


def _counts(call: Call, parameters: Parameters) -> Iterator[Call]:
    """Of outputs, and of the members of a list of tensors."""
    if call.frontend == "onnx":
        yield from (replace(call, outputs=n) for n in (call.outputs - 1, call.outputs + 1) if n)
    for name, parameter in parameters.items():
        if parameter.kind == "tensors" and (members := call.members(name)):
            last = call.tensors[members[-1]]
            another = replace(last, values=values.ordinary(last.dtype, len(members)), special="")
            yield call.without(members[-1])
            yield call.having({f"{name}.{len(members)}": another})
