"""Tells when an error is TVM refusing an input on purpose, which can be the fix of a bug."""

from workers.judge.failures import Failure, errors
from workers.model.case import Kind
from workers.model.judgement import Obstacle, Signature
from workers.model.observation import Observation

REFUSABLE = (Kind.CRASH, Kind.HANG, Kind.WRONG_RESULT)
"""The weightiest first. An error in place of one of these may be its fix."""
_FAILED_CHECKS = ("InternalError", "TVMError")


def refuses(run: Observation) -> bool:
    """With no valid model behind it, a deliberate error may be the very fix."""
    stated = any(f.refusal and f.signature.type not in _FAILED_CHECKS for f in errors(run))
    return stated and not run.frontend


def refusal(known: Signature, before: Observation, after: Observation) -> Failure | None:
    """The error by which a later release refuses what an earlier one crashed on or miscomputed."""
    failure = next(iter(errors(after)), None)
    if known.kind not in REFUSABLE or not failure or not failure.refusal:
        return None
    # A parser also refuses the syntax of another release, and a failed check may be a new bug.
    parses = [
        any("script/parser" in frame.file for frame in frames)
        for frames in (before.stack, *(raised.frames for raised in after.raised))
    ]
    checked = failure.signature.type in _FAILED_CHECKS
    excused = known.kind == Kind.CRASH or failure.obstacle == Obstacle.INVALID
    return failure if (parses[0] or not any(parses)) and (excused or not checked) else None
