"""Which lines of a script can depend on TVM. A check on any other says nothing about it.

It errs towards "can": order is ignored, and parameters and unknown modules count as TVM's.
"""

import ast
import functools
import sys
from collections.abc import Sequence

from repro_templates.formats import FORMATS

_UNRELATED = {*sys.stdlib_module_names, "numpy", "onnx", "onnxruntime", "scipy", "pytest"}
_UNRELATED |= {package for format in FORMATS.values() for package in format.packages}
_OPAQUE = {"subprocess", "multiprocessing", "importlib", "exec", "eval", "open"}
# These ask TVM about the machine, and not for any work.
_QUERIES = {"exist", "enabled", "device_enabled", "__version__", "hasattr"}
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@functools.cache
def lines_about_tvm(source: str) -> set[int]:
    names, lines = set(_OPAQUE), set[int]()
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                root = (getattr(node, "module", None) or alias.name).partition(".")[0]
                if root not in _UNRELATED or root in _OPAQUE:
                    names.add(alias.asname or alias.name.partition(".")[0])
    known = -1
    while known < len(names):
        known = len(names)
        _spread_in_order(tree.body, names, lines, "*" in names)
    return lines


def _spread_in_order(
    statements: Sequence[ast.AST], names: set[str], lines: set[int], decided_by_tvm: bool
) -> None:
    """Where TVM's result can make the script leave early, it also decides all that follows."""
    for statement in statements:
        _spread(statement, names, lines, decided_by_tvm)
        if isinstance(statement, ast.If | ast.Try | ast.For | ast.While | ast.With):
            exits = (node for node in ast.walk(statement) if _leaves(node))
            decided_by_tvm |= any(getattr(node, "lineno", 0) in lines for node in exits)


def _leaves(node: ast.AST) -> bool:
    exits = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("exit")
    return exits or isinstance(node, ast.Return | ast.Raise | ast.Continue | ast.Break)


def _spread(statement: ast.AST, names: set[str], lines: set[int], decided_by_tvm: bool) -> None:
    inner = [n for name in _BLOCKS for n in getattr(statement, name, [])]
    head = [n for c in ast.iter_child_nodes(statement) if c not in inner for n in ast.walk(c)]
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        if _mentions(list(ast.walk(statement)), names):
            names.add(statement.name)
    elif isinstance(statement, ast.Try | ast.With):
        decided_by_tvm |= _mentions(list(ast.walk(statement)), names)
    elif not any(getattr(n, "attr", getattr(n, "id", "")) in _QUERIES for n in _test(statement)):
        decided_by_tvm |= _mentions(head, names)
    if decided_by_tvm:
        lines.update(getattr(node, "lineno", 0) for node in (statement, *head))
        names.update(filter(None, map(_changed, head)))
    _spread_in_order(inner, names, lines, decided_by_tvm)


def _test(statement: ast.AST) -> list[ast.AST]:
    return list(ast.walk(statement.test)) if isinstance(statement, ast.Assert | ast.If) else []


def _mentions(nodes: list[ast.AST], names: set[str]) -> bool:
    return any(isinstance(node, ast.Name) and node.id in names for node in nodes)


def _changed(node: ast.AST) -> str | None:
    """The name in `a = ...`, `a[i] = ...` or `a.append(...)`."""
    if isinstance(node, ast.Attribute) and node.attr in ("append", "add", "extend", "update"):
        node = node.value if ast.unparse(node.value) != "np" else ast.Pass()
    elif not isinstance(getattr(node, "ctx", None), ast.Store):
        return None
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
