"""Runs the edits of a model against the Problem: first its structure, then its details."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from workers.minimize.candidate import Candidate, Idea, Pass
from workers.minimize.graph import edits
from workers.minimize.graph.model import INPUTS_FILE, Outline
from workers.minimize.problem import Problem

Edits = Callable[[Outline], Iterable[edits.Edit]]


def model_pass(propose: Edits) -> Pass:
    def ideas(best: Candidate) -> Iterator[Idea]:
        assert best.model
        return ([replace(best, edit=edit)] for edit in propose(best.model.outline))

    return ideas


def reduce_structure(problem: Problem) -> None:
    while True:
        problem.improve(model_pass(edits.cuts), restart=True)
        others = (edits.enter_bodies, edits.drop_outputs, edits.rewire)
        if not any(problem.improve(model_pass(other)) for other in others):
            return


def reduce_details(problem: Problem) -> None:
    is_fed = INPUTS_FILE in problem.best.candidate.source
    if problem.best.candidate.is_kept:  # every other trial is slow until this is done
        problem.improve(model_pass(edits.shrink_shapes), restart=True)
    problem.improve(model_pass(edits.drop_details))
    problem.improve(model_pass(edits.shrink_shapes), restart=True)
    problem.improve(model_pass(partial(edits.simplify_values, is_fed=is_fed)), restart=True)
