"""Renames dotted names, in imports and where they are used; and the members of any object."""

import ast
import re
from collections.abc import Iterator, Mapping

from workers.source.edits import Edits
from workers.source.names import full_name, imported
from workers.source.nodes import dotted, walk
from workers.tvm_api.renames import NOT_LOADED_BY_IMPORT_TVM

Import = ast.Import | ast.ImportFrom
_IMPORTABLE = re.compile(r"([a-z_]\w*\.)*(\w+|\*)")


def moved(name: str, table: Mapping[str, str]) -> str:
    """By the longest prefix that the table has."""
    prefix = name
    while prefix and prefix not in table:
        prefix = prefix.rpartition(".")[0]
    return table[prefix] + name[len(prefix) :] if prefix else name


def _uses(node: ast.AST, bound: Mapping[str, str]) -> Iterator[tuple[ast.expr, str]]:
    if isinstance(node, ast.Attribute | ast.Name) and (name := full_name(node, bound)):
        yield node, name
    else:
        for child in ast.iter_child_nodes(node):
            yield from _uses(child, bound)


def _imports(tree: ast.AST) -> list[Import]:
    return [node for node in ast.walk(tree) if isinstance(node, Import)]


def _aliases(node: Import) -> list[tuple[str, str | None]]:
    """Each full name, and what it is bound to; nothing for `import a.b`."""
    module = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return [
        (module + a.name, a.asname or (a.name if module or "." not in a.name else None))
        for a in node.names
    ]


def _import_of(name: str, local: str | None) -> list[str]:
    module, _, last = name.rpartition(".")
    if not _IMPORTABLE.fullmatch(name):
        return ["import tvm", f"{local} = {name}"]
    if not module or local is None:
        return [f"import {name}" + (f" as {local}" if local not in (None, name) else "")]
    return [f"from {module} import {last}" + (f" as {local}" if local != last else "")]


def _rewritten(node: Import, table: Mapping[str, str]) -> list[str]:
    """The statements that bind the same names to their new places; none if nothing moved."""
    if all(moved(name, table) == name for name, _ in _aliases(node)):
        return []
    statements = []
    for name, local in _aliases(node):
        statements += _import_of(moved(name, table), local)
        if local is None and (root := name.partition(".")[0]) in table:
            statements += _import_of(table[root], root)
    return statements


def _replace(edits: Edits, source: str, node: Import, statements: list[str]) -> None:
    lead = source.encode().splitlines()[node.lineno - 1][: node.col_offset].decode()
    edits.replace(node, ("; " if lead.strip() else f"\n{lead}").join(statements))


def rename(source: str, table: Mapping[str, str]) -> str:
    tree, edits = ast.parse(source), Edits(source)
    bound = imported(tree)
    needed = set()
    for node, name in _uses(tree, bound):
        local, dot, rest = ast.unparse(node).partition(".")
        new, root = moved(name, table), moved(bound[local], table)
        if new == root + dot + rest:
            continue
        if new.startswith(f"{root}."):
            edits.replace(node, local + new[len(root) :])
        else:
            edits.replace(node, new)
            needed.update(re.findall(r"\btvm\w*", new)[:1])
        needed |= {name for name in NOT_LOADED_BY_IMPORT_TVM if f"{new}.".startswith(f"{name}.")}

    there = {*bound, *(name for n in _imports(tree) for name, local in _aliases(n) if not local)}
    extra = [f"import {module}" for module in sorted(needed - there)]
    for statement in _imports(tree):
        statements = _rewritten(statement, table)
        if extra and re.search("tvm|topi", text := ast.unparse(statement)):
            statements, extra = [*extra, *(statements or [text])], []
        if statements:
            _replace(edits, source, statement, statements)
    return edits.result()


def drop_removed(source: str, table: Mapping[str, str]) -> str:
    """Without the unused imports, the marks on tests and the keywords that TVM no longer has."""
    tree, edits = ast.parse(source), Edits(source)
    bound = imported(tree)
    for function in walk(tree, ast.FunctionDef):
        for mark in function.decorator_list:
            if full_name(mark, bound) in table:
                edits.splice(edits.span(mark)[0] - len("@"), edits.span(mark)[1], "")
    for call in walk(tree, ast.Call):
        keywords = [keyword for keyword in call.keywords if keyword.arg not in table]
        if keywords != call.keywords and (full_name(call.func, bound) or "").startswith("tvm"):
            edits.replace(call, ast.unparse(ast.Call(call.func, call.args, keywords)))
    used = [f"{name}." for _, name in _uses(tree, bound)]

    def is_needless(name: str) -> bool:
        is_used = name.endswith("*") or any(use.startswith(f"{name}.") for use in used)
        return moved(name, table) != name and not is_used

    for statement in _imports(tree):
        aliases = _aliases(statement)
        if kept := [alias for alias in aliases if not is_needless(alias[0])]:
            statements = [line for alias in kept for line in _import_of(*alias)]
        else:
            statements = ["import tvm"]
        if kept != aliases:
            _replace(edits, source, statement, statements)
    return edits.result()


def rename_members(source: str, table: Mapping[str, str]) -> str:
    """What the script defines itself, and what belongs to another library, keeps its name."""
    tree, edits = ast.parse(source), Edits(source)
    bound = imported(tree)
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    members = {a.attr for a in walk(tree, ast.Attribute) if isinstance(a.ctx, ast.Store)}
    members |= {getattr(s, "name", "") for owner in walk(tree, ast.ClassDef) for s in owner.body}

    def is_foreign(node: ast.expr) -> bool:
        return not (full_name(node, bound) or "tvm").startswith("tvm")

    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr in table:
            if not (node.attr in members or is_foreign(node)):
                end = edits.span(node)[1]
                edits.splice(end - len(node.attr), end, table[node.attr])
        elif isinstance(node, ast.Call):
            if dotted(node).rpartition(".")[2] in own or is_foreign(node.func):
                continue
            for keyword in node.keywords:
                if keyword.arg and keyword.arg in table:
                    start = edits.span(keyword)[0]
                    edits.splice(start, start + len(keyword.arg), table[keyword.arg])
    return edits.result()
