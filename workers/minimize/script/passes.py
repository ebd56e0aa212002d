"""Turns the edits of a syntax tree into passes, and runs those that are safe for this bug."""

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from workers.judge import strict
from workers.minimize.candidate import Candidate, Idea, Pass
from workers.minimize.problem import Problem
from workers.minimize.script import frozen, inlining, operators, python, relay, schedules, tvmscript
from workers.minimize.script.branches import drop_untaken
from workers.minimize.script.sweep import mend, sweep, unread, unused_imports
from workers.model.case import Kind
from workers.source.names import undefined_names
from workers.source.tree import Changes, rewrite, unparse

Edits = Callable[[ast.Module], Iterable[Changes]]
MOST_AT_ONCE = 40
LARGE_EXTENT = 100_000
"""One above this is shrunk before all else, since it makes every trial slow."""
SHORTENING: tuple[Edits, ...] = (
    inlining.inline_functions,
    inlining.inline_variables,
    inlining.merge_imports,
    tvmscript.module_to_function,
    python.drop_results,
)


@dataclass(frozen=True)
class Rules:
    frozen: Callable[[ast.Module], Iterable[ast.AST]] = lambda tree: ()
    """Nodes that only a shortening may touch."""
    repair: Callable[[ast.Module], ast.Module] = lambda tree: tree
    types: Mapping[str, str] = field(default_factory=dict)


def script_pass(edits: Edits, rules: Rules, *, same_meaning: bool = False) -> Pass:
    def propose(best: Candidate) -> Iterator[Idea]:
        tree = ast.parse(best.source)
        untouchable = set() if same_meaning else set(rules.frozen(tree))
        spared, undefined = set(unread(tree)), undefined_names(best.source)

        def ways(changes: Changes) -> Iterator[Candidate]:
            try:
                edited = mend(rewrite(tree, changes))
                # What the edit left unread most likely goes too, but the bug may be in there.
                for version in (mend(sweep(edited, spared)), edited):
                    version = rules.repair(version)
                    source = unparse(rewrite(version, unused_imports(version)))
                    if undefined_names(source) <= undefined:
                        yield replace(best, source=source, same_meaning=same_meaning)
            except (SyntaxError, ValueError, AttributeError, IndexError, TypeError):
                return  # the edit left no valid tree

        return (
            ways(changes) for changes in edits(tree) if changes and untouchable.isdisjoint(changes)
        )

    return propose


def rules_for(problem: Problem, types: Mapping[str, str]) -> Rules:
    """For a reporter's own script."""
    if problem.bug.kind == Kind.WRONG_RESULT:
        if problem.bug.passing:
            return Rules(frozen.inside_checks, types=types)
        if strict.has_reference(problem.best.observation):
            return Rules(frozen.checks_and_conditions, types=types)
        return Rules(frozen.what_is_computed, types=types)
    if problem.bug.kind == Kind.CRASH and problem.best.observation.compiled:
        return Rules(frozen.inside_kernels, types=types)
    return Rules(types=types)


def _cutting(problem: Problem, rules: Rules) -> list[Edits]:
    """The edits that may change what the script computes, those that remove most first."""
    bug, best = problem.bug, problem.best
    edits: list[Edits] = [
        schedules.drop_steps,
        tvmscript.drop_functions,
        python.drop_items,
        tvmscript.return_earlier,
        partial(tvmscript.binding_to_parameter, rules.types),
        python.drop_statements,
        partial(relay.reduce_text, rules.types),
        python.unwrap,
        tvmscript.drop_parameters,
        python.drop_annotations,
    ]
    # The parser says the same of a module that is really wrong, and nothing could tell us.
    if strict.in_parser(best.observation) and not bug.passing:
        return edits
    edits += [tvmscript.bypass_binding, operators.drop_operator]
    edits += [tvmscript.open_blocks, python.drop_text_lines]
    edits += [partial(python.drop_items, in_tvmscript=True), python.drop_keywords]
    edits.append(python.drop_last_arguments)
    if bug.kind == Kind.HANG:  # with less to compute it may become mere slowness
        return edits
    edits.append(python.hoist)
    # A smaller buffer may be overrun.
    runs_a_kernel = best.observation.compiled and "prim_func" in best.candidate.source
    if bug.kind == Kind.EXCEPTION or not runs_a_kernel:
        edits = [partial(python.shrink_extents, above=LARGE_EXTENT), *edits, python.shrink_extents]
    return edits


def cut_down(problem: Problem, rules: Rules) -> None:
    """Remove what the bug does not need, until nothing more goes."""
    best = problem.best
    is_vouched_for = problem.bug.passing or best.candidate.lifted
    if not (is_vouched_for or strict.particulars(best.observation, best.signature)):
        return
    # A check of the IR, unlike one of values, may well depend on every step.
    if best.observation.executed and strict.wrong_values(best.observation):
        problem.improve(script_pass(schedules.drop_steps, rules, same_meaning=True), restart=True)
    while any([problem.improve(script_pass(e, rules)) for e in _cutting(problem, rules)]):  # noqa: C419
        pass


def shorten(problem: Problem, edits: Iterable[Edits] = SHORTENING) -> bool:
    """Such edits seldom fail, so first they are all tried at once, even if the time is up."""
    passes = [script_pass(one, Rules(), same_meaning=True) for one in edits]
    before = problem.best
    shortest = before.candidate
    for _ in range(MOST_AT_ONCE):
        ways = (way for one in passes for idea in one(shortest) for way in idea)
        if not (shorter := next((way for way in ways if way.size < shortest.size), None)):
            break
        shortest = shorter
    problem.offer(shortest)
    while any([problem.improve(one) for one in passes]):  # noqa: C419
        pass
    return problem.best is not before


def reduce_script(problem: Problem, rules: Rules) -> None:
    drop_untaken(problem)
    shorten(problem, (python.drop_noise, inlining.inline_functions))
    cut_down(problem, rules)
    while shorten(problem, (python.drop_noise, *SHORTENING)):
        before = problem.best
        cut_down(problem, rules)
        if problem.best is before:
            return
