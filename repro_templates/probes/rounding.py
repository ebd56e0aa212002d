"""Tells rounding from a wrong result, by running TVM's code again on inputs moved by a hair.

A fixed tolerance cannot: Round or ArgMax turns a last bit into a whole step, and an error that is
tiny beside the other elements may still be all of its own element.
"""

from typing import Any

from repro_templates.arrays import ROUNDING, difference, same_numbers, wrong_elements
from repro_templates.probes.recorder import Recorder, Replay

_NUDGES = 12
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
    if result == "values" and got.shape == want.shape and (found := _source(recorder, got)):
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


def _source(recorder: Recorder, got: Any) -> tuple[Replay, int] | None:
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

    if not (found := _source(recorder, got)):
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
        for number in range(_NUDGES):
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
    values, positions = np.unique(array.astype("float64"), return_inverse=True)
    with np.errstate(all="ignore"):
        sizes = np.nan_to_num(np.abs(values), posinf=0)
        step = np.minimum(
            _HAIR[array.dtype.name] * (sizes + np.median(sizes)), _WIDEST_HAIR * sizes
        )
        step *= 1 if round_numbers_too else (16 * values) % 1 != 0
        # All up, all down, and then each value its own way.
        signs = np.random.RandomState(number // 2).choice([-1, 1], values.size) if number > 1 else 1
        moved = values + (-1) ** number * signs * step
        return moved[positions].reshape(array.shape).astype(array.dtype)
