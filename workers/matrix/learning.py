"""Decides which failure on the releases is the reporter's, and what it looks like."""

from packaging.version import InvalidVersion, Version

from workers.judge.decision import errors
from workers.judge.failures import Failure
from workers.judge.messages import same_subject
from workers.judge.results import REFERENCE
from workers.matrix.cells import Cell
from workers.model.case import Kind
from workers.model.judgement import Expectation, Match, Obstacle, Outcome, Signature
from workers.reasons.judge import Seen

_FAILED_CHECKS = ("InternalError", "TVMError")
_REFUSABLE = (Kind.CRASH, Kind.HANG, Kind.WRONG_RESULT)
"""The weightiest first. An error in place of one of these may be its fix."""


def learn(cells: list[Cell], own: str | None, claim: Expectation) -> Expectation:
    """Runs say more exactly than the report what the failure is. The claim itself, if none do."""
    if not (failing := _witnesses(cells, own, claim)):
        return claim
    # A result with the wrong dtype is the least likely to be what a report is about.
    anchor = max(
        reversed(failing),
        key=lambda cell: (_signature(cell).type != "dtype", cell.release.version == own),
    )
    first = _signature(anchor)
    # A run that matched a quote vouches for itself, and so does a failed check of the same result.
    alike = [
        _signature(cell)
        for cell in failing
        if cell.judgement.match == Match.QUOTED
        or (first.kind == _signature(cell).kind == Kind.WRONG_RESULT and _is_of_values(cell))
    ]
    reworded = [s for cell in cells if (s := _reworded(cell, anchor))]
    signatures = tuple(dict.fromkeys([first, *alike, *reworded]))
    caught = [f.signature for f in errors(anchor.telling.observation) if f.caught]
    newer = cells[cells.index(failing[-1]) + 1 :]
    return claim.but(
        signatures=signatures,
        harmless=tuple(signature for signature in caught if signature not in signatures),
        refusals=tuple(f.signature for cell in newer if (f := _refusal(cell, anchor))),
        failing_step=_failing_step(anchor),
    )


def _reworded(cell: Cell, anchor: Cell) -> Signature | None:
    """An error from the same function of TVM's, in the same step of the script, in any words."""
    seen, known = cell.judgement.signature, _signature(anchor)
    if not seen or cell.judgement.obstacle not in (None, Obstacle.OTHER_FAILURE):
        return None
    steps = [{r.steps for r in c.telling.observation.raised if r.in_tvm} for c in (cell, anchor)]
    places = {signature.place.rpartition("/")[2] for signature in (seen, known)}
    same = seen.kind == known.kind == Kind.EXCEPTION and len(places) == 1 and known.place
    same_step = steps[0] == steps[1] != {None}
    return seen if same and same_step and same_subject(known.message, seen.message) else None


def _signature(cell: Cell) -> Signature:
    assert cell.judgement.signature
    return cell.judgement.signature


def _is_of_values(cell: Cell) -> bool:
    return _signature(cell).type in ("values", "shape")


def _witnesses(cells: list[Cell], own: str | None, claim: Expectation) -> list[Cell]:
    failing = [cell for cell in cells if cell.outcome == Outcome.REPRODUCED]
    if quoted := [cell for cell in failing if cell.judgement.match in (Match.QUOTED, None)]:
        return quoted
    theirs = nearest(cells, own)
    trusted = [cell for cell in failing if _is_the_reporters(cell, cells, theirs, claim)]
    # On the reporter's release their script meets one failure, whatever older ones meet first.
    for group in ([cell for cell in trusted if cell in theirs], trusted):
        if weighty := [cell for cell in group if _signature(cell).type != "output"] or group:
            kinds = {_signature(cell).kind for cell in weighty}
            kind = next(kind for kind in (*_REFUSABLE, Kind.EXCEPTION) if kind in kinds)
            chosen = [cell for cell in weighty if _signature(cell).kind == kind]
            same = [cell for cell in trusted if _signature(cell).kind == Kind.WRONG_RESULT == kind]
            return [cell for cell in same if _is_of_values(cell) or cell in chosen] or chosen
    return [cell for cell in cells if _counts_anyway(cell, cells, own)]


def nearest(cells: list[Cell], own: str | None) -> list[Cell]:
    """The reporter's release, or else those on either side of it, or else the newest."""
    able = [cell for cell in cells if cell.judgement.obstacle != Obstacle.API] or cells
    if theirs := [cell for cell in able if cell.release.version == own]:
        return theirs
    try:
        stated = Version(cells[0].lab.case.reported_version or "")
    except InvalidVersion:
        return able[-1:]
    older = [cell for cell in able if Version(cell.release.version) < stated]
    return [*older[-1:], *able[len(older) :][:1]]


def _is_the_reporters(
    cell: Cell, cells: list[Cell], theirs: list[Cell], claim: Expectation
) -> bool:
    """For a failure that the report does not quote. Old releases have many others."""
    signature, related = _signature(cell), cell.judgement.match == Match.RELATED
    if not claim.symptom.from_report and cell in theirs:
        return True
    own_script = cell.program.origin == "report"
    if own_script and signature.kind != Kind.EXCEPTION and signature.place != REFERENCE:
        return True  # the script's own check, a crash or a hang
    # It may come of our porting, or of a change of API that we have no rule for.
    if signature.kind == Kind.EXCEPTION and cell.telling.ported and not related:
        return False
    own = own_release([each.release.version for each in cells], cell.lab.case.reported_version)
    # With no valid model behind it, a deliberate error on another release may be the very fix.
    seen = cell.telling.observation
    stated = any(f.refusal and f.signature.type not in _FAILED_CHECKS for f in errors(seen))
    refuses = stated and not seen.frontend
    if refuses and not related and cell.release.version != own:
        return False
    if cell in theirs:
        return True
    if any(each.release.version == own for each in theirs):
        return False
    # With no version to go by: a script that checks no result can only be about its error.
    checks = any(each.telling.observation.executed for each in cells)
    return signature.kind != Kind.EXCEPTION or related or not checks


def own_release(tested: list[str], stated: str | None) -> str | None:
    """The tested release that the reporter means: `0.27` is 0.27.0.post1 too."""
    try:
        wanted = Version(stated or "")
    except InvalidVersion:
        return None
    exact = [version for version in tested if Version(version) == wanted]
    final = not (wanted.is_prerelease or wanted.is_postrelease)
    same = [v for v in tested if final and Version(Version(v).base_version) == wanted]
    return next(iter(exact or same[::-1]), None)


def _counts_anyway(cell: Cell, cells: list[Cell], own: str | None) -> bool:
    """Another failure than was reported, or one on invalid input, that is TVM's all the same."""
    judgement = cell.telling.judgement
    if not judgement.signature or judgement.signature.kind not in _REFUSABLE:
        return False
    # By refusing it later, or by siding with the first reference, TVM took the blame.
    later = cells[cells.index(cell) + 1 :]
    if judgement.obstacle == Obstacle.INVALID:
        return any(_refusal(newer, cell) for newer in later)
    if Seen.DISPUTED.matches(judgement.summary):
        return any(newer.outcome == Outcome.PASSED for newer in later)
    as_written = cell.release.version == own and not cell.telling.ported
    plain = judgement.signature.type not in ("output", "dtype") and cell.program.origin == "report"
    return judgement.obstacle == Obstacle.OTHER_FAILURE and as_written and plain


def _refusal(cell: Cell, failing: Cell) -> Failure | None:
    """The error by which this release refuses what that one crashed on or miscomputed."""
    known, before = _signature(failing), failing.telling.observation
    failure = next(iter(errors(cell.telling.observation)), None)
    if known.kind not in _REFUSABLE or not failure or not failure.refusal:
        return None
    # A parser also refuses the syntax of another release, and a failed check may be a new bug.
    parses = [
        any("script/parser" in frame.file for frame in frames)
        for frames in (before.stack, *(r.frames for r in cell.telling.observation.raised))
    ]
    checked = failure.signature.type in _FAILED_CHECKS
    excused = known.kind == Kind.CRASH or failure.obstacle == Obstacle.INVALID
    return failure if (parses[0] or not any(parses)) and (excused or not checked) else None


def _failing_step(anchor: Cell) -> int | None:
    seen = anchor.telling.observation
    if _signature(anchor).kind == Kind.WRONG_RESULT:
        return seen.steps - 1 if seen.steps else None
    return next((r.steps for r in seen.raised if not r.caught), None)
