"""Reproduced, passed or inconclusive. When in doubt, inconclusive."""

from workers.judge import failures
from workers.judge.failures import Failure
from workers.judge.messages import alike
from workers.judge.results import judge_result
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome
from workers.model.observation import Observation

_LIMITS = {
    "memory": "stopped at the sandbox's memory limit",
    "output": "stopped for printing more than the output limit",
    "disk": "stopped at the sandbox's disk limit",
    "processes": "stopped at the sandbox's process limit",
    None: "the program broke its sandbox's runner",
}


def judge(observation: Observation, expectation: Expectation) -> Judgement:
    if observation.ending == "limit":
        return _inconclusive(_LIMITS[observation.limit], Obstacle.LIMIT)
    shown = errors(observation)
    for failure in shown:
        if _is_expected(failure, expectation):
            signature = failure.signature
            return Judgement(
                outcome=Outcome.REPRODUCED, summary=failure.summary, signature=signature
            )

    kind = expectation.kind
    about_results = kind == Kind.WRONG_RESULT or (kind is None and expectation.vague)
    result = judge_result(observation, expectation) if about_results or expectation.vague else None
    if result and result.outcome == Outcome.REPRODUCED:
        return result if about_results else _inconclusive(result.summary, Obstacle.OTHER_FAILURE)
    if other := next((f for f in shown if not _is_harmless(f, expectation)), None):
        explained = any(r.deliberate and not r.caught for r in observation.raised)
        if other.caught and other.obstacle == Obstacle.SCRIPT and explained:
            return _ran_to_its_end(observation, expectation)
        obstacle = other.obstacle or Obstacle.OTHER_FAILURE
        return _inconclusive(other.summary, obstacle).but(signature=other.signature)
    if observation.missing_device:
        return _without_device(observation, expectation)
    if (
        result
        and about_results
        and not (result.outcome == Outcome.PASSED and _gave_up(observation))
    ):
        return result
    return _ran_to_its_end(observation, expectation)


def errors(observation: Observation) -> list[Failure]:
    """Errors, crashes and hangs: what ended the run first, then what the program caught."""
    raised = [r for r in observation.raised if not (r.assertion or r.deliberate)]
    found = [failures.of_error(r, observation) for r in sorted(raised, key=lambda r: r.caught)]
    ending = failures.of_ending(observation)
    return [ending, *found] if ending else found


def _is_expected(failure: Failure, expectation: Expectation) -> bool:
    if any(failures.is_same(failure, known) for known in expectation.signatures):
        return True
    # Once runs have shown the failure, a claim as loose as "it crashes" admits no other.
    loose = expectation.signatures and not expectation.symptom.messages
    return not loose and failures.is_claimed(failure, expectation.symptom)


def _is_harmless(failure: Failure, expectation: Expectation) -> bool:
    message = failure.signature.message
    return failure.caught and any(alike(known.message, message) for known in expectation.harmless)


def _without_device(observation: Observation, expectation: Expectation) -> Judgement:
    known = expectation.signatures
    if observation.compiled and known and all(signature.compile_time for signature in known):
        return Judgement(outcome=Outcome.PASSED, summary="compiles")
    done = "compiles; running it" if observation.compiled else "it"
    summary = f"{done} needs a device that this worker lacks ({observation.missing_device})"
    return _inconclusive(failures.one_line(summary), Obstacle.HARDWARE)


def _gave_up(observation: Observation) -> bool:
    """Whatever it had checked by then, it stopped early; a check that failed by rounding aside."""
    rounding = any(comparison.result == "rounding" for comparison in observation.comparisons)
    return bool(observation.status) and not rounding


def _ran_to_its_end(observation: Observation, expectation: Expectation) -> Judgement:
    if ended := next((r for r in observation.raised if not r.caught), None):
        said = f"{ended.type}: {ended.message}".removeprefix("SystemExit: ").removesuffix(": ")
        obstacle = (
            Obstacle.SCRIPT if ended.deliberate or not ended.about_tvm else Obstacle.OTHER_FAILURE
        )
        return _inconclusive(failures.one_line(said), obstacle)
    if observation.status:
        return _inconclusive(f"exits with status {observation.status}", Obstacle.SCRIPT)
    if not observation.used_tvm:
        return _inconclusive("the script ends without calling TVM", Obstacle.SCRIPT)
    kind = expectation.kind
    if kind == Kind.WRONG_RESULT or (kind is None and expectation.symptom.from_report):
        summary = "runs to its end, but compares the result with nothing"
        return _inconclusive(summary, Obstacle.NO_CHECK)
    if kind == Kind.SLOW:
        return _inconclusive("one run says nothing about speed", Obstacle.NO_CHECK)
    return Judgement(outcome=Outcome.PASSED, summary="runs to its end")


def _inconclusive(summary: str, obstacle: Obstacle) -> Judgement:
    return Judgement(outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=obstacle)
