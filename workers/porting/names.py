"""Renames dotted names, in imports and where they are used."""

import ast
from collections.abc import Iterator, Mapping

from workers.source.edits import Edits
from workers.source.names import full_name, imported

# `import tvm` does not load these.
_NEEDS_IMPORT = ("tvm_ffi", "tvm.s_tir.dlight", "tvm.s_tir.meta_schedule")


def _moved(name: str, table: Mapping[str, str]) -> str:
    prefix = name
    while prefix and prefix not in table:
        prefix = prefix.rpartition(".")[0]
    return table[prefix] + name[len(prefix) :] if prefix else name


def _uses(node: ast.AST, bound: Mapping[str, str]) -> Iterator[tuple[ast.Attribute, str]]:
    if isinstance(node, ast.Attribute) and (name := full_name(node, bound)):
        yield node, name
    else:
        for child in ast.iter_child_nodes(node):
            yield from _uses(child, bound)


def _import_of(name: str, local: str | None) -> str:
    module, _, last = name.rpartition(".")
    if not module or local is None:
        return f"import {name}" + (f" as {local}" if local not in (None, name) else "")
    return f"from {module} import {last}" + (f" as {local}" if local != last else "")


def _rewritten(node: ast.Import | ast.ImportFrom, table: Mapping[str, str]) -> list[str]:
    """The statements that bind the same names to their new places; none if nothing moved."""
    module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    names = [(module + alias.name, alias) for alias in node.names]
    if all(_moved(name, table) == name for name, _ in names):
        return []
    statements = []
    for name, alias in names:
        local = alias.asname or (alias.name if module or "." not in name else None)
        statements.append(_import_of(_moved(name, table), local))
    return statements


def rename(source: str, table: Mapping[str, str]) -> str:
    tree, edits = ast.parse(source), Edits(source)
    bound = imported(tree)
    needed = set()
    for node, name in _uses(tree, bound):
        local, _, rest = ast.unparse(node).partition(".")
        new, root = _moved(name, table), _moved(bound[local], table)
        if new == f"{root}.{rest}":
            continue
        if new.startswith(f"{root}."):
            edits.replace(node, local + new[len(root) :])
        else:
            edits.replace(node, new)
            needed.add(new.partition(".")[0])
        needed |= {module for module in _NEEDS_IMPORT if new.startswith(f"{module}.")}

    imports = [n for n in ast.walk(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
    lines = source.encode().splitlines()
    extra = [f"import {module}" for module in sorted(needed - set(bound))]
    for statement in imports:
        statements = _rewritten(statement, table)
        if extra and "tvm" in (text := ast.unparse(statement)):
            statements, extra = [*extra, *(statements or [text])], []
        if statements:
            lead = lines[statement.lineno - 1][: statement.col_offset].decode()
            edits.replace(statement, ("; " if lead.strip() else f"\n{lead}").join(statements))
    return edits.result()
