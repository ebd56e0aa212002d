"""Tells rounding from a wrong result, by running TVM's code again on inputs moved by a hair.

A fixed tolerance cannot: Round or ArgMax turns a last bit into a whole step, and an error that is
tiny beside the other elements may still be all of its own element.
"""

import random
import time
from typing import Any

from repro_templates.arrays import ROUNDING, difference, same_numbers, wrong_elements
from repro_templates.probes.recorder import Recorder, RepeatableCall

_NUDGES = 12
_NUDGING_SECONDS = 3
"""Of CPU time, after the first two nudges. A large input must not use up the script's limit."""
_SAMPLED = 100_000
_HAIR = {"float16": 2e-3, "float32": 4e-6, "float64": 1e-14}
"""Of an element's size plus the median's: what a few operations in a row may lose."""
_WIDEST_HAIR = 2e-3
"""Of the element's own size, so that a tiny input stays tiny."""
_LOST = 100
"""An element this many times the usual rounding away from its own value has lost its digits."""


def assess(
    recorder: Recorder, got: Any, want: Any, slack: float = 1, precision: str = ""
) -> tuple[str, str]:
    """As `difference`, where `got` came from TVM."""
    result, detail = difference(got, want, slack, precision, recorder.input_shapes)
    if result == "values" and got.shape == want.shape and (found := source_of(recorder, got)):
        wrong = wrong_elements(got, want, slack, precision, recorder.input_shapes)
        verdict = found[0].only_rounding
        if verdict or (verdict is None and _within_reach(recorder, got, want, wrong, False)):
            return "rounding", f"the last bits decide {int(wrong.sum())} of {wrong.size} values"
    return result, detail


def assess_stated(recorder: Recorder, got: Any, want: Any) -> tuple[str, str]:
    """For a check that failed at the script's own tolerance."""
    import numpy as np

    result, detail = assess(recorder, got, want)
    plain = difference(got, want, inputs=recorder.input_shapes)[0]
    # Beside a model, the expected values come from a runtime that approximates small ones too.
    if plain != "rounding" or recorder.imports or got.shape != want.shape:
        return result, detail
    with np.errstate(all="ignore"):
        lost = np.abs(got - want) > _LOST * ROUNDING.get(got.dtype.name, 1) * np.abs(want)
    lost &= np.abs(want) > np.finfo(got.dtype if got.dtype.kind == "f" else "float32").tiny
    if lost.any() and _within_reach(recorder, got, want, lost, True) is False:
        first = tuple(np.argwhere(lost)[0])
        example = f"{got[first]!s} for {want[first]!s}"
        return "values", f"{int(lost.sum())} of {lost.size} values differ, such as {example}"
    return result, detail


def source_of(recorder: Recorder, got: Any) -> tuple[RepeatableCall, int] | None:
    """The call that gave these numbers, and their position among its results."""
    for replay in reversed(recorder.replays):
        for position, output in enumerate(replay.outputs):
            if output is not None and same_numbers(output, got):
                return replay, position
    return None


def _within_reach(
    recorder: Recorder, got: Any, want: Any, wrong: Any, round_numbers_too: bool
) -> bool | None:
    """Whether the nudged results span the expected value of every wrong element."""
    import numpy as np

    if not (found := source_of(recorder, got)):
        return None
    replay, position = found

    def run(inputs: list[Any]) -> Any:
        with recorder.inside():
            return replay.again(inputs)[position].reshape(got.shape)[wrong].astype("float64")

    try:
        low = high = run(replay.inputs)
        if not same_numbers(low, got[wrong]):  # it varies by itself, which rounding does not
            return False
        wanted = want[wrong].astype("float64")
        margin = ROUNDING.get(got.dtype.name, 0) * np.abs(wanted)
        start = time.process_time()
        for number in range(_NUDGES):
            if number > 1 and time.process_time() - start > _NUDGING_SECONDS:
                break
            moved = run([_nudged(array, number, round_numbers_too) for array in replay.inputs])
            moved = np.where(np.isfinite(moved), moved, low)
            low, high = np.minimum(low, moved), np.maximum(high, moved)
            finite = np.isfinite(low) & np.isfinite(high) & np.isfinite(wanted)
            if finite.all() and ((low - margin <= wanted) & (wanted <= high + margin)).all():
                return True
    except Exception:
        return None
    return False


def _nudged(array: Any, number: int, round_numbers_too: bool) -> Any:
    """Equal elements stay equal, and round numbers stay put: a tie among those is exact."""
    import numpy as np

    if array is None or not array.size or array.dtype.name not in _HAIR:
        return array
    values = array.ravel().astype("float32" if array.dtype.name == "float16" else array.dtype)
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(values), posinf=0, copy=False)
        typical = np.median(np.unique(sizes[:: 1 + sizes.size // _SAMPLED]))
        step = np.minimum(_HAIR[array.dtype.name] * (sizes + typical), _WIDEST_HAIR * sizes)
        if not round_numbers_too:
            step *= 16 * values != np.floor(16 * values)
        # All up, all down, and then each value its own way, by a hash of its bits.
        if number > 1:
            bits = values.view(f"uint{8 * values.itemsize}").astype("uint64")
            factor = np.uint64(random.Random(number // 2).getrandbits(64) | 1)
            step[(bits * factor) >> np.uint64(63) == 1] *= -1
        moved = values - step if number % 2 else values + step
        return moved.reshape(array.shape).astype(array.dtype, copy=False)
