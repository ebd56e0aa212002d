"""Chooses the reasons that go with a verdict: why, what is missing, and what to keep in mind."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from workers.judge.claims import match
from workers.judge.decision import findings
from workers.judge.failures import is_unimplemented
from workers.matrix.cells import Cell
from workers.matrix.verdict import most_telling
from workers.model.case import Case, Kind, Program, Symptom
from workers.model.findings import Run, Verdict
from workers.model.judgement import Expectation, Match, Obstacle, Outcome
from workers.model.observation import Observation
from workers.reasons import Reason, quoted
from workers.reasons.judge import Seen
from workers.reasons.matrix import Note, Why
from workers.tvm_api.renames import RELAY_REMOVED

_ADVICE = {
    Obstacle.API: Why.API,
    Obstacle.PACKAGE: Why.PACKAGE,
    Obstacle.FILE: Why.FILE,
    Obstacle.OTHER_FAILURE: Why.OTHER_FAILURE,
    Obstacle.LIMIT: Why.LIMIT,
    Obstacle.NO_CHECK: Why.NO_CHECK,
}
_INVALID = {
    Seen.INVALID_MODEL: Why.INVALID_MODEL,
    Seen.INVALID_VALUES: Why.INVALID_VALUES,
    Seen.LEAVES_BUFFER: Why.LEAVES_BUFFER,
    Seen.UNSPECIFIED: Why.UNSPECIFIED,
}


def _fact(sentence: str, name: str) -> str:
    return quoted(str(sentence.facts[name]) if isinstance(sentence, Reason) else sentence)


def reasons(
    case: Case, verdict: Verdict, runs: Sequence[Run], program: Program, own: str | None
) -> list[str]:
    if verdict.reproduced:
        return _of_reproduced(verdict, runs, program)
    if verdict == Verdict.NEEDS_HARDWARE:
        return []
    run = most_telling(runs, own)
    version, seen = run.version, quoted(run.summary)
    if run.outcome == Outcome.PASSED:
        if verdict == Verdict.NEEDS_INFO and program.origin != "report":
            return [Why.OUR_GUESS_PASSES(what=program.description, version=version)]
        rounding = Seen.ROUNDING.matches(run.summary)
        return [Why.ROUNDING(version=version, seen=run.summary)] if rounding else []
    if why := next((why for entry, why in _INVALID.items() if entry.matches(run.summary)), None):
        return [why(detail=_fact(run.summary, "detail"))]
    if case.missing and run.obstacle in (Obstacle.FILE, Obstacle.PACKAGE):
        return []  # reading the report has already said so
    if Seen.SLOWER.matches(run.summary) or Seen.FASTEST.matches(run.summary):
        return [Why.NO_BASELINE()]
    raises = run.obstacle == Obstacle.OTHER_FAILURE and run.signature
    if case.symptom.kind == Kind.CRASH and raises and raises.kind == Kind.EXCEPTION:
        return [Why.RAISES_INSTEAD(version=version, seen=seen)]
    return [_ADVICE.get(run.obstacle or Obstacle.SCRIPT, Why.SCRIPT)(seen=seen)]


def _of_reproduced(verdict: Verdict, runs: Sequence[Run], program: Program) -> list[str]:
    failing, newest = [run for run in runs if run.outcome == Outcome.REPRODUCED][-1], runs[-1]
    found: list[str] = []
    if is_unimplemented(failing.signature):
        found.append(Why.NOT_IMPLEMENTED(version=failing.version))
    if refusing := next((run for run in runs if Seen.REFUSES.matches(run.summary)), None):
        found.append(Why.REFUSED(version=refusing.version, error=_fact(refusing.summary, "error")))
    if verdict != Verdict.OBSOLETE:
        return found
    if _uses_relay(program):
        return [*found, Why.NEEDS_RELAY(version=RELAY_REMOVED)]
    why = Why.CANNOT_TELL_PORTED if newest.ported else Why.CANNOT_TELL
    return [*found, why(version=newest.version, seen=quoted(newest.summary))]


def _uses_relay(program: Program) -> bool:
    """A template holds the code for both frontends, and a script may only import Relay."""
    if program.origin == "template":
        return any(re.match(r"(--frontend=)?relay($|\.[A-Z])", word) for word in program.argv)
    return bool(re.search(r"(?m)^[^#\n]*\b(relay\.\w|tvm\.relay\b)", program.source))


def difference_notes(cell: Cell, symptom: Symptom) -> list[str]:
    """How the failure in this cell, the newest that has it, differs from the report."""
    judgement, seen = cell.judgement, cell.telling.observation
    signature, version = judgement.signature, cell.release.version
    if not signature or signature.kind == Kind.SLOW or not symptom.from_report:
        return []
    if signature.type == "output":
        return [Note.ONLY_OUTPUT()]
    if seen.flaw and seen.flaw.what in ("model", "values"):
        return [Note.INVALID_TOO(detail=quoted(seen.flaw.detail[:200]))]
    shown = (f for f in findings(seen, Expectation(symptom=symptom)) if f.signature == signature)
    if not (failure := next(shown, None)) or (fit := match(failure, symptom)) == Match.QUOTED:
        return []
    reported = symptom.signal or next(iter(symptom.messages), None) or symptom.error_type
    if not reported:
        return [Note.UNQUOTED()] if signature.kind == Kind.EXCEPTION else []
    same_kind = signature.kind == symptom.kind and (failure.is_wrong_result or not symptom.messages)
    if fit == Match.RELATED and same_kind:
        return []
    facts = {
        "reported": quoted(reported[:150]),
        "version": version,
        "seen": quoted(failure.summary),
    }
    if function := next((f for f in symptom.functions if f in failure.functions), None):
        return [Note.SAME_FUNCTION(function=quoted(function), **facts)]
    return [Note.DIFFERS(**facts)]


def reference_notes(verdict: Verdict, runs: Sequence[Run], seen: Observation) -> list[str]:
    """A script's expected values can be wrong too. `seen` is of the newest release."""
    wrong = [c for c in seen.comparisons if c.result in ("values", "shape")]
    own = wrong and all(c.against in ("script", "printed") for c in wrong) and not seen.frontend
    is_wrong_result = (signature := runs[-1].signature) and signature.kind == Kind.WRONG_RESULT
    is_unsure = own and verdict == Verdict.PRESENT and is_wrong_result
    return [Note.ONLY_OWN_REFERENCE()] if is_unsure else []


def version_notes(case: Case, runs: Sequence[Run], reporters_version: str | None) -> list[str]:
    stated, newest = case.reported_version, runs[-1].version
    if not stated or reporters_version in [run.version for run in runs]:
        return []
    try:
        newer = Version(stated).release[:2] > Version(newest).release[:2]
    except InvalidVersion:
        return [Note.FROM_SOURCE()]
    return [(Note.NEWER if newer else Note.NOT_TESTED)(stated=quoted(stated))]
