"""Chooses the sentences that go with a verdict: why, what is missing, and what to keep in mind."""

import re
from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from repro_templates.runner.wire import ASIDE, GUESS
from workers.judge.claims import match
from workers.judge.failures import errors, is_unimplemented, one_line
from workers.judge.grid.cells import Cell, deciding, failing
from workers.judge.results import is_reference, is_wrong
from workers.judge.rules import Facts
from workers.model.case import Kind, Program
from workers.model.findings import Verdict
from workers.model.judgement import Expectation, Match, Obstacle, Rule, Wrong
from workers.reasons import quoted, series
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
    "model": Why.INVALID_MODEL,
    "values": Why.INVALID_VALUES,
    "buffer": Why.LEAVES_BUFFER,
    "chance": Why.UNSPECIFIED,
}


def reasons(verdict: Verdict, cells: Sequence[Cell]) -> list[str]:
    """Why the verdict is what it is, where the grid does not say enough."""
    if verdict.reproduced:
        return _of_reproduced(verdict, cells)
    if verdict == Verdict.NEEDS_HARDWARE:
        return []
    cell = deciding(cells)
    case, judgement, version = cell.evidence.case, cell.judgement, cell.version
    if cell.passes:
        if verdict == Verdict.NEEDS_INFO and cell.program.origin != "report":
            return [_guess_passes(cell, cells)]
        rounding = judgement.rule == Rule.ROUNDING
        return [Why.ROUNDING(version=version, seen=judgement.summary)] if rounding else []
    if flaw := judgement.flaw:
        return [_INVALID[flaw.what](detail=quoted(one_line(flaw.detail)))]
    if case.missing and judgement.obstacle in (Obstacle.FILE, Obstacle.PACKAGE):
        return []  # reading the report has already said so
    if judgement.rule == Rule.TIMED:
        return [Why.NO_BASELINE()]
    seen = quoted(judgement.summary)
    raises = judgement.obstacle == Obstacle.OTHER_FAILURE and judgement.signature
    if case.symptom.kind == Kind.CRASH and raises and raises.kind == Kind.EXCEPTION:
        return [Why.RAISES_INSTEAD(version=version, seen=seen)]
    return [_ADVICE.get(judgement.obstacle or Obstacle.SCRIPT, Why.SCRIPT)(seen=seen)]


def _guess_passes(cell: Cell, cells: Sequence[Cell]) -> str:
    """A template that builds its own model names it, and may try it with both importers."""
    if not (guess := cell.seen.files.get(GUESS)):
        return Why.OUR_GUESS_PASSES(what=cell.program.description, version=cell.version)
    alike = [each for each in cells if each.passes and each.seen.files.get(GUESS) == guess]
    importers = dict.fromkeys(each.seen.frontend for each in alike if each.seen.frontend)
    return Why.OUR_MODEL_PASSES(
        model=quoted(guess[:200].decode(errors="replace")),
        importers=series((name.title() for name in importers), "and"),
        versions=series((each.version for each in alike), "and"),
    )


def notes(verdict: Verdict, cells: Sequence[Cell]) -> list[str]:
    """What to keep in mind beside the verdict."""
    found: list[str] = []
    if verdict.reproduced:
        found += _differences(failing(cells)[-1]) + _wrong_though_it_passes(cells)
        found += _stops_though_it_passes(cells[-1])
    elif any(cell.failures and cell.judgement.rule == Rule.UNCLAIMED for cell in cells):
        found.append(Note.MAYBE_NOT_YOURS())
    found += [cell.release.label for cell in cells if cell.release.label]
    return found + _version_notes(cells[-1])


def also_tried(cells: Sequence[Cell]) -> str:
    """The note on a program that was tried beside the one that the verdict is about."""
    cell = deciding(cells)
    note = Note.ALSO_PASSES if cell.passes else Note.ALSO_TRIED
    seen = quoted(cell.judgement.summary)
    return note(what=cell.program.description, version=cell.version, seen=seen)


def asides(cells: Sequence[Cell]) -> list[str]:
    """What a template met on its way that the report does not speak of."""
    left = cells[-1].seen.files if cells[0].program.origin == "template" else {}
    what = left.get(ASIDE, b"")[:300].decode(errors="replace")
    return [Note.ASIDE(version=cells[-1].version, what=quoted(what))] if what else []


def _of_reproduced(verdict: Verdict, cells: Sequence[Cell]) -> list[str]:
    failed, newest = failing(cells)[-1], cells[-1]
    found: list[str] = []
    if is_unimplemented(failed.signature):
        found.append(Why.NOT_IMPLEMENTED(version=failed.version))
    if refusing := next((cell for cell in cells if cell.judgement.refused), None):
        error = next(failure.refusal for failure in errors(refusing.seen) if failure.refusal)
        found.append(Why.REFUSED(version=refusing.version, error=quoted(error)))
    if verdict != Verdict.OBSOLETE:
        return found
    if uses_relay(failed.program):
        return [*found, Why.NEEDS_RELAY(version=RELAY_REMOVED)]
    why = Why.CANNOT_TELL_PORTED if newest.shown.program != newest.program else Why.CANNOT_TELL
    return [*found, why(version=newest.version, seen=quoted(newest.judgement.summary))]


def uses_relay(program: Program) -> bool:
    """A template holds the code for both frontends, and a script may only import Relay."""
    if program.origin == "template":
        return any(re.match(r"(--frontend=)?relay($|\.[A-Z])", word) for word in program.argv)
    return bool(re.search(r"(?m)^[^#\n]*\b(relay\.\w|tvm\.relay\b)", program.source))


def _differences(cell: Cell) -> list[str]:
    """How the failure in this cell, the newest that has it, differs from the report."""
    symptom, signature, seen = cell.evidence.case.symptom, cell.signature, cell.seen
    if signature.kind == Kind.SLOW or not symptom.from_report:
        return []
    if signature.type == Wrong.OUTPUT:
        return [Note.ONLY_OUTPUT()]
    if seen.flaw and seen.flaw.what in ("model", "values"):
        return [Note.INVALID_TOO(detail=quoted(seen.flaw.detail[:200]))]
    shown = Facts(seen, Expectation(symptom=symptom)).failures
    failure = next((each for each in shown if each.signature == signature), None)
    fit = failure and match(failure, symptom)
    no_crash = symptom.kind == Kind.CRASH and signature.kind == Kind.EXCEPTION
    if not failure or (fit == Match.QUOTED and not no_crash):
        return []
    reported = symptom.signal or next(iter(symptom.messages), None) or symptom.error_type
    if not reported:
        return [Note.UNQUOTED()] if signature.kind == Kind.EXCEPTION else []
    same_kind = signature.kind == symptom.kind and (failure.is_wrong_result or not symptom.messages)
    only_its_class = failure.summary.startswith(reported) and reported == symptom.error_type
    if only_its_class or (fit == Match.RELATED and same_kind):
        return []
    facts = {
        "reported": quoted(reported[:150]),
        "version": cell.version,
        "seen": quoted(failure.summary),
    }
    if function := next((f for f in symptom.functions if f in failure.functions), None):
        return [Note.SAME_FUNCTION(function=quoted(function), **facts)]
    return [Note.DIFFERS(**facts)]


def _wrong_though_it_passes(cells: Sequence[Cell]) -> list[str]:
    """A release may be rid of the reported error, and yet give a wrong result."""
    for cell in reversed([cell for cell in cells if cell.passes]):
        for each in cell.seen.comparisons:
            if is_reference(each) and is_wrong(each) and not (each.flaw or each.disputed_by):
                facts = {"reference": quoted(each.against), "detail": quoted(one_line(each.detail))}
                return [Note.PASSES_BUT_WRONG(version=cell.version, **facts)]
    return []


def _stops_though_it_passes(newest: Cell) -> list[str]:
    if newest.judgement.rule != Rule.GOT_PAST:
        return []
    seen = Facts(newest.seen, newest.expectation).others[0].summary
    return [Note.STOPS_LATER(version=newest.version, seen=quoted(seen))]


def _version_notes(newest: Cell) -> list[str]:
    """Says so if the reporter's own version was not among those tested."""
    if not (stated := newest.evidence.case.reported_version) or newest.evidence.own:
        return []
    try:
        newer = Version(stated).release[:2] > Version(newest.version).release[:2]
    except InvalidVersion:
        return [Note.FROM_SOURCE()]
    return [(Note.NEWER if newer else Note.NOT_TESTED)(stated=quoted(stated))]
