"""A stricter sameness, for two programs on one release.

`judge` compares runs of one program on different releases, so it allows for rewording. While a
program is being reduced the danger is another one: that it has become invalid, or its check has
become false, and it merely fails alike.
"""

import re
from collections.abc import Collection

from workers.judge.attempts import Attempt
from workers.judge.failures import of_error
from workers.judge.rules import judge
from workers.judge.sameness import mismatches
from workers.model.case import Kind
from workers.model.judgement import Expectation, Obstacle, Outcome, Signature, Wrong
from workers.model.observation import Observation, Raised

_COMPARED = 200
_PRINTED_IR = re.compile(r"\b[IRT]\.\w+\(|@[IRT]\.|\bdef |# from tvm|\bfn \(|\bfree_var ")
_FEWEST_WORDS = 5

Route = tuple[object, ...]


def ending_error(observation: Observation) -> Raised | None:
    return next((raised for raised in observation.raised if not raised.caught), None)


def judged_error(run: Attempt) -> Raised | None:
    """The error that the judge took for the failure; None for a crash, a hang or a wrong result."""
    seen, signature = run.observation, run.judgement.signature
    return next((r for r in seen.raised[::-1] if of_error(r, seen).signature == signature), None)


def ending_failure(
    observation: Observation, expectation: Expectation, kind: Kind, known: Route | None
) -> Signature | None:
    """The expected failure, if the run ended in it and it arose by the known route."""
    if not (ended := without_caught_errors(observation, kind)):
        return None
    judgement = judge(ended, expectation)
    if judgement.outcome != Outcome.REPRODUCED or not (signature := judgement.signature):
        return None
    return signature if known in (None, route(ended, signature)) else None


def against_reference(expectation: Expectation) -> Expectation:
    """The same wrong result, as a script of ours shows it by comparing with a reference.

    The report may have printed or asserted something else. Wrong values often begin as a wrong
    shape further up, so that counts too.
    """
    known = [signature for signature in expectation.signatures if signature.type != "output"]
    compared = {signature.type for signature in known} - {"assertion"}
    ways = ["shape"] if "values" in compared else [] if compared else ["values", "shape"]
    known += [Signature(kind=Kind.WRONG_RESULT, type=way) for way in ways]
    return expectation.but(signatures=tuple(known))


def own_wrong_result(observation: Observation) -> Expectation | None:
    """The wrong result that a run shows by itself, whatever was reported."""
    signature = judge(observation, Expectation()).signature
    is_wrong = signature and signature.kind == Kind.WRONG_RESULT
    return Expectation(signatures=(signature,)) if signature and is_wrong else None


def contradicts(minimal: Attempt, reported: Outcome) -> bool:
    """Whether a minimal case behaves otherwise on a release than the reported case did there."""
    judgement = minimal.judgement
    if reported == Outcome.REPRODUCED:
        return judgement.outcome == Outcome.PASSED
    return judgement.outcome == Outcome.REPRODUCED or judgement.obstacle == Obstacle.OTHER_FAILURE


def is_only_printed(expectation: Expectation) -> bool:
    """True if the only sign of the bug is that the script prints what the reporter pasted."""
    return {signature.type for signature in expectation.signatures} == {Wrong.OUTPUT}


def variant_outcome(variant: Attempt, baseline: Attempt) -> Outcome:
    """What a variant of a failing case shows about the thing that was varied."""
    outcome = variant.judgement.outcome
    ours, first = ({c.against for c in run.observation.comparisons} for run in (variant, baseline))
    # A pass against another reference may show no more than that the two references differ.
    if outcome == Outcome.PASSED and mismatches(baseline.observation) and ours - first:
        return Outcome.INCONCLUSIVE
    return Outcome.INCONCLUSIVE if variant.observation.flaw else outcome


def passes_cleanly(run: Attempt) -> bool:
    """True if it passes, exits with status 0, and none of its firm comparisons fails."""
    wrong = (c for c in mismatches(run.observation) if c.firm and c.result != "signed-zero")
    return run.judgement.outcome == Outcome.PASSED and not (run.observation.status or any(wrong))


def without_caught_errors(observation: Observation, kind: Kind) -> Observation | None:
    """None if the run did not end in the way that a failure of this kind must."""
    error = ending_error(observation)
    if kind in (Kind.EXCEPTION, Kind.WRONG_RESULT) and (
        not error or error.assertion != (kind == Kind.WRONG_RESULT)
    ):
        return None
    return observation.but(raised=(error,) if error else (), child_signal=None)


def in_parser(observation: Observation) -> bool:
    error = ending_error(observation)
    return error is not None and any("/parser/" in frame.file for frame in error.frames)


def route(observation: Observation, signature: Signature) -> Route:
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


def keeps_the_failure(
    before: tuple[Observation, Signature],
    after: tuple[Observation, Signature],
    names: Collection[str],
    *,
    same_meaning: bool,
) -> bool:
    """Whether an edit left the failure as it was, where no release or reference can tell.

    `same_meaning` says that the edit changes nothing that the program computes or checks.
    """
    if (known := particulars(*before, names)) and known == particulars(*after, names):
        return True
    # Values from stray memory change with any edit. The script must still do all that it did.
    does_as_much = before[0].steps == after[0].steps
    return same_meaning and (before[1].kind != Kind.WRONG_RESULT or does_as_much)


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
