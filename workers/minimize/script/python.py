"""Edits that suit any Python. Each yields its proposals, the boldest first."""

import ast
import re
from collections.abc import Iterator

from workers.minimize.orders import chunks
from workers.minimize.script.sweep import is_dataflow, is_output, unread, unused_imports
from workers.source.nodes import (
    binding,
    blocks,
    callee,
    is_check,
    is_decorated,
    long_strings,
    stores,
    walk,
)
from workers.source.tree import Changes

_CHATTER = re.compile(r"print|pprint(\.pprint)?|log(ging|ger)?\.\w+|warnings\.\w+|.*\.show")
_SHAPED = re.compile(r"(Tensor|Buffer|_buffer|placeholder|compute|range|grid|serial|reshape)$")
_KEPT_KEYWORDS = {"target", "dtype"}


def _is_chatter(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr):
        return False
    is_docstring = isinstance(statement.value, ast.Constant)
    return is_docstring or bool(_CHATTER.fullmatch(callee(statement.value)))


def drop_noise(tree: ast.Module) -> Iterator[Changes]:
    """Printing, docstrings, functions that nothing calls, and unused imports."""
    chatter = list(filter(_is_chatter, walk(tree, ast.stmt)))
    unused = [
        s for found in unread(tree).values() for s in found if s in tree.body and not binding(s)
    ]
    yield dict.fromkeys([*chatter, *unused])
    for statement in (*unused, *chatter):
        yield {statement: None}
    for statement in chatter:  # `print(fails())` is `fails()`
        for argument in getattr(getattr(statement, "value", None), "args", ()):
            if walk(argument, ast.Call):
                yield {statement: ast.Expr(argument)}
    yield unused_imports(tree)


def drop_statements(tree: ast.Module) -> Iterator[Changes]:
    for _, block in blocks(tree):
        # The sweep takes imports and definitions along with their last reader.
        kinds = ast.Import | ast.ImportFrom | ast.Return | ast.Pass
        droppable = [s for s in block if not isinstance(s, kinds) and not is_output(s)]
        yield from map(dict.fromkeys, chunks(droppable))
    for statement in walk(tree, ast.Import):
        if any("." in alias.name and not alias.asname for alias in statement.names):
            yield {statement: None}


def drop_results(tree: ast.Module) -> Iterator[Changes]:
    """`unused = call()` is `call()`."""
    for (scope, _), found in unread(tree).items():
        for statement in found:
            if not scope and (bound := binding(statement)):
                yield {statement: ast.Expr(bound[1]) if walk(bound[1], ast.Call) else None}


def unwrap(tree: ast.Module) -> Iterator[Changes]:
    """A compound statement becomes its body; a loop, one of its rounds."""
    for node in walk(tree, ast.stmt):
        if isinstance(node, ast.If):
            yield {node: node.body}
            yield {node: node.orelse}
        elif isinstance(node, ast.With):
            yield {node: [s for s in node.body if not (is_dataflow(node) and is_output(s))]}
        elif isinstance(node, ast.Try):
            yield {node: node.body + node.orelse + node.finalbody}
        elif isinstance(node, ast.While):
            yield {node: node.body}
        elif isinstance(node, ast.For):
            yield from _rounds(node)


def _rounds(loop: ast.For) -> Iterator[Changes]:
    if isinstance(loop.iter, ast.List | ast.Tuple):
        for item in loop.iter.elts[::-1]:
            yield {loop: [ast.Assign([loop.target], item), *loop.body]}
    elif re.search(r"(range|grid|serial|parallel|unroll|vectorized)$", callee(loop.iter)):
        counters = set(stores(loop.target))
        uses = [n for s in loop.body for n in walk(s, ast.Name) if n.id in counters]
        yield {loop: loop.body, **{use: ast.Constant(0) for use in uses}}


def _is_data(node: ast.expr) -> bool:
    return all(isinstance(c.value, int | float) for c in walk(node, ast.Constant)) and not (
        walk(node, ast.Name)
    )


def drop_items(tree: ast.Module, *, in_tvmscript: bool = False) -> Iterator[Changes]:
    """Items of lists of passes, cases, options or operands. Numbers are left alone."""
    functions = [f for f in walk(tree, ast.FunctionDef) if is_decorated(f, "function", "prim_func")]
    scripted = {node for function in functions for node in ast.walk(function)}
    indices = {subscript.slice for subscript in walk(tree, ast.Subscript)}
    for node in ast.walk(tree):
        if node in indices or (node in scripted) != in_tvmscript:
            continue
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            if isinstance(getattr(node, "ctx", None), ast.Store) or len(node.elts) < 2:
                continue
            if not all(isinstance(item, ast.Constant) or _is_data(item) for item in node.elts):
                yield from map(dict.fromkeys, chunks(node.elts))
        elif isinstance(node, ast.Dict):
            for chunk in chunks(list(zip(node.keys, node.values, strict=True))):
                if all(key for key, _ in chunk):
                    yield {part: None for pair in chunk for part in pair if part}


def drop_keywords(tree: ast.Module) -> Iterator[Changes]:
    for keyword in walk(tree, ast.keyword):
        if keyword.arg not in _KEPT_KEYWORDS:
            yield {keyword: None}


def drop_last_arguments(tree: ast.Module) -> Iterator[Changes]:
    """Such as the check of a fusion pattern. The first two are seldom optional."""
    for call in walk(tree, ast.Call):
        if call.args[2:] and isinstance(call.args[-1], ast.Name | ast.Dict | ast.Lambda):
            yield {call.args[-1]: None}


def drop_annotations(tree: ast.Module) -> Iterator[Changes]:
    changes: Changes = {f.returns: None for f in walk(tree, ast.FunctionDef) if f.returns}
    for node in walk(tree, ast.AnnAssign):
        if node.value:
            changes[node] = ast.Assign([node.target], node.value)
    yield changes
    yield from (dict(chunk) for chunk in chunks(list(changes.items())))


def hoist(tree: ast.Module) -> Iterator[Changes]:
    """An expression becomes one of its operands."""
    annotations = {n for a in walk(tree, ast.arg) for n in ast.walk(a)}
    checks = {s.value for s in walk(tree, ast.Expr) if is_check(s)}
    for node in walk(tree, ast.expr):
        operands: list[ast.expr] = []
        if isinstance(node, ast.Call) and node not in checks:
            operands = list(node.args)
            if callee(node).endswith("Sequential") and operands:
                operands = getattr(operands[0], "elts", [])
            elif isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Call):
                operands = [node.func.value]
        elif isinstance(node, ast.BinOp):
            operands = [node.left, node.right]
        elif isinstance(node, ast.BoolOp):
            operands = node.values
        elif isinstance(node, ast.IfExp):
            operands = [node.body, node.orelse]
        elif isinstance(node, ast.UnaryOp):
            operands = [node.operand]
        for operand in operands if node not in annotations else ():
            if not isinstance(operand, ast.Starred | ast.List | ast.Tuple | ast.Lambda) and (
                walk(operand, ast.Name)
            ):
                yield {node: operand}


def shrink_extents(tree: ast.Module, above: int = 0) -> Iterator[Changes]:
    """Every occurrence of an extent at once, so that shapes still agree. Never to zero."""
    axes = {n for k in walk(tree, ast.keyword) if "ax" in (k.arg or "") for n in ast.walk(k)}
    numbers = [c for c in walk(tree, ast.Constant) if type(c.value) is int and c not in axes]
    shaped = {
        n for call in walk(tree, ast.Call) if _SHAPED.search(callee(call)) for n in ast.walk(call)
    }
    extents = {c.value for c in numbers if c in shaped and isinstance(c.value, int)}
    for old in sorted((each for each in extents if each > above), reverse=True):
        for new in dict.fromkeys((1, 2, 4, old // 2)):
            if 0 < new < old:
                yield {c: ast.Constant(new) for c in numbers if c.value == old}


def drop_text_lines(tree: ast.Module) -> Iterator[Changes]:
    """Lines of an IR that is given as text and that no other edit knows."""
    for node, text in long_strings(tree):
        lines = text.splitlines(keepends=True)
        for chunk in chunks(range(len(lines))) if "def @" not in text else ():
            yield {node: ast.Constant("".join(s for i, s in enumerate(lines) if i not in chunk))}
