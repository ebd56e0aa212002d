"""Runs the edits of a model against the Problem: first its structure, then its details."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from repro_templates.formats.protocol import INPUTS_FILE
from workers.minimize.candidate import Candidate, Idea, Pass
from workers.minimize.graph import edits
from workers.minimize.graph.model import Outline
from workers.minimize.problem import Problem
from workers.model.case import Kind

SAFE_EXTENT = 4
"""Below it lie corner cases, such as a window wider than its input, with bugs of their own."""

Edits = Callable[[Outline], Iterable[edits.Edit]]


def model_pass(propose: Edits) -> Pass:
    def ideas(best: Candidate) -> Iterator[Idea]:
        assert best.model
        return ([replace(best, edit=edit)] for edit in propose(best.model.outline))

    return ideas


def _nodes(problem: Problem) -> int:
    model = problem.best.candidate.model
    return len(model.outline.operators) if model else 0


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
        if _nodes(problem) == before:
            return


def reduce_shapes(problem: Problem) -> None:
    is_unsure = problem.bug.kind == Kind.WRONG_RESULT and not problem.bug.passing
    shrink = model_pass(partial(edits.shrink_shapes, least=SAFE_EXTENT if is_unsure else 1))
    if problem.best.candidate.is_kept:  # every other trial is slow until this is done
        problem.improve(shrink, restart=True)
    problem.improve(model_pass(edits.drop_details))
    # Extents that have become equal, or 1, let a node go that computed one from another.
    if problem.improve(shrink, restart=True) and _nodes(problem) > 2:
        problem.improve(model_pass(edits.rewire), restart=True)


def reduce_values(problem: Problem) -> None:
    is_fed = INPUTS_FILE in problem.best.candidate.source
    problem.improve(model_pass(partial(edits.simplify_values, is_fed=is_fed)), restart=True)
