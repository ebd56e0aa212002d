"""Reduces a case under a driver of ours, or its model under the reporter's own script."""

import ast
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE, KERNEL_BUILDER
from repro_templates.probes.frames import KEPT_FRAMES
from workers.judge import strict
from workers.minimize.candidate import Candidate, Idea, RegressionMaterial
from workers.minimize.drivers import model_driver, tolerances
from workers.minimize.graph import edits
from workers.minimize.graph.embedding import (
    checks_follow_the_model,
    embedded,
    reading_our_model,
    with_inputs,
)
from workers.minimize.graph.model import Model
from workers.minimize.graph.passes import reduce_shapes, reduce_structure, reduce_values
from workers.minimize.problem import Problem
from workers.minimize.publish import writing
from workers.minimize.recording import Recording
from workers.minimize.script import inlining
from workers.minimize.script.reduction import for_release
from workers.model.case import Kind
from workers.model.observation import Observation
from workers.source.parsing import count_lines
from workers.source.tree import rewrite, unparse

WORTH_EXPOSING = 5
AT_A_GLANCE = 15
"""Lines. A longer script loses its helper variables, which the test keeps."""
WORTH_SPELLING_OUT = 2
"""Lines that a script may spend on building its model, beyond those for holding its bytes."""


def lift_model(problem: Problem, story: Recording, model: Model) -> bool:
    """False if our driver does not show the bug."""
    is_compared = problem.bug.kind == Kind.WRONG_RESULT
    loosest, *tighter = tolerances(model.outline) if is_compared else [None]
    ways = [(variant, loosest) for variant in story.variants()] + [(story, t) for t in tighter]
    blamed = story.blamed or _first_wrong(problem, story, model)
    parts = list(edits.around(model.outline, blamed))
    if not parts and len(model.outline.operators) > edits.FEW_NODES:
        parts = list(edits.halves(model.outline))  # the search would try these next anyway
    for variant, tolerance in ways:
        whole = Candidate(_driver(problem, variant, tolerance), model, lifted=True)
        near = (replace(whole, edit=edit) for edit in parts)
        if problem.adopt([*near, whole]):
            break
    else:
        return False
    if _fails_before_kernels(problem.best.observation):
        stopping = replace(problem.best.candidate, stops_early=True)
        problem.history[-1] = replace(problem.best, candidate=stopping)
    reduce_structure(problem)
    reported, variant = variant, _drop_steps(problem, variant, tolerance)
    reduce_shapes(problem)
    with_real_values = problem.best.candidate.model
    reduce_values(problem)

    best = problem.best.candidate
    assert best.model and with_real_values
    material = RegressionMaterial((variant, reported), (with_real_values, best.model), tolerance)
    problem.history[-1] = replace(
        problem.best, candidate=(best := replace(best, material=material))
    )
    assert best.model
    if is_compared and best.model.outline.outputs == 1:
        # What is left may need less room for rounding than the whole did, or more.
        fitting = dict.fromkeys([tolerances(best.model.outline)[0], tolerance])
        forms = [(t, in_tuple) for t in fitting for in_tuple in (False, True)]
        sources = (_driver(problem, variant, t, one_output=True, in_tuple=i) for t, i in forms)
        problem.adopt(replace(best, source=source) for source in sources)
    embed(problem)
    return True


def _fails_before_kernels(observation: Observation) -> bool:
    error = strict.ending_error(observation)
    # Of a long traceback only the end is kept.
    if not error or not 0 < len(error.frames) < KEPT_FRAMES or observation.compiled:
        return False
    return all(frame.function != KERNEL_BUILDER for frame in error.frames)


def _driver(problem: Problem, story: Recording, tolerance: str | None, **form: bool) -> str:
    return for_release(problem, model_driver(story, tolerance=tolerance, **form))


def _drop_steps(problem: Problem, story: Recording, tolerance: str | None) -> Recording:
    """Leaves out the passes, flags and stages that the bug does not need."""
    by_source = {problem.best.candidate.source: story}

    def ideas(best: Candidate) -> Iterator[Idea]:
        for simpler in by_source[best.source].simpler():
            by_source.setdefault(source := _driver(problem, simpler, tolerance), simpler)
            yield [replace(best, source=source)]

    problem.improve(ideas)
    left = by_source[problem.best.candidate.source]
    if left.flags != story.flags:  # such as one that kept constants from being folded
        reduce_structure(problem)
    return left


def _first_wrong(problem: Problem, story: Recording, model: Model) -> list[int]:
    """The node at which a wrong result starts, from runs with every value as an output."""
    if problem.bug.kind != Kind.WRONG_RESULT or len(model.outline.operators) < WORTH_EXPOSING:
        return []
    setup, _, call = _driver(problem, story.but(runs=True), None).strip().rpartition("\n")
    source = f"{setup}\n_step.report_first_wrong({call})\n"

    def first_in(edit: edits.Edit) -> list[int]:
        files = problem.run(Candidate(source, model, edit, lifted=True), reference=False).files
        found = re.fullmatch(rb"\[(\d{1,9})\]", files.get("blamed.json", b""))
        if not found or not (stretch := Model.received(files, "step")):
            return []
        # A cut may add nodes at its start, so the two are matched from their ends.
        places = zip(edits.top_level(stretch.outline)[::-1], edit["keep"][::-1], strict=False)
        return [place for within, place in places if within == int(found[1])]

    pool = ThreadPoolExecutor(1 if model.outline.kept else problem.lab.parallelism)
    try:
        return next(filter(None, pool.map(first_in, edits.exposing(model.outline))), [])
    finally:
        pool.shutdown(cancel_futures=True)


def embed(problem: Problem) -> None:
    """Builds the model in code, if it can be written down."""
    best = problem.best.candidate
    if not best.model or not (source := embedded(best.source, best.model.outline)):
        return
    data = best.model if INPUTS_FILE in source else None
    in_code = replace(best, source=source, model=data, built=best.model)
    format, sources = FORMATS[best.model.outline.format], []
    if format.code_is_long:
        name = format.files[0]
        opening = with_inputs(best.source, best.model.outline)
        as_bytes = writing.with_files(opening, {name: best.model.files.get(name, b"")})
        short, opaque = _in_few_lines(source), _in_few_lines(as_bytes)
        is_worth_it = _lines(short) <= _lines(opaque) + WORTH_SPELLING_OUT
        sources = [short] if is_worth_it else [opaque, short]
    elif best.model.outline.code_has_inputs and _lines(source) > AT_A_GLANCE:
        sources = [_in_few_lines(source)]
    shorter = (replace(in_code, source=text, spelled_out=source) for text in sources)
    problem.adopt([*shorter, in_code])


def _lines(source: str) -> int:
    return count_lines(writing.formatted(source))


def _in_few_lines(source: str) -> str:
    tree = ast.parse(source)
    while changes := next(inlining.inline_variables(tree), None):
        tree = ast.parse(unparse(rewrite(tree, changes)))
    plain = [statement for statement in tree.body if isinstance(statement, ast.Import)]
    joined = ast.Import([name for statement in plain for name in statement.names])
    return unparse(rewrite(tree, dict.fromkeys(plain[1:]) | dict.fromkeys(plain[:1], joined)))


def reduce_model_in_place(problem: Problem, model: Model) -> None:
    """The script stays as it is, and only the model that it opens changes."""
    sources = reading_our_model(problem.best.candidate.source)
    if not problem.adopt(Candidate(source, model) for source in sources):
        return
    is_vouched_for = problem.bug.kind != Kind.WRONG_RESULT or problem.bug.passing
    if is_vouched_for or checks_follow_the_model(problem.best.candidate.source):
        reduce_structure(problem)
        # Such a difference may come from stray memory, which a tiny tensor shows only at times.
        if is_vouched_for:
            reduce_shapes(problem)
        reduce_values(problem)
    embed(problem)
