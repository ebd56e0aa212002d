"""Goes once its last importer reads `workers.source`."""

from workers.minimize.script.size import LINE_LENGTH, size
from workers.source.names import undefined_names
from workers.source.nodes import (
    Node,
    binding,
    blocks,
    callee,
    is_check,
    is_decorated,
    loads,
    long_strings,
    stores,
    walk,
)
from workers.source.parsing import count_lines, expression, statements
from workers.source.tree import Changes, rewrite, unparse

__all__ = [
    "LINE_LENGTH",
    "Changes",
    "Node",
    "binding",
    "blocks",
    "callee",
    "count_lines",
    "expression",
    "is_check",
    "is_decorated",
    "loads",
    "long_strings",
    "rewrite",
    "size",
    "statements",
    "stores",
    "undefined_names",
    "unparse",
    "walk",
]
