"""Tells when an error is TVM refusing an input on purpose, which can be the fix of a bug."""

from workers.judge.failures import Failure, errors
from workers.judge.messages import names_in
from workers.model.case import Kind, Symptom
from workers.model.judgement import Obstacle, Signature
from workers.model.observation import Observation

REFUSABLE = (Kind.CRASH, Kind.HANG, Kind.WRONG_RESULT)
"""The weightiest first. An error in place of one of these may be its fix."""


def refuses(run: Observation) -> bool:
    """With no valid model behind it, a deliberate error may be the very fix."""
    return any(failure.is_deliberate for failure in errors(run)) and not run.frontend


def refusal(
    known: Signature, before: Observation, after: Observation, symptom: Symptom
) -> Failure | None:
    """The error by which a later release refuses on purpose what an earlier one failed on."""
    failure = next(iter(errors(after)), None)
    if not failure or not failure.refusal:
        return None
    # A parser also refuses the syntax of another release.
    if _was_parsing(after) and not _was_parsing(before):
        return None
    if known.kind == Kind.EXCEPTION:
        # A valid model must work, so to refuse it is no fix.
        is_valid_model = after.frontend and not after.flaw
        answers = _answers_a_failed_check(known, before, failure, symptom)
        return failure if answers and not is_valid_model else None
    # An internal check in place of a wrong result may be a new bug.
    excused = known.kind == Kind.CRASH or failure.obstacle == Obstacle.INVALID
    return failure if known.kind in REFUSABLE and (excused or failure.is_deliberate) else None


def _was_parsing(run: Observation) -> bool:
    frames = (*run.stack, *(frame for raised in run.raised for frame in raised.frames))
    return any("script/parser" in frame.file for frame in frames)


def _answers_a_failed_check(
    known: Signature, before: Observation, new: Failure, symptom: Symptom
) -> bool:
    """True if an internal error gave way to a clear one about the same thing."""
    old = next((each for each in errors(before) if each.signature == known), None)
    if not old or old.is_deliberate or not new.is_deliberate:
        return False
    subjects = {name.lower() for name in names_in(known.message)}.union(symptom.names)
    return any(name.lower() in subjects for name in names_in(new.signature.message))
