"""The numbers that fill tensors."""

import math
from dataclasses import replace

from repro_templates.generator.calls import Tensor

DTYPES = (
    *("float32", "float16", "float64", "int64", "int32", "int16", "int8"),
    *("uint8", "uint16", "uint32", "uint64", "bool"),
)
NAN, INF, ZERO, EXTREME, TIES, LARGE = "nan", "inf", "zero", "extreme", "ties", "large integers"

# All differ, and every float type holds them exactly. Their number is prime, so no axis repeats.
_FLOATS = (
    *(1.5, -2.25, 3.125, -0.75, 0.375, -4.5, 6.5, 0.875, -1.25, 2.5, -0.125, 4.75),
    *(-3.375, 0.625, -1.75, 1.125, -5.25, 2.125, -0.5, 3.75, -2.75, 0.25, 1.875),
)
_INTEGERS = (3, -2, 7, 1, -5, 4, -9, 2, 11, -1, 6, -3, 12, 5, -7, 8, -4, 10, -6, 9, -11, -8, -10)
_BOOLS = (True, False, False, True, True, False, True)
_SPECIAL_FLOATS = {
    NAN: ((math.nan, 1.0, -2.0), (1.0, -2.0, math.nan), (math.nan,)),
    INF: ((math.inf, 1.0, -math.inf, -2.0), (-math.inf,), (math.inf,)),
    ZERO: ((-0.0, 0.0, 1.0), (-0.0,)),
    EXTREME: ((100.0, -100.0, 1.0), (1e30, -2.0, 1e-30, 1.0)),
    TIES: ((0.5, 2.5, 2.5, -0.5, 1.0, -1.5, 1.0), (1.0,)),
}


def ordinary(dtype: str, turn: int = 0) -> tuple[float, ...]:
    """Values of both signs, with no zero. Each `turn` starts at another one."""
    values: tuple[float, ...] = _BOOLS if dtype == "bool" else _FLOATS
    if "int" in dtype:
        values = tuple(n if n > 0 or dtype[0] == "i" else 12 - n for n in _INTEGERS)
    start = 5 * turn % len(values)
    return values[start:] + values[:start]


def special(dtype: str) -> list[tuple[str, tuple[float, ...]]]:
    """Values that importers get wrong, each with its kind."""
    if dtype == "bool":
        return [(TIES, (True,)), (TIES, (False,))]
    if "int" in dtype:
        # The first integer that the next smaller float cannot hold, or else nearly the largest.
        bits = int(dtype.partition("int")[2])
        large = {8: 101, 16: 2**11 + 1, 32: 2**24 + 1, 64: 2**53 + 1}[bits]
        return [(LARGE, (large, 3, large - 1, 2, large + 2)), (TIES, (2, 2, 1, 3, 3, 1, 3))]
    choices = [(kind, values) for kind, each in _SPECIAL_FLOATS.items() for values in each]
    return [each for each in choices if dtype != "float16" or 1e30 not in each[1]]


def as_dtype(tensor: Tensor, dtype: str, turn: int = 0) -> Tensor:
    """With its own values where the dtype has them, and otherwise with ordinary ones."""
    if dtype.startswith("float") and (tensor.is_float or tensor.is_setting):
        return replace(tensor, dtype=dtype, values=tuple(map(float, tensor.values)))
    least = 0 if dtype[0] == "u" else -100
    if "int" in dtype and all(least <= n <= 100 and n == int(n) for n in tensor.values):
        return replace(tensor, dtype=dtype, values=tuple(map(int, tensor.values)), special="")
    return replace(tensor, dtype=dtype, values=ordinary(dtype, turn), special="")
