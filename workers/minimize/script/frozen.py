"""The parts of a script that an edit must leave alone, lest it fail alike with no bug in TVM."""

import ast
from collections.abc import Iterator

from workers.minimize.script.sweep import unread
from workers.source.nodes import binding, dotted, is_check, is_decorated, walk


def inside_checks(tree: ast.Module) -> Iterator[ast.AST]:
    """A check may go as a whole, while another fails. To edit one would make it false."""
    for check in filter(is_check, walk(tree, ast.stmt)):
        yield from (node for node in ast.walk(check) if node is not check)


def checks_and_conditions(tree: ast.Module) -> Iterator[ast.AST]:
    """Only a release that passes would notice that `if wrong: raise` has become `raise`."""
    yield from inside_checks(tree)
    for condition in walk(tree, ast.If):
        yield from (condition, *ast.walk(condition.test))


def inside_kernels(tree: ast.Module) -> Iterator[ast.AST]:
    """Any edit to a kernel could make it reach out of bounds, and so crash alike."""
    for kernel in ast.walk(tree):
        if is_decorated(kernel, "prim_func") or isinstance(kernel, ast.Lambda):
            yield from (node for node in ast.walk(kernel) if node is not kernel)


def what_is_computed(tree: ast.Module) -> Iterator[ast.AST]:
    """All but dead code, passes, and whole checks with the loops and calls that lead to them.

    This is for a result that only the script's own expected values show to be wrong. If TVM
    wrongly ignores a part of the program, then without that part the values are the very same,
    and TVM is right.
    """
    checking = {f.name for f in walk(tree, ast.FunctionDef) if any(map(is_check, ast.walk(f)))}

    def checks(node: ast.AST) -> bool:
        return is_check(node) or (isinstance(node, ast.Call) and dotted(node) in checking)

    free: set[ast.AST] = {statement for found in unread(tree).values() for statement in found}
    for statement in walk(tree, ast.stmt):
        if any(map(checks, ast.walk(statement))):
            free.update([statement, *getattr(getattr(statement, "iter", None), "elts", ())])
        elif (bound := binding(statement)) and _is_pass(bound[1]):
            free.add(statement)
    free.update(filter(_is_pass, walk(tree, ast.Call)))
    free -= set(walk(tree, ast.If))
    return (node for node in ast.walk(tree) if node not in free)


def _is_pass(node: ast.AST) -> bool:
    return "transform" in dotted(node).split(".")[:-1]
