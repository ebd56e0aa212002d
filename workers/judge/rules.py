"""The rules that give one run its outcome: reproduced, passed or inconclusive.

What the run shows is collected first, whatever the report calls it. The first rule of `RULES` that
applies then decides. In doubt, a run is inconclusive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from repro_templates.probes.frames import COMPILED_CODE
from workers.judge import failures, results
from workers.judge.claims import best_match
from workers.judge.failures import Failure
from workers.judge.messages import alike
from workers.judge.printed import as_reported, output_finding
from workers.judge.sameness import is_another_crash, is_same
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule, Wrong
from workers.model.observation import Observation
from workers.reasons.judge import RunFact, Seen

_LIMITS = {
    "memory": Seen.MEMORY_LIMIT,
    "output": Seen.OUTPUT_LIMIT,
    "disk": Seen.DISK_LIMIT,
    "processes": Seen.PROCESS_LIMIT,
    None: Seen.BROKE_RUNNER,
}
_THE_SCRIPTS_OWN = (Obstacle.SCRIPT, Obstacle.FILE, Obstacle.PACKAGE, Obstacle.API)
_MOST_SHOWN = 8


@dataclass(frozen=True)
class Facts:
    """What the rules ask about one run."""

    seen: Observation
    expected: Expectation

    @cached_property
    def failures(self) -> list[Failure]:
        """Every failure in the run, the weightiest first."""
        errors = failures.errors(self.seen)
        fatal = [failure for failure in errors if not failure.caught and failure.in_tvm]
        found = [*fatal, *results.wrong_results(self.seen, self.expected)]
        found += [failure for failure in errors if failure not in fatal]
        output_counts = self.expected.signatures or not results.checked(self.seen)
        if output_counts and not self.seen.flaw and as_reported(self.seen, self.expected):
            found.append(output_finding(self.seen, self.expected))
        return found

    @cached_property
    def others(self) -> list[Failure]:
        """The failures that keep a run without the expected one from passing."""
        return [failure for failure in self.failures if not _is_harmless(failure, self.expected)]

    @cached_property
    def held(self) -> Judgement | None:
        """What the run's checks prove if none of them failed."""
        return results.holding(self.seen, self.expected)


def judge(observation: Observation, expectation: Expectation) -> Judgement:
    facts = Facts(observation, expectation)
    return next(judgement for rule in RULES if (judgement := rule(facts)))


def _stopped_at_a_limit(run: Facts) -> Judgement | None:
    if run.seen.ending != "limit" or failures.of_ending(run.seen):
        return None
    return Judgement.inconclusive(Rule.LIMIT, _LIMITS[run.seen.limit](), Obstacle.LIMIT)


def _shows_the_failure(run: Facts) -> Judgement | None:
    candidates = [f for f in run.failures if not is_another_crash(f, run.seen, run.expected)]
    if not (chosen := best_match(candidates, run.expected)):
        return None
    failure, match = chosen
    return Judgement.reproduced(Rule.FAILS, failure.summary, failure.signature).but(match=match)


def _refuses_on_purpose(run: Facts) -> Judgement | None:
    if not run.others or not any(is_same(run.others[0], r) for r in run.expected.refusals):
        return None
    return Judgement.passed(Rule.REFUSED, Seen.REFUSES(error=run.others[0].refusal))


def _gets_past_the_failing_step(run: Facts) -> Judgement | None:
    """A name or a file that is missing only after the step that failed does not matter."""
    step = run.expected.failing_step
    if not run.others or step is None or run.seen.steps <= step:
        return None
    if run.others[0].obstacle not in _THE_SCRIPTS_OWN or any(f.in_tvm for f in run.others):
        return None
    checked = run.held and run.held.outcome == Outcome.PASSED
    if run.expected.kind == Kind.WRONG_RESULT and not checked:
        return None
    return Judgement.passed(Rule.GOT_PAST, Seen.GETS_PAST(error=run.others[0].summary))


def _compiles_what_crashed(run: Facts) -> Judgement | None:
    """The compiler crashed on the script's first module, and now does so only on a later one."""
    known, seen = run.expected.signatures, run.seen
    if not run.others or not is_another_crash(run.others[0], seen, run.expected):
        return None
    if not (seen.compiled and all(signature.compile_time for signature in known)):
        return None
    if any(frame.function == COMPILED_CODE for frame in seen.stack):
        return None
    return Judgement.passed(Rule.GOT_PAST, Seen.GETS_PAST(error=run.others[0].summary))


def _fails_in_another_way(run: Facts) -> Judgement | None:
    if not run.others:
        return None
    other = run.others[0]
    gave_up = any(raised.deliberate and not raised.caught for raised in run.seen.raised)
    if other.caught and other.obstacle == Obstacle.SCRIPT and gave_up:
        return None  # the script's last words say more than the error that it caught
    obstacle = other.obstacle or Obstacle.OTHER_FAILURE
    judgement = Judgement.inconclusive(other.rule, other.summary, obstacle)
    return judgement.but(signature=other.signature, flaw=other.flaw)


def _stops_for_want_of_a_device(run: Facts) -> Judgement | None:
    """A failure of the compiler's is gone once the program compiles. Others need the device."""
    seen, known = run.seen, run.expected.signatures
    if not seen.missing_device or run.others:
        return None
    compiles = seen.compiled and not seen.unchecked_kernel
    if compiles and known and all(signature.compile_time for signature in known):
        return Judgement.passed(Rule.COMPILES, Seen.COMPILES())
    said = Seen.COMPILES_NEEDS_DEVICE if seen.compiled else Seen.NEEDS_DEVICE
    summary = said(device=failures.one_line(seen.missing_device))
    return Judgement.inconclusive(Rule.NEEDS_DEVICE, summary, Obstacle.HARDWARE)


def _its_check_holds(run: Facts) -> Judgement | None:
    # A check that fails only by rounding may have ended the script.
    rounding = run.held and run.held.rule == Rule.ROUNDING
    differs = rounding or (not run.seen.status and any(map(results.is_wrong, run.seen.comparisons)))
    if differs and run.expected.kind in (Kind.EXCEPTION, Kind.CRASH, Kind.HANG):
        return Judgement.passed(Rule.RUNS_TO_ITS_END, Seen.NO_SUCH_FAILURE())
    return run.held if rounding or not run.seen.status else None


def _ends_badly(run: Facts) -> Judgement | None:
    if ended := next((raised for raised in run.seen.raised if not raised.caught), None):
        said = f"{ended.type}: {ended.message}".removeprefix("SystemExit: ").removesuffix(": ")
        own = ended.deliberate or not ended.about_tvm
        summary = Seen.ERROR(error=failures.one_line(said))
        obstacle = Obstacle.SCRIPT if own else Obstacle.OTHER_FAILURE
        return Judgement.inconclusive(Rule.SCRIPT_STOPS, summary, obstacle)
    if run.seen.status:
        summary = Seen.EXITS(status=run.seen.status)
        return Judgement.inconclusive(Rule.SCRIPT_STOPS, summary, Obstacle.SCRIPT)
    return None


def _never_uses_tvm(run: Facts) -> Judgement | None:
    if run.seen.used_tvm:
        return None
    return Judgement.inconclusive(Rule.NO_TVM, Seen.NO_TVM(), Obstacle.SCRIPT)


def _leaves_a_kernel_uncompiled(run: Facts) -> Judgement | None:
    if not run.seen.unchecked_kernel or run.expected.signatures:
        return None
    return Judgement.inconclusive(Rule.NEEDS_DEVICE, Seen.KERNEL_UNCHECKED(), Obstacle.HARDWARE)


def _checks_nothing(run: Facts) -> Judgement | None:
    """Running to the end refutes an error or a crash, but not a claim about a result."""
    kind = run.expected.kind
    about_a_result = kind is None and run.expected.symptom.from_report
    if kind not in (Kind.WRONG_RESULT, Kind.SLOW) and not about_a_result:
        return None
    said = Seen.NOT_THE_SAME_CHECK if run.expected.signatures else Seen.NO_CHECK
    return Judgement.inconclusive(Rule.NO_CHECK, said(), Obstacle.NO_CHECK)


def _runs_to_its_end(run: Facts) -> Judgement:
    return Judgement.passed(Rule.RUNS_TO_ITS_END, Seen.RUNS_TO_ITS_END())


RULES: tuple[Callable[[Facts], Judgement | None], ...] = (
    _stopped_at_a_limit,  # inconclusive
    _shows_the_failure,  # reproduced
    _refuses_on_purpose,  # passed
    _gets_past_the_failing_step,  # passed
    _compiles_what_crashed,  # passed
    _fails_in_another_way,  # inconclusive
    _stops_for_want_of_a_device,  # passed or inconclusive
    _its_check_holds,  # passed
    _ends_badly,  # inconclusive
    _never_uses_tvm,  # inconclusive
    _leaves_a_kernel_uncompiled,  # inconclusive
    _checks_nothing,  # inconclusive
    _runs_to_its_end,  # passed
)


def _is_harmless(failure: Failure, expectation: Expectation) -> bool:
    seen, known = failure.signature, bool(expectation.signatures)
    if seen.kind != Kind.WRONG_RESULT:
        return failure.caught and any(alike(h.message, seen.message) for h in expectation.harmless)
    # What only we look for does not keep the error that was reported from being gone.
    ours = seen.place == results.REFERENCE and expectation.kind not in (Kind.WRONG_RESULT, None)
    return seen.type == Wrong.OUTPUT or (known and (ours or seen.type == Wrong.DTYPE))


def what_it_shows(seen: Observation) -> tuple[str, ...]:
    """The facts that the rules go by, for `run --explain`."""
    shown: list[str] = [RunFact.ENDING(ending=seen.ending, status=seen.status, steps=seen.steps)]
    for failure in failures.errors(seen)[:_MOST_SHOWN]:
        where = RunFact.IN_TVM if failure.in_tvm else RunFact.OUTSIDE_TVM
        shown.append((RunFact.CAUGHT if failure.caught else where)(error=failure.summary))
    checks = dict.fromkeys((each.against, each.result) for each in seen.comparisons)
    shown += [RunFact.COMPARED(against=against, result=result) for against, result in checks]
    if any(raised.assertion for raised in seen.raised):
        shown.append(RunFact.ASSERTION_FAILS())
    return tuple(shown[: 2 * _MOST_SHOWN])
