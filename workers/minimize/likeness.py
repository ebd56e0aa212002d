"""What minimization asks of a failure, beyond the judge's word that it is the same one.

The judge compares runs of one program on different releases, so it allows for rewording. Here
the release is the same and the program changes, so the danger is another one: a program that has
become invalid, or a check that has become false, and that merely fails alike.
"""

from workers.model.case import Kind
from workers.model.judgement import Signature
from workers.model.observation import Observation, Raised

_COMPARED = 200
"""Characters of a normalized message. What follows is often a dump of the program."""


def ending_error(observation: Observation) -> Raised | None:
    return next((raised for raised in observation.raised if not raised.caught), None)


def loud_part(observation: Observation, kind: Kind) -> Observation | None:
    """The run without what it caught; None if it did not end in the way that this kind must."""
    error = ending_error(observation)
    if kind in (Kind.EXCEPTION, Kind.WRONG_RESULT) and (
        not error or error.assertion != (kind == Kind.WRONG_RESULT)
    ):
        return None
    return observation.but(raised=(error,) if error else ())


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


def particulars(observation: Observation, signature: Signature) -> tuple[object, ...] | None:
    """What must stay as it is when neither a passing release nor a reference vouches for an edit.

    For a wrong result that is the compared values themselves; None where the run did not show them.
    """
    if signature.kind != Kind.WRONG_RESULT:
        return (signature.message[:_COMPARED],)
    error = ending_error(observation)
    wrong = [c.detail for c in observation.comparisons if c.result in ("values", "shape", "dtype")]
    return (error.message, wrong[-1], observation.executed) if error and wrong else None
