"""Whether what TVM produced was wrong, by the best evidence that a run holds."""

from workers.judge.failures import Failure, invalid, one_line
from workers.judge.messages import alike, normalize
from workers.judge.printed import as_reported, judge_output
from workers.model.case import Kind
from workers.model.judgement import (
    Expectation,
    Judgement,
    Obstacle,
    Rule,
    Signature,
    Wrong,
)
from workers.model.observation import Observation, ResultCheck
from workers.reasons.judge import Seen

REFERENCE = "reference"
"""The place of a wrong result that only our own comparison shows, and no check of the script's."""
_FINE = ("equal", "rounding", "signed-zero")
_NOT_A_REFERENCE = {
    "script": Seen.WRONG,
    "printed": Seen.WRONG_AGAINST_PRINTED,
    "unoptimized": Seen.WRONG_AGAINST_UNOPTIMIZED,
}


def checked(observation: Observation) -> bool:
    """True if a result was checked. Agreeing with the unoptimized module shows too little."""
    return any(comparison.against != "unoptimized" for comparison in observation.comparisons)


def wrong_results(observation: Observation, expectation: Expectation) -> list[Failure]:
    comparisons = _trusted(observation.comparisons)
    wrong = list(filter(is_wrong, comparisons))
    if wrong and all(comparison.expected_from == "other-inputs" for comparison in wrong):
        return [_excused(wrong[0], Rule.OTHER_INPUTS, Seen.OTHER_INPUTS())]
    if excused := _overruled(wrong, observation) or _disputed(wrong, expectation):
        return [excused] if any(comparison.firm for comparison in wrong) else []
    own = any(comparison.against in ("script", "printed") for comparison in wrong)
    ends = any(raised.assertion and not raised.caught for raised in observation.raised)
    found = [_of_comparison(each, own, ends and each is wrong[-1]) for each in wrong]
    found.sort(key=lambda failure: failure.signature.type == Wrong.DTYPE)
    if not found or expectation.signatures or all(f.signature.type == Wrong.DTYPE for f in found):
        found = _failed_checks(observation, expectation) + found
    return found + _accepted_though_invalid(observation)


def holding(observation: Observation, expectation: Expectation) -> Judgement | None:
    """For a run with no wrong result: did a check hold, and was it the one that failed?"""
    known = expectation.signatures if expectation.kind == Kind.WRONG_RESULT else ()
    comparisons = _trusted(observation.comparisons)
    if any(signature.type == Wrong.OUTPUT for signature in known):
        return judge_output(observation, expectation)
    if known and all(signature.place == REFERENCE for signature in known):
        comparisons = [c for c in observation.comparisons if c.against != "printed" and c.firm]
    rounded = (c for c in comparisons if c.result == "rounding")
    # Against a reference the last bits nearly always differ, which is not worth a remark.
    if rounding := next((c for c in rounded if c.against in ("script", "printed")), None):
        return Judgement.passed(Rule.ROUNDING, Seen.ROUNDING(detail=rounding.detail))
    if comparisons and (known or checked(observation)):
        return Judgement.passed(Rule.CHECK_HOLDS, Seen.RIGHT())
    by_assertion = not known or any(signature.type == Wrong.ASSERTION for signature in known)
    # Assertions that hold may only guard a result that is printed.
    guards = not known and (expectation.symptom.output or as_reported(observation, expectation))
    if observation.asserted and by_assertion and not guards:
        return Judgement.passed(Rule.CHECK_HOLDS, Seen.ASSERTIONS_HOLD())
    if observation.used_tvm and known and all(s.type == Wrong.ASSERTION for s in known):
        # It no longer raises, or exits, over its result.
        return Judgement.passed(Rule.CHECK_HOLDS, Seen.RUNS_TO_ITS_END())
    return None


def is_wrong(comparison: ResultCheck) -> bool:
    return comparison.result not in _FINE


def is_reference(comparison: ResultCheck) -> bool:
    return comparison.against not in _NOT_A_REFERENCE


def _trusted(comparisons: tuple[ResultCheck, ...]) -> list[ResultCheck]:
    """Our own guesses at a reference count only where there is nothing better.

    A pass that changes the dtype always counts, since a script compares values after a cast.
    """
    if found := [c for c in comparisons if c.against == "script" or is_reference(c)]:
        found += [c for c in comparisons if (c.against, c.result) == ("unoptimized", "dtype")]
        firm = any(c.firm and c.against == "script" for c in found)
        # A script that asserts its point may also print tests that are meant to fail.
        return [c for c in found if c.firm or not firm]
    printed = [c for c in comparisons if c.against == "printed"]
    return printed or list(comparisons)


def _excused(wrong: ResultCheck, rule: Rule, summary: str) -> Failure:
    signature = Signature(kind=Kind.WRONG_RESULT, type=wrong.result)
    return Failure(signature, summary, obstacle=Obstacle.SCRIPT, in_tvm=False, rule=rule)


def _overruled(wrong: list[ResultCheck], observation: Observation) -> Failure | None:
    """If a reference agrees with TVM, then the script's expected values are at fault."""
    reference = list(filter(is_reference, observation.comparisons))
    numeric = wrong and all(c.result in ("values", "shape") and not c.flaw for c in wrong)
    partial = any(name.startswith("no result from") for name in observation.packages)
    partial |= any(comparison.result == "signed-zero" for comparison in reference)
    if not numeric or not reference or partial or any(c.result not in _FINE for c in reference):
        return None
    return _excused(wrong[0], Rule.OVERRULED, Seen.OVERRULED(reference=reference[0].against))


def _disputed(wrong: list[ResultCheck], expectation: Expectation) -> Failure | None:
    """References that disagree prove nothing, until a newer TVM has sided with the first."""
    objections = list(filter(is_reference, wrong))
    if expectation.signatures or not objections or not all(c.disputed_by for c in objections):
        return None
    summary = Seen.DISPUTED(first=objections[0].against, second=objections[0].disputed_by)
    return _excused(wrong[0], Rule.DISPUTED, summary)


def _of_comparison(comparison: ResultCheck, own: bool, ends_the_run: bool) -> Failure:
    place = "" if own else REFERENCE
    signature = Signature(kind=Kind.WRONG_RESULT, type=comparison.result, place=place)
    if comparison.flaw and (comparison.flaw.what, comparison.result) != ("chance", "shape"):
        return invalid(signature, comparison.flaw)
    said = _NOT_A_REFERENCE.get(comparison.against, Seen.WRONG_AGAINST)
    summary = said(detail=one_line(comparison.detail), reference=comparison.against)
    return Failure(signature, summary, site=comparison.site, ends_the_run=ends_the_run)


def _accepted_though_invalid(observation: Observation) -> list[Failure]:
    """TVM took an invalid input. That is a bug only if the script shows the reference refuse it."""
    flaw = observation.flaw
    if not flaw or flaw.what in ("buffer", "chance") or not observation.steps:
        return []
    if observation.ending != "exit" or any(raised.in_tvm for raised in observation.raised):
        return []
    refused = next((raised.message for raised in observation.raised if raised.in_reference), None)
    signature = Signature(
        kind=Kind.WRONG_RESULT, type=Wrong.ACCEPTED, message=normalize(refused or "")
    )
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
    exited &= observation.exit_about_tvm
    if exited and (about_a_result or as_reported(observation, expectation)):
        found.append(("exit", Seen.CHECK_EXITS(), observation.flaw))
    compared = any(map(is_wrong, observation.comparisons))
    checks = []
    for message, summary, flaw in found:
        signature = Signature(kind=Kind.WRONG_RESULT, type=Wrong.ASSERTION, message=message)
        # With no values compared, the check can only be that TVM should have refused the input.
        undefined = flaw and (compared or flaw.what in ("buffer", "chance"))
        checks.append(
            invalid(signature, flaw) if flaw and undefined else Failure(signature, summary)
        )
    return checks
