"""Editing a script as a syntax tree. An edit names nodes and what takes their place."""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator, Sequence
from typing import TypeVar

LINE_LENGTH = 120

Changes = dict[ast.AST, ast.AST | list[ast.stmt] | None]
"""Nodes to replace. None removes one from its list, or empties an optional field."""
Node = TypeVar("Node", bound=ast.AST)

_GIVEN = {*dir(builtins), "__file__"}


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


def long_strings(tree: ast.AST) -> list[tuple[ast.Constant, str]]:
    constants = walk(tree, ast.Constant)
    return [(c, c.value) for c in constants if isinstance(c.value, str) and c.value.count("\n") > 1]


def walk(tree: ast.AST, kind: type[Node]) -> list[Node]:
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def blocks(tree: ast.AST) -> Iterator[tuple[ast.AST, list[ast.stmt]]]:
    """Every list of statements with its owner, outermost first."""
    for node in ast.walk(tree):
        for name in ("body", "orelse", "finalbody"):
            if (block := getattr(node, name, None)) and isinstance(block, list):
                yield node, block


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


def callee(node: ast.AST) -> str:
    """The dotted name that a call calls, or nothing."""
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def is_decorated(node: ast.AST, *names: str) -> bool:
    decorators = (ast.unparse(d).partition("(")[0] for d in getattr(node, "decorator_list", ()))
    return any(decorator.rpartition(".")[2] in names for decorator in decorators)


def is_check(statement: ast.AST) -> bool:
    called = callee(statement.value) if isinstance(statement, ast.Expr) else ""
    return isinstance(statement, ast.Assert) or "assert" in called.rpartition(".")[2]


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def statements(code: str) -> list[ast.stmt]:
    return ast.parse(code).body


def undefined_names(source: str) -> set[str]:
    """Raises SyntaxError."""
    top = symtable.symtable(source, "repro.py", "exec")
    wanted, bound, tables = set(), set(_GIVEN), [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                if symbol.is_referenced():
                    wanted.add(symbol.get_name())
    return wanted - bound


def count_lines(source: str) -> int:
    return sum(bool(line) and line[0] != "#" for line in map(str.strip, source.splitlines()))


def size(source: str) -> tuple[int, ...]:
    """Lines as the formatter will leave them, then nodes, then the numbers, then the length."""
    tree = ast.parse(source)
    wrapped = sum(2 * (len(line) // LINE_LENGTH) for line in source.splitlines())
    numbers = sum(abs(c.value) for c in walk(tree, ast.Constant) if isinstance(c.value, int))
    numbers += sum(int(n) for _, text in long_strings(tree) for n in re.findall(r"\d{1,9}", text))
    return count_lines(source) + wrapped, len(walk(tree, ast.AST)), numbers, len(source)
