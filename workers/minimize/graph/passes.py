"""Runs the edits of a model against the Problem: first its structure, then its details."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE
from workers.minimize.candidate import Candidate, Idea, Pass
from workers.minimize.graph import edits
from workers.minimize.graph.model import Outline
from workers.minimize.problem import Problem
from workers.model.case import Kind

LEAST_EXTENT = 2
"""A test on single elements could not tell whether results are in the right places."""
SAFE_EXTENT = 4
"""Below it lie corner cases, such as a window wider than its input, with bugs of their own."""

Edits = Callable[[Outline], Iterable[edits.Edit]]


def model_pass(propose: Edits) -> Pass:
    def ideas(best: Candidate) -> Iterator[Idea]:
        assert best.model
        outline = best.model.outline
        return ([replace(best, edit=e)] for e in propose(outline) if e["name"] in outline.edits)

    return ideas


def _nodes(problem: Problem) -> int:
    model = problem.best.candidate.model
    return len(model.outline.operators) if model else 0


def _drop_feeders(problem: Problem) -> None:
    propose = partial(edits.drop_feeders, is_vouched_for=bool(problem.bug.passing))
    problem.improve(model_pass(propose), restart=True)


def reduce_structure(problem: Problem) -> None:
    while True:
        problem.improve(model_pass(edits.halves), restart=True)
        length = max(_nodes(problem) // 4, 1)
        while length:
            problem.improve(model_pass(partial(edits.drop_runs, length)))
            length = min(length, _nodes(problem)) // 2
        before = _nodes(problem)
        if problem.improve(model_pass(edits.enter_bodies), restart=True):
            continue
        problem.improve(model_pass(edits.drop_outputs), restart=True)
        while problem.improve(model_pass(edits.rewire)):
            pass
        _drop_feeders(problem)
        if _nodes(problem) == before:
            return


def reduce_shapes(problem: Problem) -> None:
    is_unsure = problem.bug.kind == Kind.WRONG_RESULT and not problem.bug.passing
    shrink = model_pass(
        partial(edits.shrink_shapes, least=SAFE_EXTENT if is_unsure else LEAST_EXTENT)
    )
    if problem.best.candidate.is_kept:  # every other trial is slow until this is done
        problem.improve(shrink, restart=True)
    # Once a shape is fixed, or an operand has gone, the nodes that computed it may go too.
    if problem.improve(model_pass(edits.drop_details)):
        _drop_feeders(problem)
    has_shrunk = problem.improve(shrink, restart=True)
    if (nodes := _nodes(problem)) <= 2:
        return
    # Extents that have become equal, or 1, let a node go that computed one from another.
    before = list(problem.history)
    if not is_unsure:
        has_shrunk |= problem.improve(
            model_pass(partial(edits.shrink_shapes, least=1)), restart=True
        )
    if has_shrunk:
        problem.improve(model_pass(edits.rewire), restart=True)
    if _nodes(problem) == nodes:
        problem.history = before


def reduce_values(problem: Problem) -> None:
    """Last of all, what makes the model short and plain to write."""
    best = problem.best.candidate
    assert best.model
    outline = best.model.outline
    is_fed = outline.code_has_inputs or INPUTS_FILE in best.source
    # Other values can fail for another reason, and a signal or a mismatch would not tell us.
    signature = problem.best.signature
    in_range = signature.kind != Kind.EXCEPTION and signature.type not in ("shape", "dtype")
    simplify = partial(edits.simplify_values, is_fed=is_fed, in_range=in_range)
    problem.improve(model_pass(simplify), restart=True)
    if outline.code_has_inputs or FORMATS[outline.format].code_is_long:
        problem.improve(model_pass(edits.unfreeze))
    problem.offer(replace(problem.best.candidate, edit={"name": "tidy"}))
    if "respell" in outline.edits:
        problem.adopt([replace(problem.best.candidate, edit={"name": "respell"})])
