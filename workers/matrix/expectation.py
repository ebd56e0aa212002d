"""Decides which failure on the releases is the reporter's, and what it looks like.

In order, that is one that the report quotes; one that is likely theirs all the same; or another
failure than was reported, for which TVM is plainly to blame.
"""

from packaging.version import InvalidVersion, Version

from workers.judge.decision import errors
from workers.judge.releases import REFUSABLE, is_reworded, refusal, refuses
from workers.judge.results import REFERENCE
from workers.judge.strict import in_parser
from workers.matrix.cells import Cell
from workers.model.case import Kind
from workers.model.judgement import Expectation, Match, Obstacle, Outcome, Signature
from workers.reasons.judge import Seen


def refine(claim: Expectation, cells: list[Cell], own: str | None) -> Expectation:
    """Runs say more exactly than the report what the failure is. The claim itself, if none do."""
    failing = [c for c in cells if c.outcome == Outcome.REPRODUCED and not _is_old_text(c, own)]
    failing = (
        [cell for cell in failing if cell.judgement.match in (Match.QUOTED, None)]
        or _likeliest(failing, cells, own)
        or [cell for cell in cells if _counts_anyway(cell, cells, own)]
    )
    if not failing:
        return claim
    # A result with the wrong dtype is the least likely to be what a report is about.
    anchor = max(
        reversed(failing),
        key=lambda cell: (_signature(cell).type != "dtype", cell.release.version == own),
    )
    first, seen = _signature(anchor), anchor.telling.observation
    # A run that matched a quote vouches for itself, and so does a failed check of the same result.
    alike = [c for c in failing if c.judgement.match == Match.QUOTED or _same_result(c, first)]
    alike += [
        cell
        for cell in cells
        if cell.judgement.signature and cell.judgement.obstacle in (None, Obstacle.OTHER_FAILURE)
        if is_reworded(first, seen, _signature(cell), cell.telling.observation)
    ]
    signatures = tuple(dict.fromkeys([first, *map(_signature, alike)]))
    if first.kind == Kind.WRONG_RESULT:
        step = seen.steps - 1 if seen.steps else None
    else:
        step = next((raised.steps for raised in seen.raised if not raised.caught), None)
    caught = [failure.signature for failure in errors(seen) if failure.caught]
    return claim.but(
        signatures=signatures,
        harmless=tuple(signature for signature in caught if signature not in signatures),
        refusals=_refusals(anchor, cells[cells.index(failing[-1]) + 1 :]),
        failing_step=step,
    )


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


def _is_old_text(cell: Cell, own: str | None) -> bool:
    """Pasted IR that does not parse may only show what another release's printer wrote."""
    if cell.program.origin != "driver" or not in_parser(cell.telling.observation):
        return False
    is_output = any(program.origin == "report" for program in cell.lab.case.programs)
    return is_output or (cell.judgement.match == Match.OPEN and cell.release.version != own)


def _likeliest(failing: list[Cell], cells: list[Cell], own: str | None) -> list[Cell]:
    """Of failures that the report does not quote. Old releases have many others."""
    theirs = nearest(cells, own)
    likely = [cell for cell in failing if _is_likely(cell, cells, theirs, own)]
    # On the reporter's release their script meets one failure, whatever older ones meet first.
    group = [cell for cell in likely if cell in theirs] or likely
    group = [cell for cell in group if _signature(cell).type != "output"] or group
    if not group:
        return []
    first = min(map(_signature, group), key=lambda s: (*REFUSABLE, Kind.EXCEPTION).index(s.kind))
    chosen = [cell for cell in group if _signature(cell).kind == first.kind]
    return [cell for cell in likely if cell in chosen or _same_result(cell, first)]


def _is_likely(cell: Cell, cells: list[Cell], theirs: list[Cell], own: str | None) -> bool:
    signature, related = _signature(cell), cell.judgement.match == Match.RELATED
    is_error = signature.kind == Kind.EXCEPTION
    if cell in theirs and not cell.lab.case.symptom.from_report:
        return True  # a file alone claims whatever it shows
    if cell.program.origin == "report" and not is_error and signature.place != REFERENCE:
        return True  # the script's own check, a crash or a hang
    # An error may come of our porting, and a refusal on another release may be the fix.
    elsewhere = cell.release.version != own and refuses(cell.telling.observation)
    if not related and ((is_error and cell.telling.ported) or elsewhere):
        return False
    if cell in theirs or any(each.release.version == own for each in theirs):
        return cell in theirs
    # With no version to go by: a script that checks no result can only be about its error.
    return not is_error or related or not any(each.telling.observation.executed for each in cells)


def _counts_anyway(cell: Cell, cells: list[Cell], own: str | None) -> bool:
    judgement = cell.telling.judgement
    if not judgement.signature or judgement.signature.kind not in REFUSABLE:
        return False
    # By refusing it later, or by siding with the first reference, TVM took the blame.
    later = cells[cells.index(cell) + 1 :]
    if judgement.obstacle == Obstacle.INVALID:
        return bool(_refusals(cell, later))
    if Seen.DISPUTED.matches(judgement.summary):
        return any(newer.outcome == Outcome.PASSED for newer in later)
    as_written = cell.release.version == own and not cell.telling.ported
    plain = judgement.signature.type not in ("output", "dtype") and cell.program.origin == "report"
    return judgement.obstacle == Obstacle.OTHER_FAILURE and as_written and plain


def _refusals(failing: Cell, later: list[Cell]) -> tuple[Signature, ...]:
    known, before = _signature(failing), failing.telling.observation
    found = (refusal(known, before, cell.telling.observation) for cell in later)
    return tuple(failure.signature for failure in found if failure)


def _same_result(cell: Cell, known: Signature) -> bool:
    return known.kind == Kind.WRONG_RESULT and _signature(cell).type in ("values", "shape")


def _signature(cell: Cell) -> Signature:
    assert cell.judgement.signature
    return cell.judgement.signature
