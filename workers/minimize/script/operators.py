"""Edits that must be made in several places at once, or else the bug goes.

A pattern matches only while the module has its operators, and an expected module equals the
transformed one only while both have the same.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from workers.source.nodes import dotted, strings, walk
from workers.source.tree import Changes

_OPERATOR = re.compile(r"(?:tvm\.)?(?:R|relax|relay)(?:\.op)?(?:\.(?:nn|image))?\.([a-z]\w*)")


def _operator(call: ast.Call) -> str | None:
    """Of `R.nn.relu(x)`, or of the pattern `is_op("relax.nn.relu")(x)`."""
    if isinstance(call.func, ast.Call):
        is_pattern = dotted(call).endswith("is_op")
        return next(strings(call.func), "").rpartition(".")[2] if is_pattern else None
    found = _OPERATOR.fullmatch(dotted(call))
    return found[1] if found else None


def drop_operator(tree: ast.Module) -> Iterator[Changes]:
    """Every use of one operator, in modules and in patterns, becomes one of its operands."""
    uses = defaultdict(list)
    statements = {statement.value for statement in walk(tree, ast.Expr)}
    for call in walk(tree, ast.Call):
        if call.args and call not in statements and (operator := _operator(call)):
            uses[operator].append(call)
    for calls in uses.values():
        for position in range(min(len(call.args) for call in calls)) if calls[1:] else ():
            operands: Changes = {call: call.args[position] for call in calls}
            if all(isinstance(operand, ast.Name | ast.Call) for operand in operands.values()):
                yield operands
