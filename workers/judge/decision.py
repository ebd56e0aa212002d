"""Reproduced, passed or inconclusive. When in doubt, inconclusive.

A run's findings come first, whatever the report calls them. The claim only chooses among them.
"""

from workers.judge import failures, results
from workers.judge.claims import best_match
from workers.judge.failures import Failure
from workers.judge.messages import alike
from workers.judge.printed import as_reported, output_finding
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule
from workers.model.observation import Observation
from workers.reasons.judge import Seen

_LIMITS = {
    "memory": Seen.MEMORY_LIMIT,
    "output": Seen.OUTPUT_LIMIT,
    "disk": Seen.DISK_LIMIT,
    "processes": Seen.PROCESS_LIMIT,
    None: Seen.BROKE_RUNNER,
}
_THE_SCRIPTS_OWN = (Obstacle.SCRIPT, Obstacle.FILE, Obstacle.PACKAGE, Obstacle.API)


def judge(observation: Observation, expectation: Expectation) -> Judgement:
    if observation.ending == "limit" and not failures.of_ending(observation):
        return _inconclusive(_LIMITS[observation.limit](), Obstacle.LIMIT)
    found = findings(observation, expectation)
    if chosen := best_match(found, expectation):
        failure, match = chosen
        signature, summary = failure.signature, failure.summary
        return Judgement(
            outcome=Outcome.REPRODUCED, summary=summary, signature=signature, match=match
        )
    others = [f for f in found if not _is_harmless(f, expectation)]
    if others:
        return _other_failure(others, observation, expectation)
    if observation.missing_device:
        return _without_device(observation, expectation)
    return _ran_to_its_end(observation, expectation)


def errors(observation: Observation) -> list[Failure]:
    """Errors, crashes and hangs: what ended the run first, then what the program caught."""
    raised = [r for r in observation.raised if not (r.assertion or r.deliberate)]
    # A script may go on to TVM without the reference that it could not load.
    raised = [r for r in raised if not (r.in_reference and r.caught and observation.executed)]
    found = [failures.of_error(r, observation) for r in sorted(raised, key=lambda r: r.caught)]
    ending = failures.of_ending(observation)
    return [ending, *found] if ending else found


def findings(observation: Observation, expectation: Expectation) -> list[Failure]:
    """All that the run shows, the weightiest first."""
    shown, wrong = errors(observation), results.wrong_results(observation, expectation)
    ended = [failure for failure in shown if not failure.caught and failure.in_tvm]
    found = [*ended, *wrong, *(failure for failure in shown if failure not in ended)]
    known = expectation.signatures
    decides = (known or not results.checked(observation)) and not observation.flaw
    if decides and as_reported(observation, expectation):
        found.append(output_finding(observation, expectation))
    return found


def _is_harmless(failure: Failure, expectation: Expectation) -> bool:
    seen = failure.signature
    if seen.kind == Kind.WRONG_RESULT:
        # What only we look for does not keep the error that was reported from being gone.
        lesser = seen.type in ("dtype", "output") and bool(expectation.signatures)
        ours = seen.place == results.REFERENCE and expectation.kind not in (Kind.WRONG_RESULT, None)
        return lesser or (ours and bool(expectation.signatures)) or seen.type == "output"
    known = expectation.harmless
    return failure.caught and any(alike(each.message, seen.message) for each in known)


def _other_failure(
    others: list[Failure], observation: Observation, expectation: Expectation
) -> Judgement:
    other = others[0]
    if any(failures.is_same(other, refusal) for refusal in expectation.refusals):
        return Judgement(
            outcome=Outcome.PASSED, rule=Rule.REFUSED, summary=Seen.REFUSES(error=other.refusal)
        )
    if other.obstacle in _THE_SCRIPTS_OWN and _got_past(others, observation, expectation):
        return Judgement(
            outcome=Outcome.PASSED, rule=Rule.GOT_PAST, summary=Seen.GETS_PAST(error=other.summary)
        )
    explained = any(r.deliberate and not r.caught for r in observation.raised)
    if other.caught and other.obstacle == Obstacle.SCRIPT and explained:
        return _ran_to_its_end(observation, expectation)
    obstacle = other.obstacle or Obstacle.OTHER_FAILURE
    return _inconclusive(other.summary, obstacle).but(signature=other.signature)


def _got_past(others: list[Failure], observation: Observation, expectation: Expectation) -> bool:
    """A name or a file that is missing only after the step that failed does not matter."""
    if expectation.failing_step is None or observation.steps <= expectation.failing_step:
        return False
    if any(failure.in_tvm for failure in others):
        return False
    held = results.holding(observation, expectation)
    return expectation.kind != Kind.WRONG_RESULT or bool(held and held.outcome == Outcome.PASSED)


def _without_device(observation: Observation, expectation: Expectation) -> Judgement:
    known, device = expectation.signatures, failures.one_line(observation.missing_device or "")
    compiles = observation.compiled and not observation.unchecked_kernel
    if compiles and known and all(signature.compile_time for signature in known):
        return Judgement(outcome=Outcome.PASSED, summary=Seen.COMPILES())
    said = Seen.COMPILES_NEEDS_DEVICE if observation.compiled else Seen.NEEDS_DEVICE
    return _inconclusive(said(device=device), Obstacle.HARDWARE)


def _ran_to_its_end(observation: Observation, expectation: Expectation) -> Judgement:
    held = results.holding(observation, expectation)
    # A check that fails only by rounding may end the script.
    finished = not observation.status or (held and Seen.ROUNDING.matches(held.summary))
    if held and finished:
        return held
    if ended := next((r for r in observation.raised if not r.caught), None):
        said = f"{ended.type}: {ended.message}".removeprefix("SystemExit: ").removesuffix(": ")
        own = ended.deliberate or not ended.about_tvm
        summary = Seen.ERROR(error=failures.one_line(said))
        return _inconclusive(summary, Obstacle.SCRIPT if own else Obstacle.OTHER_FAILURE)
    if observation.status:
        return _inconclusive(Seen.EXITS(status=observation.status), Obstacle.SCRIPT)
    if not observation.used_tvm:
        return _inconclusive(Seen.NO_TVM(), Obstacle.SCRIPT)
    if observation.unchecked_kernel and not expectation.signatures:
        return _inconclusive(Seen.KERNEL_UNCHECKED(), Obstacle.HARDWARE)
    kind = expectation.kind
    if kind in (Kind.WRONG_RESULT, Kind.SLOW) or (kind is None and expectation.symptom.from_report):
        said = (Seen.NOT_THE_SAME_CHECK if expectation.signatures else Seen.NO_CHECK)()
        return _inconclusive(said, Obstacle.NO_CHECK)
    return Judgement(outcome=Outcome.PASSED, summary=Seen.RUNS_TO_ITS_END())


def _inconclusive(summary: str, obstacle: Obstacle) -> Judgement:
    return Judgement(outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=obstacle)
