"""Adds two checks to a script that only prints IR. Neither needs an expected result."""

import ast
import re

from bot.intake.text.code import Code
from repro_templates.templates import template_source
from workers.model.case import Program
from workers.reasons.intake import Described
from workers.source.edits import replaced
from workers.source.nodes import is_check, walk

_MAKES_IR = re.compile(r"\btransform\.|\bfrom_(onnx|fx|exported_program|tflite)\(|\bSchedule\(")
_DOES_MORE = re.compile(r"\b(compile|build)\(|\brelay\b|check_well_formed ?= ?False")


def with_ir_checks(script: Program) -> Program | None:
    """The script, made to check that the last IR it prints is well formed and parses back."""
    code = Code(script.source)
    if not _MAKES_IR.search(code.source) or _DOES_MORE.search(code.source):
        return None
    if any(map(is_check, code.nodes)):
        return None
    shown = [(s, value) for s in walk(code.tree, ast.Expr) if (value := _shown(s.value))]
    if not shown:
        return None
    statement, value = max(shown, key=lambda pair: pair[0].lineno)
    checking = replaced(code.source, {statement: f"check_ir({ast.unparse(value)})"})
    checked = Code(f"{template_source('snippets/printed_ir')}\n\n{checking}")
    if "__future__" in code.imports or not checked.parses:
        return None
    description = Described.WITH_IR_CHECKS(script=script.description)
    return script.but(source=checked.source, origin="driver", description=description)


def _shown(node: ast.expr) -> ast.expr | None:
    """The module in `mod.show()`, `print(mod["main"].script())` or `print(mod)`."""
    match node:
        case ast.Call(func=ast.Attribute(value=value, attr="show" | "script")):
            return value.value if isinstance(value, ast.Subscript) else value
        case ast.Call(func=ast.Name(id="print"), args=[*_, last]):
            may_be_one = isinstance(last, ast.Name) or _MAKES_IR.search(ast.unparse(last))
            return _shown(last) or (last if may_be_one else None)
    return None
