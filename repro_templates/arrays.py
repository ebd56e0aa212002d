"""Compares two arrays by shape, dtype and values, and tells rounding from a wrong result."""

import math
from collections.abc import Iterable
from typing import Any

Shape = tuple[int, ...]

# Relative error that reordered arithmetic can cause. A float32 sum of 8,192 terms is off by
# about 3e-6; float16 carries three digits.
ROUNDING = {"bfloat16": 5e-2, "float16": 1e-2, "float32": 1e-4, "float64": 1e-10}
FINE = ("equal", "rounding")
UNSTATED = 3
"""Where the script states no tolerance of its own, allow this many times more."""


_EPSILON = {"bfloat16": 8e-3, "float16": 1e-3, "float32": 1.2e-7}
MOST_ROUNDING = 0.05


def _long_sums(got: Any, input_shapes: Iterable[Shape]) -> float:
    """The relative error that adding up so many terms in turn can bring to each element."""
    lengths = (max(*shape, math.prod(shape) // max(got.size, 1)) for shape in input_shapes if shape)
    return 3 * _EPSILON.get(got.dtype.name, 0) * math.sqrt(max(lengths, default=0))


def flatten(value: Any) -> list[Any]:
    """The arrays in a tensor, a shape, a number or nested sequences of them. Others are None."""
    import numpy as np

    if hasattr(value, "detach"):
        value = value.detach()
    try:
        if hasattr(value, "numpy"):
            return [value.numpy()]
        if type(value).__name__ in ("Shape", "ShapeTuple"):
            return [np.array(list(value), "int64")]
        if isinstance(value, np.ndarray | np.generic | int | float):
            return [np.array(value)]
        if not isinstance(value, str | bytes) and hasattr(value, "__len__"):
            return [array for item in value for array in flatten(item)]
    except Exception:  # such as a dtype that numpy lacks
        pass
    return [None]


def as_array(value: Any) -> Any:
    """The value as one array of numbers, or None."""
    import numpy as np

    try:
        array = flatten(value)[0] if hasattr(value, "numpy") else np.asarray(value)
    except Exception:
        return None
    numeric = array is not None and (array.dtype.kind in "biuf" or "float" in array.dtype.name)
    return array if numeric else None


def same_numbers(first: Any, second: Any) -> bool:
    """However they were reshaped or cast."""
    import numpy as np

    if first is second or first.size != second.size:
        return first is second
    a, b = first.ravel(), second.ravel()
    return bool(np.all((a == b) | ((a != a) & (b != b))))


def _errors(got: Any, want: Any) -> Any:
    import numpy as np

    if got.dtype.kind in "biu" and want.dtype.kind in "biu":
        return np.where(got == want, 0, np.inf)
    with np.errstate(all="ignore"):
        a, b = got.astype("float64"), want.astype("float64")
        # Cancellation leaves errors the size of a typical element's, however small the result.
        sizes = np.abs(b[np.isfinite(b) & (b != 0)])
        typical = np.median(sizes) if sizes.size else 0.01
        same = (a == b) | (np.isnan(a) & np.isnan(b))
        return np.where(same, 0, np.abs(a - b) / (np.abs(b) + typical))


def wrong_elements(
    got: Any, want: Any, slack: float, precision: str, inputs: Iterable[Shape]
) -> Any:
    tolerance = max(ROUNDING.get(name, 0) for name in (got.dtype.name, want.dtype.name, precision))
    allowed = min(max(tolerance * slack, _long_sums(got, inputs)), MOST_ROUNDING)
    return ~(_errors(got, want) <= allowed)


def difference(
    got: Any, want: Any, slack: float = 1, precision: str = "", inputs: Iterable[Shape] = ()
) -> tuple[str, str]:
    """One of equal, rounding, values or shape; and the same in words."""
    import numpy as np

    if got.shape != want.shape and got.ndim and want.ndim:
        return "shape", f"shape {got.shape}, expected {want.shape}"
    got, want = np.broadcast_arrays(got, want)
    if same_numbers(got, want):
        return "equal", ""
    if not (wrong := wrong_elements(got, want, slack, precision, inputs)).any():
        return "rounding", f"relative difference {_errors(got, want).max():.1e} in {got.dtype.name}"
    first = tuple(np.argwhere(wrong)[0])
    example = f"{got[first]!s} for {want[first]!s}"
    return "values", f"{int(wrong.sum())} of {wrong.size} values differ, such as {example}"
