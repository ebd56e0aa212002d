"""Runs one Call in TVM, and says whether TVM is wrong beyond doubt."""

import ctypes
import linecache
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from repro_templates.generator import values
from repro_templates.generator.calls import Call
from repro_templates.generator.frontend import (
    LARGEST_RESULT,
    Arrays,
    InvalidCall,
    ScriptParts,
    frontend_named,
    tolerance,
)
from repro_templates.probes import frames

PASSED, FAILED, UNDECIDED = "passed", "failed", "undecided"
ERROR, CRASH, SHAPE, DTYPE, VALUES = "error", "crash", "shape", "dtype", "values"
_MARGIN = 0.3
"""A result is right within this part of the tolerance, so no last bit turns right into wrong."""
_M_PERTURB, _DIRT = -6, 0xB1
"""glibc then fills new memory with bytes that make a large number in every dtype."""
_NO_POOL = ("tvm.cpu())", 'tvm.cpu(), memory_cfg="naive")')
"""A pool would hand out memory that still holds the results of an earlier call."""
_NOT_FINITE = (values.NAN, values.INF, values.EXTREME)

Outcome = dict[str, Any]


def expected_of(call: Call) -> Arrays:
    """What the most trusted reference computes. Raises unless the call has one right result."""
    expected = next(frontend_named(call.frontend).references(call))
    if not expected or not all(_is_plain(array) for array in expected):
        raise InvalidCall("its results are not small tensors")
    floats = [tensor for tensor in call.data.values() if tensor.is_float]
    kinds = {array.dtype.kind for array in expected}
    if kinds & {"i", "u"} and any(tensor.special in _NOT_FINITE for tensor in floats):
        raise InvalidCall("no integer or index stands for such a number")
    is_cast = re.search("Cast|^_?to[._]|type_as", call.operator) or "dtype" in call.arguments
    if is_cast and "u" in kinds and any(value < 0 for each in floats for value in each.items):
        raise InvalidCall("a negative float has no unsigned value")
    return expected


def _is_plain(array: Any) -> bool:
    is_array = isinstance(array, np.ndarray)
    return is_array and array.dtype.name in values.DTYPES and array.size <= LARGEST_RESULT


def is_valid(call: Call) -> bool:
    try:
        expected_of(call)
    except Exception:
        return False
    return True


def execute(source: str, names: dict[str, Any]) -> None:
    """Run lines that are written for the newest release on this one."""
    exec(for_this_release(source), names)


def for_this_release(source: str) -> str:
    spelled = re.sub(r"tvm\.(compile|runtime\.tensor)\b", r'compat.find("\g<0>")', source)
    return f"from repro_templates import compat\n{spelled}"


def described(error: Exception) -> Outcome:
    """An error counts only if it arose in TVM. The fields of `raised` are an Observation's."""
    stack = frames.as_json(frames.of_error(error))
    if not stack:
        return {"status": UNDECIDED}
    last = traceback.extract_tb(error.__traceback__)[-1]
    line = linecache.getline(last.filename, last.lineno or 0).strip()
    raised = {
        "type": type(error).__name__,
        "message": frames.without_our_paths(str(error))[:1000],
        "frames": stack[-12:],
        "in_tvm": True,
        "refusal": "/frontend/" in last.filename and line.startswith(("raise", "assert")),
    }
    return {"status": FAILED, "kind": ERROR, "raised": raised}


def check(call: Call, code: ScriptParts | None = None, signs: bool = False) -> Outcome:
    """`witnesses` says how many references agree on the result, and is 0 if two disagree."""
    frontend, expected = frontend_named(call.frontend), expected_of(call)
    code, names = code or frontend.code(call), dict[str, Any]()
    execute(f"{code.imports}\n{code.model}", names)
    try:
        building, _, running = code.run.replace(*_NO_POOL).rpartition("\n")
        execute(f"{code.convert}\n{building}", names)
        with _dirty_memory():
            execute(running, names)
    except Exception as error:
        return described(error) | {"witnesses": witnesses(call)}
    results = names["result"] if code.returns_tuple else [names["result"]]
    got = [
        each.numpy() if hasattr(each, "numpy") else np.array(each, want.dtype)
        for each, want in zip(results, expected, strict=False)
    ]
    if len(got) < len(expected):
        return {"status": UNDECIDED}
    rtol, atol = tolerance(call, expected)
    if not _difference(got, expected, _MARGIN * rtol, _MARGIN * atol, signs):
        return {"status": PASSED}
    difference, agreeing = _difference(got, expected, rtol, atol, signs), witnesses(call)
    if not difference or not all(_difference(got, e, rtol, atol, signs) for e in _opinions(call)):
        return {"status": UNDECIDED}
    kind, detail = difference
    if kind == VALUES and agreeing and not signs and _may_be_rounding(call, got, expected):
        return {"status": UNDECIDED}
    return {"status": FAILED, "kind": kind, "detail": detail, "witnesses": agreeing}


@contextmanager
def _dirty_memory() -> Iterator[None]:
    """A kernel that leaves its result unwritten must not pass by the luck of fresh zeros."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_PERTURB, _DIRT)
    try:
        yield
    finally:
        libc.mallopt(_M_PERTURB, 0)


def _opinions(call: Call) -> list[Arrays]:
    found = []
    with suppress(Exception):  # A later reference may lack this form of the operator.
        for arrays in frontend_named(call.frontend).references(call):
            found.append(arrays)
    return found


def witnesses(call: Call) -> int:
    first, *others = _opinions(call)
    rtol, atol = tolerance(call, first)
    return 0 if any(_difference(other, first, rtol, atol) for other in others) else 1 + len(others)


def _may_be_rounding(call: Call, got: Arrays, expected: Arrays) -> bool:
    """True if the reference itself moves when it has more digits, or moves to TVM's result."""
    floats = {name: each for name, each in call.tensors.items() if each.is_float}
    own = next((each.dtype for each in floats.values()), "float64")
    wider = {
        name: replace(each, dtype="float64", values=tuple(np.array(each.values, own).tolist()))
        for name, each in floats.items()
        if each.dtype == own != "float64"
    }
    rtol, atol = tolerance(call, expected)
    for precise in _opinions(call.having(wider))[:1] if wider else ():
        with np.errstate(all="ignore"):
            cast = [a.astype(want.dtype) for a, want in zip(precise, expected, strict=True)]
        moves = _difference(cast, expected, _MARGIN * rtol, _MARGIN * atol)
        return bool(moves or not _difference(got, cast, rtol, atol))
    return False


def _difference(
    got: Arrays, expected: Arrays, rtol: float, atol: float, signs: bool = False
) -> tuple[str, str] | None:
    """The kind of the first difference, and the difference in words."""
    for actual, want in zip(got, expected, strict=False):
        if actual.shape != want.shape:
            return SHAPE, f"shape {actual.shape}, expected {want.shape}"
        if actual.dtype != want.dtype:
            return DTYPE, f"dtype {actual.dtype}, expected {want.dtype}"
        if want.dtype.kind == "f":
            with np.errstate(all="ignore"):
                wrong = ~np.isclose(actual, want, rtol, atol, equal_nan=True)
            wrong |= signs & (np.signbit(actual) != np.signbit(want)) & (want == 0)
        else:
            wrong = actual != want
        if np.any(wrong):
            first = np.flatnonzero(wrong)[0]
            example = f"{actual.flat[first]!s} for {want.flat[first]!s}"
            return VALUES, f"{np.sum(wrong)} of {want.size} values differ, such as {example}"
    return None
