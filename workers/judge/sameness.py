"""Whether two failures of one program, perhaps on different releases, are the same bug."""

from workers.judge import messages
from workers.judge.failures import OUT_OF_MEMORY, Failure
from workers.model.case import Kind
from workers.model.judgement import Expectation, Obstacle, Signature, Wrong
from workers.model.observation import Observation, ResultCheck

_MEMORY_FAULTS = {"SIGSEGV", "SIGBUS", "SIGABRT"}


def same_signal(first: str, second: str) -> bool:
    return first == second or {first, second} <= _MEMORY_FAULTS


def same_place(first: Signature, second: Signature) -> bool:
    """Folders move between releases, so only the file's name and the function count."""
    return first.place.rpartition("/")[2] == second.place.rpartition("/")[2] != ""


def is_same(failure: Failure, known: Signature) -> bool:
    """Whether this is a failure that an earlier run showed, perhaps on another release."""
    seen = failure.signature
    # Work without end stops at whichever limit it meets first.
    if all(each.kind == Kind.HANG or each.type == OUT_OF_MEMORY for each in (seen, known)):
        return failure.in_tvm and not failure.obstacle
    if seen.kind != known.kind or not failure.in_tvm:
        return False
    if failure.obstacle == Obstacle.INVALID and not known.invalid_input:
        return False
    if seen.kind == Kind.CRASH:
        return same_signal(seen.type, known.type) and failure.obstacle in (None, Obstacle.INVALID)
    if seen.kind == Kind.WRONG_RESULT:
        # The rest of an assertion's message is often the values that differed.
        starts = [
            each.message.split()[:3] for each in (seen, known) if each.type == Wrong.ASSERTION
        ]
        return seen.type == known.type and starts[:1] == starts[1:]
    if not known.message and not seen.message:
        return (seen.type, seen.place) == (known.type, known.place)
    if messages.alike(known.message, seen.message):
        return True
    return _reworded(seen, known)


def _reworded(seen: Signature, known: Signature) -> bool:
    """A release may reword an error. The more of its place is the same, the fewer words must be."""
    if not messages.same_subject(known.message, seen.message):
        return False
    phrase = messages.shared_phrase(known.message, seen.message)
    share = messages.overlap(known.message, seen.message)
    if not same_place(seen, known):
        return phrase >= 5 and share >= 0.5
    starts = [messages.words(text)[:2] for text in (seen.message, known.message)]
    return starts[0] == starts[1] or share >= 0.5 or phrase >= 4


def is_reworded(known: Signature, before: Observation, seen: Signature, after: Observation) -> bool:
    """An error from the same function of TVM's, in the same step of the script, in any words."""
    steps = [{raised.steps for raised in run.raised if raised.in_tvm} for run in (before, after)]
    same = seen.kind == known.kind == Kind.EXCEPTION and same_place(seen, known)
    return (
        same
        and steps[0] == steps[1] != {None}
        and messages.same_subject(known.message, seen.message)
    )


def trips_another_check(known: Failure, seen: Failure) -> bool:
    """True for two internal errors in one step about one variable. A pass may have moved up."""
    errors = (known, seen)
    if any(each.signature.kind != Kind.EXCEPTION or each.is_deliberate for each in errors):
        return False
    shared = set.intersection(*(messages.names_in(each.signature.message) for each in errors))
    return known.step is not None and known.step == seen.step and any("_" in n for n in shared)


def is_another_crash(failure: Failure, run: Observation, expected: Expectation) -> bool:
    """True if the known program crashes in another step, and at another place, than it did."""
    seen, step = failure.signature, expected.failing_step
    if seen.kind != Kind.CRASH or expected.kind != Kind.CRASH or seen.type == OUT_OF_MEMORY:
        return False
    if step is None or run.script not in expected.scripts or run.steps == step:
        return False
    # Compiled code that damages memory may bring the process down at any later time.
    if run.executed and not all(known.compile_time for known in expected.signatures):
        return False
    native = seen.place.startswith(("src/", "include/"))
    return not (native and any(same_place(seen, known) for known in expected.signatures))


def mismatches(observation: Observation) -> list[ResultCheck]:
    """The comparisons that found a difference which rounding does not explain."""
    return [c for c in observation.comparisons if c.result not in ("equal", "rounding")]


def fail_in_the_same_detail(one: Observation, other: Observation) -> bool:
    """All wrong results share a signature, as do all hangs. Their values and places differ."""

    def details(seen: Observation) -> set[str]:
        return {c.detail for c in mismatches(seen)} | {frame.function for frame in seen.stack[-1:]}

    return details(one) == details(other)
