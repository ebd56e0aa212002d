"""Finds the statements by which a script replaces a part of TVM, and takes them out."""

import ast
import re

from workers.source.edits import Edits
from workers.source.names import full_name, imported
from workers.source.nodes import dotted, strings, walk

_SETTERS = re.compile(r"(^|\.)(setattr|patch|patch\.object|patch\.dict)(\.start)?$")
_REGISTERS_A_RULE = re.compile(r"register_(legalize|op_attr|intrin_lowering|gradient|strategy)$")


def without_overrides(source: str) -> tuple[str, str] | None:
    """The script on TVM as it is, and the first line that was taken out. None if it has none."""
    tree, edits, found = ast.parse(source), Edits(source), list[ast.stmt | ast.expr]()
    bound = imported(tree)
    for statement in walk(tree, ast.stmt):
        match statement:
            case ast.Assign(targets=[ast.Attribute() | ast.Subscript() as target]):
                if _is_tvms(target, bound):
                    found.append(statement)
                    edits.replace(statement, "pass")
            case ast.Expr(value=value) if _overrides(value, bound):
                found.append(statement)
                edits.replace(statement, "pass")
            case ast.FunctionDef(decorator_list=decorators):
                for decorator in (each for each in decorators if _overrides(each, bound)):
                    found.append(decorator)
                    edits.replace(decorator, "(lambda function: function)")
            case ast.With(items=items):
                for patch in (i.context_expr for i in items if _overrides(i.context_expr, bound)):
                    found.append(patch)
                    edits.replace(patch, "__import__('contextlib').nullcontext()")
    if not found:
        return None
    first = min(found, key=lambda node: node.lineno)
    return edits.result(), edits.text(first).partition("\n")[0]


def _is_tvms(node: ast.expr, bound: dict[str, str]) -> bool:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return (full_name(node, bound) or "").startswith("tvm")


def _overrides(node: ast.expr, bound: dict[str, str]) -> bool:
    for call in walk(node, ast.Call):
        if _SETTERS.search(dotted(call)) and call.args:
            path = next(strings(call.args[0]), "")
            if _is_tvms(call.args[0], bound) or path.startswith("tvm."):
                return True
        forced = any(keyword.arg == "override" for keyword in call.keywords)
        registers = _REGISTERS_A_RULE.search(dotted(call)) or forced
        if registers and _is_tvms(call.func, bound):
            return True
    return False
