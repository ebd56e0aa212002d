"""The two ways to reduce a case as Python: its own script, or its module under a driver of ours."""

import ast
from collections.abc import Iterator
from itertools import chain

from workers.judge import judge
from workers.minimize.bug import MOST_REPEATS
from workers.minimize.candidate import Candidate
from workers.minimize.drivers import module_driver
from workers.minimize.problem import Problem
from workers.minimize.recording import Recording, recordings
from workers.minimize.script import modules
from workers.minimize.script.children import in_one_process
from workers.minimize.script.passes import Rules, cut_down, reduce_script, rules_for, shorten
from workers.minimize.script.standalone import OUTPUT_CHECK, asserting_other_output, standalone
from workers.minimize.script.templates import without_compat
from workers.model.case import Kind, Program
from workers.model.judgement import Wrong
from workers.model.observation import Observation
from workers.porting import for_releases, port
from workers.source.tree import unparse

_UNEQUAL_ITEMS = "Items are not equal"
"""How NumPy's `assert_equal` begins its message."""


def for_release(problem: Problem, driver: str) -> str:
    """In the failing release's names; and in the passing one's too, if the case itself was."""
    return for_releases(modules.cleaned(driver), *problem.bug.releases).strip() + "\n"


def reduce_own_script(problem: Problem, original: Observation) -> bool:
    """False if plain Python cannot be made to end in the failure, or it is too rare to shrink."""
    sources = _plain_scripts(problem, original)
    if not problem.adopt(map(Candidate, sources)) or problem.bug.repeats > MOST_REPEATS:
        return False
    types = {name: one for found in recordings(original) for name, one in found.types.items()}
    reduce_script(problem, rules_for(problem, types))
    return True


def _plain_scripts(problem: Problem, original: Observation) -> Iterator[str]:
    bug = problem.bug
    if bug.is_only_printed:
        lines = _telling_lines(problem, original)
        problem.bug = bug.as_assertion(OUTPUT_CHECK)
        # Of several lines, only a release that passes can tell which one is wrong.
        return asserting_other_output(bug.program, lines if bug.passing or len(lines) == 1 else [])
    sources = chain(_of_rearranged(problem), standalone(bug.program, original))
    return (without_compat(source, *bug.releases) for source in sources)


def _of_rearranged(problem: Problem) -> Iterator[str]:
    """With its TVMScript out of a string, or its work out of a child process."""
    program, version = problem.bug.program, problem.bug.failing.version
    in_code = modules.parsed_text_as_code(program.source)
    written = [port(program.but(source=in_code), version)] if in_code else []
    for rearranged in (*written, *in_one_process(program)):
        yield (source := next(standalone(rearranged, Observation(ending="exit"))))
        # Its lines have moved, so only another run tells which of them to make an assertion of.
        yield from standalone(Program(source=source), problem.run(Candidate(source)))


def _telling_lines(problem: Problem, original: Observation) -> list[str]:
    """The printed lines without which the judge no longer sees what was reported."""
    lines = original.stdout.splitlines()

    def outcome_without(line: str) -> object:
        rest = "\n".join(other for other in lines if other != line)
        return judge(original.but(stdout=rest), problem.bug.expectation).outcome

    shown = judge(original, problem.bug.expectation).outcome
    return [line for line in list(dict.fromkeys(lines))[-200:] if outcome_without(line) != shown]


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
    of_dtype = {each.type for each in problem.bug.expectation.signatures} == {Wrong.DTYPE}
    drivers = [
        module_driver(one, definition, name, compare=compare, of_dtype=of_dtype)
        for one in story.variants()
    ]
    trees = [ast.parse(for_release(problem, driver)) for driver in drivers]
    try:
        sources = [unparse(modules.fit_inputs(tree) if compare else tree) for tree in trees]
    except (ValueError, TypeError):
        return False
    bug = problem.bug
    problem.bug = bug.as_assertion(_UNEQUAL_ITEMS) if of_dtype else bug
    if not problem.adopt(Candidate(source, lifted=True) for source in sources):
        problem.bug = bug
        return False
    if compare:
        cut_down(problem, Rules(modules.driver_nodes, modules.fit_inputs, story.types))
        shorten(problem)
    else:
        reduce_script(problem, Rules(types=story.types))
    return True
