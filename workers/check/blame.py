"""Gives each piece its status, so that no node is blamed for another's fault. It runs nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from workers.check.splitting import ModelPiece
from workers.judge.failures import Failure, is_unimplemented
from workers.judge.sameness import is_same
from workers.model.case import Kind
from workers.model.check import Checked, Health
from workers.model.judgement import Judgement, Outcome, Rule, Signature, Wrong
from workers.reasons.check import NodeSays

RunPieces = Callable[[Iterable[int]], Mapping[int, Checked]]


def not_checked(summary: str) -> Checked:
    return Checked(status=Health.NOT_CHECKED, summary=summary)


def result_of(judgement: Judgement) -> Checked:
    """From the judgement of a run that claimed whatever failure it showed."""
    if judgement.outcome == Outcome.REPRODUCED and (signature := judgement.signature):
        status = Health.WRONG if signature.kind == Kind.WRONG_RESULT else Health.FAILS
        status = Health.UNSUPPORTED if is_unimplemented(signature) else status
        return Checked(status=status, summary=judgement.summary, signature=signature)
    if judgement.outcome != Outcome.PASSED:
        return not_checked(judgement.summary)
    if judgement.rule in (Rule.CHECK_HOLDS, Rule.ROUNDING):
        return Checked(status=Health.OK, summary=NodeSays.RIGHT())
    return not_checked(NodeSays.NO_REFERENCE())


def fails_alike(first: Signature | None, second: Signature | None) -> bool:
    return bool(first and second and is_same(Failure(first, ""), second))


def statuses(
    pieces: Sequence[ModelPiece], run: RunPieces, among: Iterable[int] | None = None
) -> dict[int, Checked]:
    """By piece, for all that stand for nodes or for those `among`. It asks for few runs.

    A helper is blamed only if its own piece explains why a piece that holds it fails. That node is
    then judged without its helpers.
    """
    wanted = [n for n, piece in enumerate(pieces) if piece.nodes] if among is None else [*among]
    found = dict(run(n for n in wanted if not pieces[n].is_helper_only))
    proven = {h for n in found if found[n].status == Health.OK for h in pieces[n].helpers}
    doubted = {h for n in found if found[n].status.is_fault for h in pieces[n].helpers}
    unproven = {n for n in wanted if n not in found and n not in proven}
    # Where only some pieces are asked about, a helper among them has been blamed before.
    guilty = set() if among is None else set(unproven)
    alone = dict(run(sorted(doubted | unproven)))

    def causes(number: int, result: Checked) -> list[int]:
        return [h for h in pieces[number].helpers if h in alone and _explains(alone[h], result)]

    guilty.update(h for n, result in found.items() for h in causes(n, result))
    guilty.update(n for n, result in alone.items() if result.status == Health.UNSUPPORTED)
    found |= {n: alone[n] for n in guilty}
    for number in (n for n in wanted if n not in found):
        if number in proven:
            found[number] = Checked(status=Health.OK, summary=NodeSays.RIGHT_AS_HELPER())
        else:
            is_fault = alone[number].status.is_fault
            found[number] = not_checked(NodeSays.ONLY_ALONE()) if is_fault else alone[number]

    excused = {n: pieces[n].fixed for n, result in found.items() if causes(n, result)}
    again = run(fixed for fixed in excused.values() if fixed is not None)
    for number, fixed in excused.items():
        found[number] = not_checked(NodeSays.ONLY_ALONE()) if fixed is None else again[fixed]
    return {number: found[number] for number in wanted}


def _explains(helper: Checked, reader: Checked) -> bool:
    """Wrong values or a wrong shape can make the next node fail in any way."""
    if not (helper.signature and reader.status.is_fault):
        return False
    if helper.status == Health.WRONG and reader.status != Health.UNSUPPORTED:
        return helper.signature.type != Wrong.DTYPE or reader.signature == helper.signature
    return helper.status == Health.UNSUPPORTED or fails_alike(reader.signature, helper.signature)
