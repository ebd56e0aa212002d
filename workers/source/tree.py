"""Edits a script as a syntax tree, which loses its comments and layout. See also `edits`."""

import ast
import re
from collections.abc import Sequence

from workers.source.nodes import Node, long_strings, walk

Changes = dict[ast.AST, ast.AST | list[ast.stmt] | None]
"""Nodes to replace. None removes one from its list, or empties an optional field."""


def rewrite(node: Node, changes: Changes) -> Node:
    """A copy with the changes made, within the replacements too."""
    fields: dict[str, object] = {}
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            items = [new for item in value for new in _replace(item, changes)]
            is_empty_body = name == "body" and not items and not isinstance(node, ast.Module)
            fields[name] = [ast.Pass()] if is_empty_body else items
        else:
            fields[name] = next(iter(_replace(value, changes)), None)
    return type(node)(**fields)


def _replace(item: object, changes: Changes) -> Sequence[object]:
    if not isinstance(item, ast.AST):
        return [item]
    if item not in changes:
        return [rewrite(item, changes)]
    new = changes.pop(item)  # while inside its replacement, which may contain it
    replacements = new if isinstance(new, list) else [new] if new else []
    done = [copy for one in replacements for copy in _replace(one, changes)]
    changes[item] = new
    return done


def unparse(tree: ast.AST) -> str:
    """Like `ast.unparse`, but text of several lines, such as a Relay module, stays readable."""
    formatted = {part for node in walk(tree, ast.JoinedStr) for part in ast.walk(node)}
    verbatim: Changes = {
        node: ast.Name(f'"""{text}"""')
        for node, text in long_strings(tree)
        if node not in formatted
        and text.replace("\n", "").isprintable()
        and not re.search(r'\\|"""|"\Z', text)
    }
    return ast.unparse(ast.fix_missing_locations(rewrite(tree, verbatim))) + "\n"
