"""Whether what TVM produced was wrong, by the best evidence that a run holds."""

import re

from workers.judge.failures import one_line
from workers.judge.messages import alike, normalize
from workers.judge.printed import as_reported, judge_output
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Signature
from workers.model.observation import Comparison, Observation

_FINE = ("equal", "rounding")
_AGAINST = {
    "script": "",
    "printed": " (against the script's expected values)",
    "onnxruntime": " (against onnxruntime)",
    "unoptimized": " (against the unoptimized module)",
}
_COMPLAINT = re.compile(r"mismatch|differ|wrong|incorrect|bug|not equal|expected|!=", re.IGNORECASE)


def judge_result(observation: Observation, expectation: Expectation) -> Judgement | None:
    """None where the run checked nothing."""
    known = {signature.type for signature in expectation.signatures}
    comparisons = _trusted(observation.comparisons)
    wrong = [comparison for comparison in comparisons if comparison.result not in _FINE]
    if known and "dtype" not in known:  # a lesser fault than the one we look for
        wrong = [comparison for comparison in wrong if comparison.result != "dtype"]
    if _overruled(wrong, comparisons) and "no reference result" not in observation.packages:
        if any(comparison.firm for comparison in wrong):
            summary = "the script's own check fails, yet TVM's result equals onnxruntime's"
            return Judgement(
                outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=Obstacle.SCRIPT
            )
        wrong = []
    shown = [(Signature(kind=Kind.WRONG_RESULT, type=c.result), _describe(c)) for c in wrong]
    shown.sort(key=lambda found: found[0].type == "dtype")
    rounding = next((c for c in comparisons if c.result == "rounding"), None)
    shown += _failed_checks(observation, expectation, explained=bool(wrong), rounding=rounding)

    for signature, summary in shown:
        if not expectation.signatures or any(_same(signature, s) for s in expectation.signatures):
            return Judgement(outcome=Outcome.REPRODUCED, summary=summary, signature=signature)
    if shown:
        summary = f"another check fails: {shown[0][1]}"
        return Judgement(
            outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=Obstacle.OTHER_FAILURE
        )
    if rounding:
        return Judgement(outcome=Outcome.PASSED, summary=f"only rounding: {rounding.detail}")
    # Agreeing with the unoptimized module shows little, unless they disagreed on another build.
    if any(c.against != "unoptimized" or known for c in comparisons) and "output" not in known:
        return Judgement(outcome=Outcome.PASSED, summary="the result is right")
    # Assertions that hold may only guard a result that is printed.
    guards = "output" in known or (not known and as_reported(observation, expectation))
    if observation.asserted and not guards:
        return Judgement(outcome=Outcome.PASSED, summary="its assertions hold")
    return judge_output(observation, expectation)


def _trusted(comparisons: tuple[Comparison, ...]) -> list[Comparison]:
    """Our own guesses at a reference count only where there is nothing better."""
    for sources in (("script", "onnxruntime"), ("printed",), ("unoptimized",)):
        if found := [c for c in comparisons if c.against in sources]:
            firm = [c for c in found if c.firm and c.against == "script"]
            # A script that asserts its point may also print tests that are meant to fail.
            return [c for c in found if c.firm] if firm else found
    return []


def _overruled(wrong: list[Comparison], comparisons: list[Comparison]) -> bool:
    reference = [c for c in comparisons if c.against == "onnxruntime"]
    numeric = bool(wrong) and all(c.result in ("values", "shape") for c in wrong)
    return numeric and bool(reference) and all(c.result in _FINE for c in reference)


def _describe(comparison: Comparison) -> str:
    return one_line(f"wrong result: {comparison.detail}{_AGAINST[comparison.against]}")


def _failed_checks(
    observation: Observation, expectation: Expectation, explained: bool, rounding: Comparison | None
) -> list[tuple[Signature, str]]:
    """The script's own assertions, and its other ways of giving up over a result."""
    claimed = expectation.kind == Kind.WRONG_RESULT
    last = [c for c in observation.comparisons if c.against == "script"][-1:]
    if not observation.used_tvm or (last and rounding and last[0].result == "rounding"):
        return []
    quotes = [normalize(quote) for quote in expectation.symptom.messages]
    found = []
    for raised in observation.raised:
        message = normalize(raised.message)[:200]
        quoted = any(alike(quote, message) for quote in quotes)
        gave_up = claimed and raised.deliberate and (quoted or _COMPLAINT.search(message[:60]))
        unquoted = quotes and message and not quoted and not expectation.signatures
        if raised.about_tvm and (gave_up or (raised.assertion and not unquoted)):
            found.append((message, f"{raised.type}: {raised.message}"))
    exited = observation.ending == "exit" and observation.status == 1 and not observation.raised
    if claimed and exited:
        found.append(("exit", "the script's own check exits with status 1"))
    if explained and not expectation.signatures:
        return []
    return [
        (
            Signature(kind=Kind.WRONG_RESULT, type="assertion", message=message),
            one_line(summary.removesuffix(": ")),
        )
        for message, summary in found
    ]


def _same(seen: Signature, known: Signature) -> bool:
    if seen.type == known.type == "assertion":
        # The rest of a message is often the values that differed.
        return seen.message.split()[:3] == known.message.split()[:3]
    return seen.type == known.type
