"""Whether what TVM produced was wrong, by the best evidence that a run holds."""

from workers.judge.failures import Failure, invalid, one_line
from workers.judge.messages import alike, normalize
from workers.judge.printed import as_reported, judge_output
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule, Signature
from workers.model.observation import Comparison, Observation
from workers.reasons.judge import Seen

REFERENCE = "reference"
"""The place of a wrong result that only our own comparison shows, and no check of the script's."""
_FINE = ("equal", "rounding", "signed-zero")
_NOT_A_REFERENCE = {
    "script": Seen.WRONG,
    "printed": Seen.WRONG_AGAINST_PRINTED,
    "unoptimized": Seen.WRONG_AGAINST_UNOPTIMIZED,
}


def judge_result(observation: Observation, expectation: Expectation) -> Judgement | None:
    """By the results alone. None where the run checked nothing."""
    for failure in wrong_results(observation, expectation):
        outcome = Outcome.INCONCLUSIVE if failure.obstacle else Outcome.REPRODUCED
        judgement = Judgement(outcome=outcome, summary=failure.summary, obstacle=failure.obstacle)
        return judgement.but(signature=failure.signature)
    return holding(observation, expectation)


def checked(observation: Observation) -> bool:
    """Agreeing with the unoptimized module shows little."""
    return any(comparison.against != "unoptimized" for comparison in observation.comparisons)


def wrong_results(observation: Observation, expectation: Expectation) -> list[Failure]:
    comparisons = _trusted(observation.comparisons)
    wrong = [comparison for comparison in comparisons if comparison.result not in _FINE]
    if agreeing := _overruling(wrong, observation) or _dispute(wrong, expectation):
        signature = Signature(kind=Kind.WRONG_RESULT, type=wrong[0].result)
        overruled = Failure(signature, agreeing, obstacle=Obstacle.SCRIPT, in_tvm=False)
        return [overruled] if any(comparison.firm for comparison in wrong) else []
    own = any(comparison.against in ("script", "printed") for comparison in wrong)
    found = [_of_comparison(comparison, own) for comparison in wrong]
    found.sort(key=lambda failure: failure.signature.type == "dtype")
    if not found or expectation.signatures or all(f.signature.type == "dtype" for f in found):
        found = _failed_checks(observation, expectation) + found
    return found + _accepted_though_invalid(observation)


def holding(observation: Observation, expectation: Expectation) -> Judgement | None:
    """For a run with no wrong result: did a check hold, and was it the one that failed?"""
    known = expectation.signatures if expectation.kind == Kind.WRONG_RESULT else ()
    comparisons = _trusted(observation.comparisons)
    if any(signature.type == "output" for signature in known):
        return judge_output(observation, expectation)
    if known and all(signature.place == REFERENCE for signature in known):
        comparisons = [c for c in observation.comparisons if c.against != "printed" and c.firm]
    rounded = (c for c in comparisons if c.result == "rounding")
    # Against a reference the last bits nearly always differ, which is not worth a remark.
    if rounding := next((c for c in rounded if c.against in ("script", "printed")), None):
        return _passed(Seen.ROUNDING(detail=rounding.detail)).but(rule=Rule.ROUNDING)
    if comparisons and (known or checked(observation)):
        return _passed(Seen.RIGHT())
    by_assertion = not known or any(signature.type == "assertion" for signature in known)
    # Assertions that hold may only guard a result that is printed.
    guards = not known and (expectation.symptom.output or as_reported(observation, expectation))
    if observation.asserted and by_assertion and not guards:
        return _passed(Seen.ASSERTIONS_HOLD())
    if observation.used_tvm and known and all(s.type == "assertion" for s in known):
        return _passed(Seen.RUNS_TO_ITS_END())  # it no longer raises, or exits, over its result
    return None


def _passed(summary: str) -> Judgement:
    return Judgement(outcome=Outcome.PASSED, summary=summary)


def _is_reference(comparison: Comparison) -> bool:
    return comparison.against not in _NOT_A_REFERENCE


def _trusted(comparisons: tuple[Comparison, ...]) -> list[Comparison]:
    """Our own guesses at a reference count only where there is nothing better."""
    if found := [c for c in comparisons if c.against == "script" or _is_reference(c)]:
        firm = any(c.firm and c.against == "script" for c in found)
        # A script that asserts its point may also print tests that are meant to fail.
        return [c for c in found if c.firm or not firm]
    printed = [c for c in comparisons if c.against == "printed"]
    return printed or list(comparisons)


def _overruling(wrong: list[Comparison], observation: Observation) -> str | None:
    """Where the script's expected values are at fault, since a reference agrees with TVM."""
    reference = list(filter(_is_reference, observation.comparisons))
    numeric = wrong and all(c.result in ("values", "shape") and not c.flaw for c in wrong)
    partial = any(name.startswith("no result from") for name in observation.packages)
    partial |= any(comparison.result == "signed-zero" for comparison in reference)
    if not numeric or not reference or partial or any(c.result not in _FINE for c in reference):
        return None
    return Seen.OVERRULED(reference=reference[0].against)


def _dispute(wrong: list[Comparison], expectation: Expectation) -> str | None:
    """Where the references disagree, until TVM's own history has settled which is right."""
    objections = list(filter(_is_reference, wrong))
    if expectation.signatures or not objections or not all(c.disputed_by for c in objections):
        return None
    return Seen.DISPUTED(first=objections[0].against, second=objections[0].disputed_by)


def _of_comparison(comparison: Comparison, own: bool) -> Failure:
    place = "" if own else REFERENCE
    signature = Signature(kind=Kind.WRONG_RESULT, type=comparison.result, place=place)
    if comparison.flaw and (comparison.flaw.what, comparison.result) != ("chance", "shape"):
        return invalid(signature, comparison.flaw)
    said = _NOT_A_REFERENCE.get(comparison.against, Seen.WRONG_AGAINST)
    return Failure(
        signature, said(detail=one_line(comparison.detail), reference=comparison.against)
    )


def _accepted_though_invalid(observation: Observation) -> list[Failure]:
    """It is the complaint where the script itself shows that the reference refuses the input."""
    flaw = observation.flaw
    if not flaw or flaw.what in ("buffer", "chance") or not observation.steps:
        return []
    if observation.ending != "exit" or any(raised.in_tvm for raised in observation.raised):
        return []
    refused = next((raised.message for raised in observation.raised if raised.in_reference), None)
    signature = Signature(kind=Kind.WRONG_RESULT, type="accepted", message=normalize(refused or ""))
    accepts = Failure(signature, Seen.ACCEPTS_INVALID(detail=one_line(flaw.detail)))
    return [accepts if refused else invalid(signature, flaw)]


def _failed_checks(observation: Observation, expectation: Expectation) -> list[Failure]:
    """The script's own assertions, and its other ways of giving up over a result."""
    last = [c for c in observation.comparisons if c.against == "script"][-1:]
    if not observation.used_tvm or (last and last[0].result == "rounding"):
        return []
    symptom = expectation.symptom
    quotes = [normalize(quote) for quote in symptom.messages]
    about_a_result = observation.executed or expectation.kind == Kind.WRONG_RESULT
    found = []
    for raised in observation.raised:
        message = normalize(raised.message)[:200]
        quoted = any(alike(quote, message) for quote in quotes)
        gave_up = raised.deliberate and (quoted or (about_a_result and not raised.while_handling))
        unquoted = quotes and message and not quoted and not expectation.signatures
        if raised.about_tvm and (gave_up or (raised.assertion and not unquoted)):
            said = one_line(f"{raised.type}: {raised.message}".removesuffix(": "))
            found.append((message, Seen.ERROR(error=said), raised.flaw))
    exited = observation.ending == "exit" and observation.status == 1 and not observation.raised
    if exited and (about_a_result or as_reported(observation, expectation)):
        found.append(("exit", Seen.CHECK_EXITS(), observation.flaw))
    compared = any(c.result not in _FINE for c in observation.comparisons)
    checks = []
    for message, summary, flaw in found:
        signature = Signature(kind=Kind.WRONG_RESULT, type="assertion", message=message)
        # With no values compared, the check can only be that TVM should have refused the input.
        undefined = flaw and (compared or flaw.what in ("buffer", "chance"))
        checks.append(
            invalid(signature, flaw) if flaw and undefined else Failure(signature, summary)
        )
    return checks
