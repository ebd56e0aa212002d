"""The arrays of a model that is being reduced: as a file, as code, and made smaller."""

import math
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from repro_templates.formats.protocol import INPUTS_FILE, Array, Arrays, Invalid

MOST_LITERALS = 64
LONGEST_SHAPE = 8
LONGEST_LIST = 100
"""Characters."""
FEW_VALUES = 12
_LONGEST_BOUND = 8
"""Characters. A bound that is longer to write does not come from `_bounds`."""


@dataclass(frozen=True)
class Pattern:
    code: str
    values: Callable[..., Array]
    """Takes the number of elements. That of `spread` also takes the least and the greatest."""

    def make(self, shape: tuple[int, ...], dtype: Any, *bounds: float) -> Array:
        return self.values(math.prod(shape), *bounds).reshape(shape).astype(dtype)


PATTERNS = {
    "ones": Pattern('np.ones({shape}, "{dtype}")', np.ones),
    "zeros": Pattern('np.zeros({shape}, "{dtype}")', np.zeros),
    "ramp": Pattern('np.arange({size}, dtype="{dtype}").reshape({shape})', np.arange),
    "noise": Pattern(
        'np.random.RandomState(0).standard_normal({shape}).astype("{dtype}")',
        lambda size: np.random.RandomState(0).standard_normal(size),
    ),
    "spread": Pattern(
        "np.random.RandomState(0).permutation(np.linspace({low}, {high}, {size}))"
        '.reshape({shape}).astype("{dtype}")',
        lambda size, low, high: np.random.RandomState(0).permutation(np.linspace(low, high, size)),
    ),
}


def array_code(
    value: Array,
    patterns: Mapping[str, Pattern] = PATTERNS,
    listed: str = 'np.array({items}, "{dtype}")',
) -> str | None:
    """The shortest expression for exactly this array, or None if all are too long."""
    if value.dtype.kind not in "biuf":
        return None
    start = value.ravel()[:MOST_LITERALS]
    facts = {"shape": value.shape, "dtype": value.dtype, "size": value.size}
    spellings = [
        pattern.code.format(**facts)
        for name, pattern in patterns.items()
        if name != "spread"
        and np.array_equal(start, pattern.make(start.shape, value.dtype))
        and np.array_equal(value, pattern.make(value.shape, value.dtype))
    ]
    if _has_range(value) and np.isfinite(value).all():
        low, high, spread = str(value.min()), str(value.max()), patterns["spread"]
        if max(len(low), len(high)) <= _LONGEST_BOUND and np.array_equal(
            value, spread.make(value.shape, value.dtype, float(low), float(high))
        ):
            spellings.append(spread.code.format(low=low, high=high, **facts))
    if 0 < value.size <= MOST_LITERALS:
        items = [re.sub("(nan|inf)", r"np.\1", str(item)) for item in value.ravel()]
        nested = str(np.array(items, object).reshape(value.shape).tolist()).replace("'", "")
        flat = " ".join(map(str, value.ravel()))
        # A formatter gives each row of a long list a line, or each item.
        if len(nested) > LONGEST_LIST and value.dtype.kind != "b":
            parse = "float" if value.dtype.kind == "f" else "int"
            text = listed.format(items=f'[*map({parse}, "{flat}".split())]', dtype=value.dtype)
            spellings.append(f"{text}.reshape({value.shape})")
        else:
            spellings.append(listed.format(items=nested, dtype=value.dtype))
    return min(spellings, key=len, default=None)


def cropped(value: Array, shape: list[int] | None, swaps: Mapping[int, int]) -> Array:
    """Cut down to the shape; or, if it is itself a shape, with its extents swapped."""
    if shape is not None:
        return np.array(value[tuple(slice(extent) for extent in shape)])
    if value.dtype.kind == "i" and value.ndim == 1 and value.size <= LONGEST_SHAPE:
        return np.array([swaps.get(int(item), item) for item in value], value.dtype)
    return value


def filled(
    value: Array, pattern: str, in_range: bool, patterns: Mapping[str, Pattern] = PATTERNS
) -> Array:
    """New values for the array. With `in_range`, raises Invalid if they leave its range."""
    if pattern == "varied":
        return _varied(value, patterns)
    if pattern == "rounded":
        return _rounded(value)
    if pattern == "spread":
        return _spread(value, patterns)
    new = patterns[pattern].make(value.shape, value.dtype)
    if in_range and value.size and not (value.min() <= new.min() and new.max() <= value.max()):
        raise Invalid("the new values leave the range of the reported ones")
    return new


def _has_range(value: Array) -> bool:
    """True for floats of which at least two are finite and differ."""
    if value.dtype.kind != "f":
        return False
    finite = value[np.isfinite(value)]
    return bool(finite.size and finite.min() < finite.max())


def _bounds(value: Array) -> tuple[float, float, int]:
    """Round numbers just inside the range of the finite values, and their decimal places."""
    finite = value[np.isfinite(value)]
    low, high = float(str(finite.min())), float(str(finite.max()))
    places = 1 - math.floor(math.log10(high / 2 - low / 2) + math.log10(2))
    step, inner_low, inner_high = 10.0**-places, round(low, places), round(high, places)
    inner_low = inner_low if inner_low >= low else round(inner_low + step, places)
    inner_high = inner_high if inner_high <= high else round(inner_high - step, places)
    return inner_low, inner_high, places


def _rounded(value: Array) -> Array:
    if not _has_range(value):
        return value
    low, high, places = _bounds(value)
    short = np.clip(np.round(value.astype("float64"), places), low, high)
    return np.where(np.isfinite(value), short, value).astype(value.dtype)


def _spread(value: Array, patterns: Mapping[str, Pattern]) -> Array:
    """Evenly spaced values over the array's range, in a shuffled order."""
    if not (_has_range(value) and np.isfinite(value).all()):
        return value
    return patterns["spread"].make(value.shape, value.dtype, *_bounds(value)[:2])


def _varied(value: Array, patterns: Mapping[str, Pattern]) -> Array:
    """Values that differ from each other and are short to write, as a test needs them."""
    if value.size > 1 and value.min() == value.max():
        steps = np.arange(value.size).reshape(value.shape)
        offsets = steps / value.size if value.dtype.kind == "f" else steps
        value = (steps % 2 if value.dtype.kind == "b" else value + offsets).astype(value.dtype)
    is_listed = value.size <= FEW_VALUES or not np.isfinite(value).all()
    return _rounded(value) if is_listed else _spread(value, patterns)


def made_up(shape: list[int], dtype: Any) -> Array:
    """Data for a value of which only the type is known."""
    return PATTERNS["noise" if dtype.kind == "f" else "ones"].make(tuple(shape), dtype)


def stays_constant(value: Array, is_known: bool, feed: str) -> bool:
    """Whether a value whose node is cut away becomes a constant, and not an input.

    As a rule it does if it was known at import, since importers fold those. But TVM may have
    failed to fold it (`feed` is "inputs"), or have worked out more than we do ("constants").
    """
    if feed == "constants" and isinstance(value, np.ndarray):
        return is_known or (value.dtype.kind in "iub" and value.size <= MOST_LITERALS)
    return is_known and feed != "inputs"


def is_degenerate(results: Arrays) -> bool:
    """Runtimes may differ on empty or non-finite results with no bug in either."""
    arrays = [result for result in results if isinstance(result, np.ndarray)]
    return any(a.size == 0 or (a.dtype.kind == "f" and not np.isfinite(a).all()) for a in arrays)


def describe(name: str, value: Array, code: str | None, *, constant: bool) -> dict[str, Any]:
    """One of an outline's `tensors`."""
    dtype = str(value.dtype)
    return {"name": name, "shape": value.shape, "dtype": dtype, "constant": constant, "code": code}


def load_arrays(folder: Path) -> dict[str, Array]:
    with np.load(folder / INPUTS_FILE) as arrays:
        return dict(arrays)


def save_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    # Not np.savez, which takes the names as keywords and so refuses one called `file`.
    with zipfile.ZipFile(folder / INPUTS_FILE, "w") as archive:
        for name, value in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.lib.format.write_array(file, value, allow_pickle=False)
