"""Reduces a case under a driver of ours, or its model under the reporter's own script."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from workers.minimize.candidate import Candidate
from workers.minimize.drivers import HALF_TOLERANCE, TOLERANCE, model_driver, module_driver
from workers.minimize.graph import edits
from workers.minimize.graph.embedding import checks_follow_the_model, embedded, reading_our_model
from workers.minimize.graph.model import Model
from workers.minimize.graph.passes import reduce_shapes, reduce_structure, reduce_values
from workers.minimize.orders import chunks
from workers.minimize.problem import Problem
from workers.minimize.recording import Recording
from workers.minimize.script import modules, python
from workers.minimize.script.passes import Rules, cut_down, reduce_script, script_pass, shorten
from workers.model.case import Kind, Program
from workers.model.trial import Build
from workers.porting import port
from workers.source.nodes import is_check, walk
from workers.source.tree import Changes, unparse

WORTH_EXPOSING = 5
_ON_ANY_RELEASE = {
    "tvm.runtime.tensor": (
        r"tvm\.(runtime\.tensor|nd\.array)\b",
        "(getattr(tvm.runtime, 'tensor', None) or tvm.nd.array)",
    ),
    "tvm.compile": (r"tvm\.compile(?=\()", "tvm.relax.build"),
}
"""What our drivers use that has had two names: how it is written, and a way that suits both."""


def _for_release(problem: Problem, source: str) -> str:
    """In the failing release's names; and in the passing one's too, if the case itself was."""
    bug = problem.bug

    def ported(text: str, build: Build) -> str:
        return port(Program(source=text), build.version).source.strip()

    source = ported(modules.cleaned(source), bug.failing)
    for name, (spellings, portable) in _ON_ANY_RELEASE.items():
        use = f"import tvm\n{name}"
        if bug.passing and bug.same_api and ported(use, bug.failing) != ported(use, bug.passing):
            source = re.sub(spellings, portable, source)
    return source + "\n"


def _checks(tree: ast.Module) -> Iterator[ast.AST]:
    return (node for check in walk(tree, ast.stmt) if is_check(check) for node in ast.walk(check))


def lift_model(problem: Problem, story: Recording, model: Model) -> bool:
    """False if our driver does not show the bug."""

    def driver(variant: Recording, current: Model, *, one_output: bool = False) -> str:
        is_half = any("float16" in tensor.dtype for tensor in current.outline.tensors)
        tolerance = HALF_TOLERANCE if is_half else TOLERANCE
        compared = tolerance if problem.bug.kind == Kind.WRONG_RESULT else None
        return _for_release(
            problem, model_driver(variant, tolerance=compared, one_output=one_output)
        )

    blamed = story.blamed or _first_wrong(problem, story, model)
    for variant in story.variants():
        whole = Candidate(driver(variant, model), model, lifted=True)
        near = (replace(whole, edit=edit) for edit in edits.around(model.outline, blamed))
        if problem.adopt([*near, whole]):
            break
    else:
        return False
    reduce_structure(problem)
    reduce_shapes(problem)
    reduce_values(problem)
    problem.offer(replace(problem.best.candidate, edit={"name": "tidy"}))

    best = problem.best.candidate
    assert best.model
    if problem.bug.kind == Kind.WRONG_RESULT and best.model.outline.outputs == 1:
        problem.adopt([replace(best, source=driver(variant, best.model, one_output=True))])
    embed(problem)
    for edit in (_drop_steps, python.unwrap, python.drop_keywords):
        problem.improve(script_pass(edit, Rules(_checks)))
    shorten(problem, [python.drop_results])
    return True


def _first_wrong(problem: Problem, story: Recording, model: Model) -> list[int]:
    """The node at which a wrong result starts, from one run with every value as an output."""
    if problem.bug.kind != Kind.WRONG_RESULT or len(model.outline.operators) < WORTH_EXPOSING:
        return []
    source = _for_release(problem, model_driver(story.but(runs=True), tolerance=None))
    source += "_step.report_first_wrong(results)\n"
    exposed = Candidate(source, model, {"name": "expose"}, lifted=True)
    blamed = problem.run(exposed).files.get("blamed.json", b"")
    return [int(number) for number in re.findall(rb"\d{1,9}", blamed[:100])]


def _drop_steps(tree: ast.Module) -> Iterator[Changes]:
    steps = [s for s in walk(tree, ast.Assign) if ".transform." in ast.unparse(s)]
    return map(dict.fromkeys, (steps, *chunks(steps)))


def embed(problem: Problem) -> None:
    best = problem.best.candidate
    if best.model and (source := embedded(best.source, best.model.outline)):
        problem.adopt([replace(best, source=source, model=None)])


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
        problem.offer(replace(problem.best.candidate, edit={"name": "tidy"}))
    embed(problem)


def lift_module(problem: Problem, story: Recording) -> bool:
    """False if there is nothing to gain, or our driver does not show the bug."""
    compare = problem.bug.kind == Kind.WRONG_RESULT
    written = modules.written_in(problem.bug.program.source, story)
    # A script that has its module as text and needs no reference reduces well as it is.
    if (compare and not (story.passes and story.runs)) or (not compare and (written or story.runs)):
        return False
    name = story.module_name if written and story.module_name else "Module"
    if not (definition := written or modules.printed(story)):
        return False
    drivers = [
        module_driver(variant, definition, name, compare=compare) for variant in story.variants()
    ]
    trees = [ast.parse(_for_release(problem, driver)) for driver in drivers]
    try:
        sources = [unparse(modules.fit_inputs(tree) if compare else tree) for tree in trees]
    except (ValueError, TypeError):
        return False
    if not problem.adopt(Candidate(source, lifted=True) for source in sources):
        return False
    if compare:
        cut_down(problem, Rules(modules.driver_nodes, modules.fit_inputs, story.types))
        shorten(problem)
    else:
        reduce_script(problem, Rules(types=story.types))
    return True
