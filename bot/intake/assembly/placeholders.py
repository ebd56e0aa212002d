"""Runs a script as far as its first placeholder, since the failure may come before that.

A placeholder must not reach TVM, which could fail on it and so confirm a bug that is none.
"""

import ast
from dataclasses import replace

from bot.intake.assembly.scripts import uses_tvm
from bot.intake.text.code import Code
from bot.intake.text.document import Piece
from workers.reasons.intake import Repair
from workers.source.nodes import is_tvmscript

_STOP = "left_out_by_the_reporter"
"""An undefined name. The judge takes its NameError for a gap in the script."""


def up_to_placeholders(script: Piece) -> Piece | None:
    """The script with a stop in place of each gap. None if nothing of TVM's comes before one."""
    code = script.code
    if not code.placeholders:
        return None
    lines = code.source.split("\n")
    gaps = _statements_with_gaps(code.tree.body) if code.parses else []
    first = min(map(_first_line, gaps)) if gaps else _last_whole_line(lines, code.placeholders) + 1
    if not uses_tvm(Code("\n".join(lines[: first - 1]))):
        return None
    for gap in reversed(gaps):
        lines[_first_line(gap) - 1 : gap.end_lineno] = [" " * gap.col_offset + _STOP]
    stopped = Code("\n".join(lines if gaps else [*lines[: first - 1], _STOP]))
    if not stopped.parses or stopped.placeholders:
        return None
    return replace(script, code=stopped, changes=(*script.changes, Repair.UP_TO_PLACEHOLDER()))


def _statements_with_gaps(block: list[ast.stmt]) -> list[ast.stmt]:
    """The innermost ones. TVMScript is parsed and never run, so there it is the whole function."""
    found = []
    for statement in block:
        if Code(ast.unparse(statement)).placeholders:
            inner = [] if is_tvmscript(statement) else getattr(statement, "body", [])
            found += _statements_with_gaps(inner) or [statement]
    return found


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _last_whole_line(lines: list[str], placeholders: list[str]) -> int:
    """In code that does not parse, where the last top-level statement before the first gap ends."""
    gap = next((n for n, line in enumerate(lines) if any(p in line for p in placeholders)), 0)
    return next((n for n in range(gap, 0, -1) if lines[n][:1].strip(" \t)]}#")), 0)
