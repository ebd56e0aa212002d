"""Decides which of the failures on the releases is the reporter's, and what it looks like.

The first choice is a failure that the report quotes. The second is one that is likely theirs all
the same. The third is another failure than was reported, for which TVM is plainly to blame.
"""

from packaging.version import InvalidVersion, Version

from workers.judge.failures import Failure, errors, is_unimplemented
from workers.judge.grid.cells import Cell, failing, with_the_api
from workers.judge.refusals import REFUSABLE, refusal, refuses
from workers.judge.results import REFERENCE, is_wrong
from workers.judge.sameness import is_reworded, trips_another_check
from workers.judge.strict import in_parser
from workers.model.case import Kind
from workers.model.judgement import Expectation, Match, Obstacle, Rule, Signature, Wrong


def identify(claim: Expectation, cells: list[Cell]) -> Expectation:
    """The claim with the signatures of the reporter's failure, if any cell shows that."""
    candidates = [cell for cell in failing(cells) if not _is_output_of_another_release(cell)]
    theirs = (
        [cell for cell in candidates if cell.judgement.match in (Match.QUOTED, None)]
        or _likeliest(candidates, cells)
        or [cell for cell in cells if _is_plainly_tvms(cell, cells)]
    )
    if not theirs:
        return claim
    # A result with the wrong dtype is the least likely to be what a report is about.
    anchor = max(
        reversed(theirs),
        key=lambda c: (c.signature.type != Wrong.DTYPE, _is_own(c), _is_in_a_named_function(c)),
    )
    first, seen = anchor.signature, anchor.seen
    # A run that matched a quote vouches for itself, and so does a failed check of the same result.
    alike = [c for c in theirs if c.judgement.match == Match.QUOTED or _same_result(c, first)]
    alike += [cell for cell in cells if _is_in_other_words(cell, anchor, cells)]
    if first.kind == Kind.CRASH:  # every crash matches a signal, so that vouches for none
        alike = [cell for cell in alike if cell.seen.steps == seen.steps or cell.seen.executed]
        theirs = alike or [anchor]
    signatures = tuple(dict.fromkeys([first, *(cell.signature for cell in alike)]))
    if first.kind == Kind.WRONG_RESULT:
        step = seen.steps - 1 if seen.steps else None
    elif first.kind == Kind.CRASH and seen.ending == "signal":
        step = seen.steps
    else:
        step = next((raised.steps for raised in seen.raised if not raised.caught), None)
    caught = [failure.signature for failure in errors(seen) if failure.caught]
    return claim.but(
        signatures=signatures,
        harmless=tuple(signature for signature in caught if signature not in signatures),
        refusals=_refusals(anchor, cells[cells.index(theirs[-1]) + 1 :]),
        failing_step=step,
        scripts=tuple(sorted({a.observation.script for c in cells for a in c.attempts} - {""})),
    )


def nearest(cells: list[Cell]) -> list[Cell]:
    """The reporter's release, or else those on either side of it, or else the newest."""
    able = with_the_api(cells)
    if theirs := list(filter(_is_own, able)):
        return theirs
    try:
        stated = Version(cells[0].evidence.case.reported_version or "")
    except InvalidVersion:
        return able[-1:]
    older = [cell for cell in able if Version(cell.version) < stated]
    return [*older[-1:], *able[len(older) :][:1]]


def _is_own(cell: Cell) -> bool:
    return cell.version == cell.evidence.own


def _failure(cell: Cell) -> Failure | None:
    signature = cell.judgement.signature
    return next((each for each in errors(cell.seen) if each.signature == signature), None)


def _is_in_a_named_function(cell: Cell) -> bool:
    failure, symptom = _failure(cell), cell.evidence.case.symptom
    functions = failure.functions if failure and failure.signature.kind == Kind.CRASH else ()
    return any(each in symptom.functions or each.lower() in symptom.names for each in functions)


def _is_in_other_words(cell: Cell, anchor: Cell, cells: list[Cell]) -> bool:
    """True if this release meets the anchor's bug with another message."""
    failure, known = _failure(cell), _failure(anchor)
    if not failure or not known or cell.judgement.obstacle not in (None, Obstacle.OTHER_FAILURE):
        return False
    if is_reworded(known.signature, anchor.seen, failure.signature, cell.seen):
        return True
    first, last = sorted(map(cells.index, (cell, anchor)))
    unbroken = all(each.seen.steps == anchor.seen.steps for each in cells[first:last])
    return unbroken and trips_another_check(known, failure)


def _is_output_of_another_release(cell: Cell) -> bool:
    """True if pasted IR may fail to parse only because another release printed it."""
    if cell.program.origin != "driver" or not in_parser(cell.seen):
        return False
    is_output = any(program.origin == "report" for program in cell.evidence.case.programs)
    return is_output or (cell.judgement.match == Match.OPEN and not _is_own(cell))


def _likeliest(candidates: list[Cell], cells: list[Cell]) -> list[Cell]:
    """Chooses among failures that the report does not quote. Old releases have many of those."""
    near = nearest(cells)
    likely = [cell for cell in candidates if _is_likely(cell, cells, near)]
    # On the reporter's release their script meets one failure, whatever older ones meet first.
    group = [cell for cell in likely if cell in near] or likely
    # If theirs is unknown, a refusal is the fix of what it replaced, and not the bug.
    if not any(map(_is_own, cells)) and all(map(_is_refused, group)):
        replaced = [cell for cell in likely if _refusals(cell, cells[cells.index(cell) + 1 :])]
        group = list(filter(_fails_its_own_check, likely)) or replaced or group
    group = [cell for cell in group if cell.signature.type != Wrong.OUTPUT] or group
    if not group:
        return []
    weightiest_first = (*REFUSABLE, Kind.EXCEPTION)
    first = min((cell.signature for cell in group), key=lambda s: weightiest_first.index(s.kind))
    chosen = [cell for cell in group if cell.signature.kind == first.kind]
    return [cell for cell in likely if cell in chosen or _same_result(cell, first)]


def _is_refused(cell: Cell) -> bool:
    return bool((failure := _failure(cell)) and failure.is_deliberate)


def _fails_its_own_check(cell: Cell) -> bool:
    own = (each for each in cell.seen.comparisons if each.against in ("script", "printed"))
    return cell.signature.kind == Kind.WRONG_RESULT and any(map(is_wrong, own))


def _is_likely(cell: Cell, cells: list[Cell], near: list[Cell]) -> bool:
    signature, related = cell.signature, cell.judgement.match == Match.RELATED
    is_error = signature.kind == Kind.EXCEPTION
    if not cell.evidence.case.symptom.from_report and (cell in near or not cell.shown.ported):
        return True  # a file alone claims whatever it shows
    if cell.program.origin == "report" and not is_error and signature.place != REFERENCE:
        return True  # the script's own check, a crash or a hang
    # An error may come of our porting, and a refusal on another release may be the fix.
    refused_elsewhere = not _is_own(cell) and refuses(cell.seen)
    if not related and ((is_error and cell.shown.ported) or refused_elsewhere):
        return False
    if cell in near or any(map(_is_own, near)):
        return cell in near
    # With no version to go by, a script that computes no result can only be about its error.
    ends = any(each.seen.used_tvm and not each.seen.status for each in cells)
    computes = any(each.seen.executed for each in cells)
    return not is_error or related or (not computes and (ends or not is_unimplemented(signature)))


def _is_plainly_tvms(cell: Cell, cells: list[Cell]) -> bool:
    """True for a crash, hang or wrong result that counts although the report has another."""
    judgement = cell.shown.judgement
    if not judgement.signature or judgement.signature.kind not in REFUSABLE:
        return False
    # By refusing it later, or by siding with the first reference, TVM took the blame.
    later = cells[cells.index(cell) + 1 :]
    if judgement.rule == Rule.INVALID_INPUT:
        return bool(_refusals(cell, later))
    if judgement.rule == Rule.DISPUTED:
        return any(newer.passes for newer in later)
    as_written = cell.program.origin == "report" and _is_own(cell) and not cell.shown.ported
    plain = judgement.signature.type not in (Wrong.OUTPUT, Wrong.DTYPE)
    return judgement.obstacle == Obstacle.OTHER_FAILURE and as_written and plain


def _refusals(failed: Cell, later: list[Cell]) -> tuple[Signature, ...]:
    symptom = failed.evidence.case.symptom
    found = (refusal(failed.signature, failed.seen, cell.seen, symptom) for cell in later)
    return tuple(failure.signature for failure in found if failure)


def _same_result(cell: Cell, known: Signature) -> bool:
    return known.kind == Kind.WRONG_RESULT and cell.signature.type in (Wrong.VALUES, Wrong.SHAPE)
