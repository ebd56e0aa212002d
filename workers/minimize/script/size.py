"""Which of two scripts is the smaller."""

import ast
import re

from workers.source.nodes import long_strings, walk
from workers.source.parsing import count_lines

LINE_LENGTH = 120


def size(source: str) -> tuple[int, ...]:
    """Lines as the formatter will leave them, then nodes, then the numbers, then the length."""
    tree = ast.parse(source)
    wrapped = sum(2 * (len(line) // LINE_LENGTH) for line in source.splitlines())
    numbers = sum(abs(c.value) for c in walk(tree, ast.Constant) if isinstance(c.value, int))
    numbers += sum(int(n) for _, text in long_strings(tree) for n in re.findall(r"\d{1,9}", text))
    return count_lines(source) + wrapped, len(walk(tree, ast.AST)), numbers, len(source)
