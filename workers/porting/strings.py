"""Renames operators, passes and options that a script names by a string. Other strings stay."""

import ast
import re
from collections.abc import Iterator, Mapping

from workers.porting.names import moved
from workers.source.edits import Edits
from workers.source.flow import origins
from workers.source.nodes import dotted, walk

_TAKES_A_NAME = re.compile(
    r"\b(call_intrin|Call|Op\.get|is_op|register_intrin_lowering|register_op_attr"
    r"|PassContext|func_attr|with_attr|without_attr)$"
)
_NAME = re.compile(r"\w+\.(\w*|%s|\{\w*\})")
"""Whole, or the part of a name to which the script adds the rest."""


def _names_given(tree: ast.Module) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _TAKES_A_NAME.search(dotted(node)):
            yield from (*node.args, *node.keywords)
        elif isinstance(node, ast.Compare) and dotted(node.left).endswith(".op.name"):
            yield from node.comparators


def rename_strings(source: str, table: Mapping[str, str]) -> str:
    tree, edits = ast.parse(source), Edits(source)
    given = {n: n.value for n in origins(tree, _names_given(tree)) if isinstance(n, ast.Constant)}
    # The script may look its own data up by the same names.
    keys = [subscript.slice for subscript in walk(tree, ast.Subscript)]
    keys += [key for mapping in walk(tree, ast.Dict) for key in mapping.keys if key]
    keys += [
        side
        for c in walk(tree, ast.Compare)
        if isinstance(c.ops[0], ast.Eq | ast.NotEq)
        for side in (c.left, *c.comparators)
    ]
    names = set(given.values())
    given |= {k: k.value for k in keys if isinstance(k, ast.Constant) and k.value in names}
    for node, name in given.items():
        if isinstance(name, str) and _NAME.fullmatch(name) and (new := moved(name, table)) != name:
            # Part of an f-string may have the position of the whole.
            edits.replace_within(node, name, new)
    return edits.result()
