"""Watches the script's own checks, whether it asserts them, prints them or catches them."""

import contextlib
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from repro_templates import compat
from repro_templates.arrays import FINE, UNSTATED, as_array, same_numbers
from repro_templates.patching import wrap
from repro_templates.probes.recorder import Recorder
from repro_templates.probes.rounding import assess, assess_stated, source_of

ASSERTIONS = (
    "numpy.testing:assert_allclose",
    "numpy.testing:assert_array_equal",
    "numpy.testing:assert_equal",
    "numpy.testing:assert_almost_equal",
    "numpy.testing:assert_array_almost_equal",
    "torch.testing:assert_close",
)
PREDICATES = (
    "numpy:allclose",
    "numpy:isclose",
    "numpy:array_equal",
    "numpy:array_equiv",
    "torch:allclose",
    "torch:equal",
)


def from_tvm(recorder: Recorder, array: Any) -> bool:
    """Whether these are the very numbers that TVM gave, however they were reshaped or cast."""
    return any(same_numbers(known, array) for known in recorder.produced[::-1])


def compare_unstated(recorder: Recorder, left: Any, right: Any) -> None:
    """A comparison that has no tolerance, such as `abs(a - b)` or `a == b`."""
    if not recorder.produced or not (hasattr(left, "ndim") and hasattr(right, "ndim")):
        return
    a, b = as_array(left), as_array(right)
    if a is not None and b is not None and a.ndim and a.shape == b.shape:
        got, want = (a, b) if from_tvm(recorder, a) else (b, a)
        if from_tvm(recorder, got):
            result, detail = assess(recorder, got, want, UNSTATED)
            _report(recorder, result, detail, False, got, want)


def _report(recorder: Recorder, result: str, detail: str, firm: bool, got: Any, want: Any) -> None:
    source = None if result in FINE else _other_build(recorder, got, want)
    recorder.compared("script", result, detail, firm, expected_from=source)


def _other_build(recorder: Recorder, got: Any, want: Any) -> str | None:
    """If another build of TVM's gave the expected values, tells whether it had the same inputs."""
    ours, theirs = source_of(recorder, got), source_of(recorder, want)
    if not ours or not theirs or ours[0].compiled is theirs[0].compiled:
        return None
    given = zip(ours[0].inputs, theirs[0].inputs, strict=False)
    if all(a is None or b is None or same_numbers(a, b) for a, b in given):
        return "same-inputs"
    with recorder.inside(), contextlib.suppress(Exception):  # its arguments may be others
        again = theirs[0].again(ours[0].inputs)[theirs[1]].reshape(want.shape)
        agree = assess(recorder, got, again, UNSTATED)[0] in FINE
        return "other-inputs" if agree else "same-inputs"
    return None


def _record(recorder: Recorder, operands: list[Any], held: bool, firm: bool) -> str | None:
    with recorder.inside():
        arrays = [as_array(operand) for operand in operands[:2]]
    if len(arrays) < 2 or any(array is None for array in arrays):
        return None
    got, want = arrays if from_tvm(recorder, arrays[0]) else arrays[::-1]
    if not from_tvm(recorder, got):
        # An assertion may be about something computed from TVM's result; a bare test is ignored.
        if not (firm and recorder.ran_code and recorder.about_tvm(recorder.script_line())):
            return None
        got, want = arrays
    result, detail = ("equal", "") if held else assess_stated(recorder, got, want)
    if result == "equal" and not held:
        if got.dtype == want.dtype and got.shape == want.shape:
            return None  # NaN on both sides
        result = "dtype" if got.shape == want.shape else "shape"
        detail = f"{got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    _report(recorder, result, detail, firm, got, want)
    return result


def _assertion(recorder: Recorder, original: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
    if not recorder.called_by_script():
        original(*args, **kwargs)
        return
    operands = [*args, *kwargs.values()]
    try:
        original(*args, **kwargs)
    except AssertionError:
        # Carry on past rounding: the check that matters may come later.
        if _record(recorder, operands, held=False, firm=True) != "rounding":
            raise
    else:
        _record(recorder, operands, held=True, firm=True)


def _predicate(recorder: Recorder, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    if recorder.called_by_script():
        held = bool(result.all() if hasattr(result, "all") else result)
        if _record(recorder, [*args, *kwargs.values()], held, firm=False) == "rounding":
            return result | True
    return result


def _structural(recorder: Recorder, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    if recorder.called_by_script():
        outcome = ("equal", "") if result else ("structure", "they are not structurally equal")
        recorder.compared("script", *outcome, firm=False)
    return result


def _assert_structural(
    recorder: Recorder, original: Callable[..., Any], *args: Any, **kwargs: Any
) -> None:
    if not recorder.called_by_script():
        original(*args, **kwargs)
        return
    try:
        original(*args, **kwargs)
    except ValueError as error:
        if re.search("Structural ?Equal", str(error), re.IGNORECASE):
            recorder.compared("script", "structure", "they are not structurally equal")
        raise
    recorder.compared("script", "equal")


def install(recorder: Recorder) -> None:
    for places, wrapper in (
        (ASSERTIONS, _assertion),
        (PREDICATES, _predicate),
        (compat.STRUCTURAL_EQUAL, _structural),
        (["tvm.ir:assert_structural_equal"], _assert_structural),
    ):
        for place in places:
            wrap(place, partial(wrapper, recorder))
