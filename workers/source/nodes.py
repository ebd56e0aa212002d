"""Finds things in a syntax tree."""

import ast
import re
from collections.abc import Iterator
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)

_TVMSCRIPT = re.compile(r"\b(ir_module|prim_func|R\.function|relax\.function|script\.tir)$")


def walk(tree: ast.AST, kind: type[Node]) -> list[Node]:
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def blocks(tree: ast.AST) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    """Every list of statements with its owner, outermost first."""
    for node in ast.walk(tree):
        for name in ("body", "orelse", "finalbody"):
            if (block := getattr(node, name, None)) and isinstance(block, list):
                yield node, block


def strings(node: ast.AST) -> Iterator[str]:
    return (c.value for c in walk(node, ast.Constant) if isinstance(c.value, str))


def long_strings(tree: ast.AST) -> list[tuple[ast.Constant, str]]:
    constants = walk(tree, ast.Constant)
    return [(c, c.value) for c in constants if isinstance(c.value, str) and c.value.count("\n") > 1]


def loads(tree: ast.AST, name: str) -> list[ast.Name]:
    return [n for n in walk(tree, ast.Name) if n.id == name and not isinstance(n.ctx, ast.Store)]


def stores(tree: ast.AST) -> list[str]:
    names = [node.id for node in walk(tree, ast.Name) if isinstance(node.ctx, ast.Store)]
    return names + [argument.arg for argument in walk(tree, ast.arg)]


def binding(statement: ast.AST) -> tuple[str, ast.expr] | None:
    """The name and the value of `name = value`."""
    match statement:
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
        ):
            return name, value
    return None


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name, an attribute, or a call of one."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=value, attr=name):
            return f"{dotted(value)}.{name}"
        case ast.Call(func=function):
            return dotted(function)
    return ""


def callee(node: ast.AST) -> str:
    """What a call calls, as it is written; nothing for any other node."""
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def _decorators(node: ast.AST) -> Iterator[str]:
    return map(dotted, getattr(node, "decorator_list", ()))


def is_decorated(node: ast.AST, *names: str) -> bool:
    return any(decorator.rpartition(".")[2] in names for decorator in _decorators(node))


def is_tvmscript(node: ast.AST) -> bool:
    return any(map(_TVMSCRIPT.search, _decorators(node)))


def is_check(statement: ast.AST) -> bool:
    called = callee(statement.value) if isinstance(statement, ast.Expr) else ""
    return isinstance(statement, ast.Assert) or "assert" in called.rpartition(".")[2]


def sets_resource_limit(tree: ast.AST) -> bool:
    return any(dotted(call).endswith("setrlimit") for call in walk(tree, ast.Call))
