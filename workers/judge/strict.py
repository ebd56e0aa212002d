"""A stricter sameness, for two programs on one release.

`judge` compares runs of one program on different releases, so it allows for rewording. While a
program is being reduced the danger is another one: that it has become invalid, or its check has
become false, and it merely fails alike.
"""

import re
from collections.abc import Collection

from workers.model.case import Kind
from workers.model.judgement import Signature
from workers.model.observation import Observation, Raised

_COMPARED = 200
_PRINTED_IR = re.compile(r"\b[IRT]\.\w+\(|@[IRT]\.|\bdef |# from tvm|\bfn \(|\bfree_var ")
_FEWEST_WORDS = 5


def ending_error(observation: Observation) -> Raised | None:
    return next((raised for raised in observation.raised if not raised.caught), None)


def loud_part(observation: Observation, kind: Kind) -> Observation | None:
    """The run without what it survived; None if it did not end in the way that this kind must."""
    error = ending_error(observation)
    if kind in (Kind.EXCEPTION, Kind.WRONG_RESULT) and (
        not error or error.assertion != (kind == Kind.WRONG_RESULT)
    ):
        return None
    return observation.but(raised=(error,) if error else (), child_signal=None)


def in_parser(observation: Observation) -> bool:
    error = ending_error(observation)
    return error is not None and any("/parser/" in frame.file for frame in error.frames)


def route(observation: Observation, signature: Signature) -> tuple[object, ...]:
    """Where the failure arises. No edit may change that."""
    if signature.kind == Kind.HANG:
        return tuple(frame.function for frame in observation.stack[:1])
    if signature.kind == Kind.WRONG_RESULT:
        return ()
    return signature.kind, signature.type, signature.place, in_parser(observation)


def particulars(
    observation: Observation, signature: Signature, names: Collection[str] = ()
) -> tuple[object, ...] | None:
    """What must stay as it is when neither a passing release nor a reference vouches for an edit.

    For a wrong result that is the compared values themselves; None where the run did not show them.
    `names` are the program's own, which a message may quote.
    """
    error = ending_error(observation)
    if signature.kind == Kind.WRONG_RESULT:
        wrong = wrong_values(observation)
        return (error.message, wrong, observation.executed) if error and wrong else None
    # A program that has become invalid fails in an earlier call, such as the one that builds it.
    frames = error.frames if error else ()
    # Every diagnostic is raised in one place, so only the passes on the way tell two apart.
    way = frames[:1] if signature.place else frames
    called = {frame.function for frame in way if "Sequential" not in frame.function}
    return _statement(signature.message, names), called


def wrong_values(observation: Observation) -> str | None:
    """How the last numbers that were compared and found wrong differ."""
    wrong = [c.detail for c in observation.comparisons if c.result in ("values", "shape", "dtype")]
    return wrong[-1] if wrong else None


def has_reference(observation: Observation) -> bool:
    """Whether a model's own runtime was asked, and would be again of an edited model."""
    own = ("script", "printed", "unoptimized")
    return any(comparison.against not in own for comparison in observation.comparisons)


def _statement(message: str, names: Collection[str]) -> list[str]:
    """What the message says, without the program that it quotes."""
    head = _PRINTED_IR.split(message, maxsplit=1)[0]
    text = head if len(head.split()) >= _FEWEST_WORDS else message
    words = re.findall(r"\w+", re.sub(r"\bfused_\w+", "fused", text)[:_COMPARED])
    return ["name" if word in names else word for word in words]
