"""Edits to the steps of a schedule. No step may change a result, so nearly any may go."""

import ast
from collections.abc import Iterator, Sequence

from workers.minimize.orders import chunks
from workers.source.flow import origins
from workers.source.nodes import dotted, stores, walk
from workers.source.tree import Changes

_MAKERS = ("Schedule", "create_schedule")
# The script, or a later step, may rely on these: without them a right program could be wrong.
_RELIED_ON = ("unsafe_", "rfactor", "set_store_predicate", "transform_layout")


def steps(tree: ast.Module) -> dict[ast.stmt, ast.Call]:
    """Each statement that calls a schedule's method, as `sch.split(i)` or `s[C].split(i)` does."""
    found = {}
    schedules: dict[str, bool] = {}
    for statement in sorted(walk(tree, ast.stmt), key=lambda s: s.lineno):
        call = statement.value if isinstance(statement, ast.Assign | ast.Expr) else None
        call = call.value if isinstance(call, ast.Subscript) else call
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
            continue
        owner = call.func.value
        owner = owner.value if isinstance(owner, ast.Subscript) else owner
        if isinstance(owner, ast.Name):
            if owner.id not in schedules:
                names = (dotted(node).rpartition(".")[2] for node in origins(tree, [owner]))
                schedules[owner.id] = any(name in _MAKERS for name in names)
            if schedules[owner.id]:
                found[statement] = call
    return found


def primitive(step: ast.Call) -> str:
    return dotted(step).rpartition(".")[2]


def drop_steps(tree: ast.Module) -> Iterator[Changes]:
    """Steps go with the later ones that need them; or those take the loop that was not split."""
    every = steps(tree)
    optional = [s for s, call in every.items() if not primitive(call).startswith(_RELIED_ON)]
    for chunk in chunks(optional):
        if set(gone := _with_dependents(chunk, list(every))) <= set(optional):
            yield dict.fromkeys(gone)
    for statement in optional[::-1]:
        call = every[statement]
        # Only a TIR schedule checks that a step suits the loop that it is given.
        is_checked = isinstance(getattr(call.func, "value", None), ast.Name)
        for given in call.args if is_checked and stores(statement) else ():
            if isinstance(given, ast.Name):
                later = [n for s in every if s.lineno > statement.lineno for n in walk(s, ast.Name)]
                uses = [n for n in later if n.id in stores(statement) and _is_read(n)]
                yield {statement: None, **dict.fromkeys(uses, given)}


def _is_read(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def _with_dependents(chosen: Sequence[ast.stmt], every: list[ast.stmt]) -> list[ast.stmt]:
    gone, lost, bound = [], set[str](), set[str]()
    for step in every:
        if step in chosen or any(n.id in lost and _is_read(n) for n in walk(step, ast.Name)):
            gone.append(step)
            lost |= set(stores(step)) - bound
        else:
            bound |= set(stores(step))
            lost -= bound
    return gone
