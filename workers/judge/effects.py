"""What a change did to a case, from one judgement without the change and one with it."""

from dataclasses import dataclass
from enum import Enum, auto

from workers.judge.failures import OUT_OF_MEMORY, is_drift
from workers.model.builds import Fit, Pair
from workers.model.changes import Effect
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Signature

_MISSING_NAME_ERRORS = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError"}
_OF_THE_API = (Obstacle.API, Obstacle.SCRIPT)


class Doubt(Enum):
    """Why two runs do not prove what they seem to show."""

    UNCLEAR_BASE = auto()
    """The run without the change decides nothing."""
    UNCLEAR_RUN = auto()
    """The run with the change met an obstacle that may be the worker's or the script's."""
    MISFIT = auto()
    """The error is one that code raises on another release than it was written for."""
    PARTIAL = auto()
    """The native part of the change was left out, and might mend the failure."""


@dataclass(frozen=True)
class Contrast:
    apparent: Effect
    doubt: Doubt | None = None

    @property
    def effect(self) -> Effect:
        return Effect.CANNOT_TELL if self.doubt else self.apparent


def compare_builds(
    pair: Pair, without: Judgement, having: Judgement, expectation: Expectation
) -> Contrast:
    """The one comparison of two builds. Both judgements must be against `expectation`."""
    if without.outcome == Outcome.INCONCLUSIVE:
        return Contrast(Effect.CANNOT_TELL, Doubt.UNCLEAR_BASE)
    failed = without.outcome == Outcome.REPRODUCED
    partial = Doubt.PARTIAL if pair.partial else None
    if having.outcome == Outcome.PASSED:
        return Contrast(Effect.FIXES) if failed else Contrast(Effect.STILL_PASSES, partial)
    if having.outcome == Outcome.REPRODUCED and failed:
        return Contrast(Effect.DOES_NOT_FIX, partial)
    apparent = Effect.CHANGES_FAILURE if failed else Effect.BREAKS
    is_described = expectation.signatures or expectation.symptom.messages
    if having.outcome == Outcome.REPRODUCED and is_described:
        return Contrast(apparent, partial)
    return Contrast(apparent, _doubt_of_new_failure(pair, having) or partial)


def _doubt_of_new_failure(pair: Pair, having: Judgement) -> Doubt | None:
    # The other build had the same memory and did not run out, so that is no fault of the worker.
    blamable = having.obstacle in (None, Obstacle.OTHER_FAILURE, *_OF_THE_API)
    if not blamable and not ran_out_of_memory(having.signature):
        return Doubt.UNCLEAR_RUN
    if pair.having.build.overlay and may_be_a_misfit(pair.fit, having):
        return Doubt.MISFIT
    return Doubt.UNCLEAR_RUN if pair.fit == Fit.OTHER and having.obstacle in _OF_THE_API else None


def may_be_a_misfit(fit: Fit, failure: Judgement) -> bool:
    """True if code that was written for another TVM than this release could fail like this."""
    if fit == Fit.EXACT or not (error := failure.signature):
        return False
    # An attribute that None lacks is a slip in the code, and not a name of another release.
    lacks_a_name = error.type in _MISSING_NAME_ERRORS and "NoneType" not in error.message
    if fit == Fit.UNKNOWN:
        return lacks_a_name or failure.obstacle == Obstacle.API or is_drift(failure.summary)
    return error.type in (*_MISSING_NAME_ERRORS, "TypeError")


def ran_out_of_memory(error: Signature | None) -> bool:
    """True if TVM itself asked for more memory than there was."""
    if not error:
        return False
    in_python = error.type == "MemoryError" and bool(error.place)
    return in_python or error.type == OUT_OF_MEMORY or "std::bad_alloc" in error.message
