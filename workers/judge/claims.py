"""Chooses among a run's findings, by earlier runs or else by the report's hard tokens."""

import math

from workers.judge import messages
from workers.judge.failures import OUT_OF_MEMORY, Failure
from workers.judge.sameness import is_same, same_signal
from workers.model.case import Kind, Symptom
from workers.model.judgement import Expectation, Match, Obstacle, Wrong

_GENERAL = {"TVMError", "InternalError", "RuntimeError", "DiagnosticError"}
_MEMORY = ("bad_alloc", "MemoryError", "out of memory", "SIGKILL")
# Our worker's lack of a device or a package would show on every version alike.
_NEVER_TVMS_FAULT = (Obstacle.HARDWARE, Obstacle.PACKAGE, Obstacle.INVALID)


def best_match(found: list[Failure], expectation: Expectation) -> tuple[Failure, Match] | None:
    for failure in found:
        if any(is_same(failure, known) for known in expectation.signatures):
            return failure, Match.QUOTED
    matches = [(f, m) for f in found if (m := match(f, expectation.symptom))]
    if expectation.signatures:  # runs have shown the failure, so only its very words admit another
        matches = [(f, m) for f, m in matches if m == Match.QUOTED and not f.is_wrong_result]
    return min(matches, key=lambda pair: list(Match).index(pair[1]), default=None)


def match(failure: Failure, symptom: Symptom) -> Match | None:
    """None where the report's tokens point to something else."""
    if not failure.in_tvm or failure.obstacle in _NEVER_TVMS_FAULT:
        return None
    seen, kind = failure.signature, symptom.kind
    if kind == Kind.CRASH and _is_a_diagnostic(failure):
        return None  # the log may hold it, but what the report is about came after it
    if _is_quoted(failure, symptom):
        return Match.QUOTED
    if failure.obstacle:
        return None
    if seen.kind == Kind.EXCEPTION:
        return _of_error(failure, symptom)
    if seen.type == OUT_OF_MEMORY:
        named = " ".join([*symptom.messages, symptom.error_type or "", symptom.signal or ""])
        if any(word in named for word in _MEMORY):
            return Match.QUOTED
        return Match.OPEN if kind is None and seen.compile_time else None
    if seen.kind == Kind.CRASH and kind == Kind.CRASH:
        return Match.QUOTED if same_signal(symptom.signal or seen.type, seen.type) else None
    if seen.kind == kind:
        return Match.RELATED
    # A class or a signal named in passing does not outweigh a result that is plainly wrong.
    passing = failure.is_wrong_result and seen.type != Wrong.OUTPUT and not symptom.messages
    return Match.OPEN if kind is None or (passing and symptom.from_report) else None


def _is_a_diagnostic(failure: Failure) -> bool:
    return failure.is_deliberate or (failure.in_parser and failure.signature.kind == Kind.EXCEPTION)


def _is_quoted(failure: Failure, symptom: Symptom) -> bool:
    seen = failure.signature.message
    quotes = map(messages.normalize, (*symptom.messages, *symptom.phrases))
    if seen and any(messages.alike(quote, seen) for quote in quotes):
        return True
    # A script that catches an error may print only its first words, among its own.
    lines = symptom.output.splitlines()[:50] if failure.caught else []
    return any(messages.shared_phrase(messages.normalize(line), seen) >= 4 for line in lines)


def _of_error(failure: Failure, symptom: Symptom) -> Match | None:
    seen = failure.signature
    same_function = any(function in failure.functions for function in symptom.functions)
    if symptom.kind == Kind.CRASH:  # a check may since have been put where the crash was
        named = any(function.lower() in symptom.names for function in failure.functions[-1:])
        return Match.RELATED if same_function or named else None
    if symptom.kind not in (Kind.EXCEPTION, None):
        return None
    classes = {symptom.error_type, seen.type}
    same_class = len(classes) == 1 or classes <= _GENERAL
    if not symptom.messages:
        return Match.RELATED if same_class or same_function else Match.OPEN
    if symptom.recalled and len(classes) == 1:
        return Match.RELATED
    needed = 0.3 if same_function else 0.5 if len(classes) == 1 else math.inf
    related = any(
        messages.shared_words(quote, seen.message) >= needed
        and messages.same_subject(quote, seen.message)
        for quote in map(messages.normalize, symptom.messages)
    )
    return Match.RELATED if related else None
