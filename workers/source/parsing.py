"""From text to a syntax tree."""

import ast
import warnings

MAX_DEPTH = 120
"""A deeper tree overflows the stack of whatever walks it."""


def parse(source: str) -> ast.Module | None:
    """None for text that is not Python, or is nested too deeply to work on."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    return None


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def statements(code: str) -> list[ast.stmt]:
    return ast.parse(code).body


def count_lines(source: str) -> int:
    """Lines that are neither blank nor comments."""
    return sum(bool(line) and line[0] != "#" for line in map(str.strip, source.splitlines()))
