"""What an edit leaves behind: definitions that nothing reads any more, and stale outputs."""

import ast
from collections import Counter

from workers.source.nodes import binding, blocks, callee, is_decorated, walk
from workers.source.tree import Changes, rewrite

Definition = tuple[str, str]
"""The function that it is in, or nothing; and its name."""


def is_output(statement: ast.AST) -> bool:
    return isinstance(statement, ast.Expr) and callee(statement.value).endswith(".output")


def is_dataflow(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and callee(node.items[0].context_expr).endswith(".dataflow")


def reads(node: ast.AST) -> Counter[str]:
    """How often each name is read. To list a binding in `R.output` is not to read it."""
    found: Counter[str] = Counter()
    pending = [node]
    while pending:
        current = pending.pop()
        if isinstance(current, ast.Name) and not isinstance(current.ctx, ast.Store):
            found[current.id] += 1
        elif isinstance(current, ast.AugAssign) and isinstance(current.target, ast.Name):
            found[current.target.id] += 1
        children = list(ast.iter_child_nodes(current))
        pending += [c for c in children if not (is_dataflow(current) and is_output(c))]
    return found


def _own_statements(scope: ast.AST) -> list[ast.stmt]:
    found = []
    for child in ast.iter_child_nodes(scope):
        if isinstance(child, ast.stmt):
            found.append(child)
        if isinstance(child, ast.stmt | ast.ExceptHandler) and not hasattr(child, "decorator_list"):
            found += _own_statements(child)
    return found


def unread(tree: ast.Module) -> dict[Definition, list[ast.stmt]]:
    found: dict[Definition, list[ast.stmt]] = {}
    for scope in (tree, *walk(tree, ast.FunctionDef)):
        read = reads(scope)
        for statement in _own_statements(scope):
            name = (binding(statement) or [getattr(statement, "name", "")])[0]
            if name and (not read[name] or read[name] == reads(statement)[name]):
                found.setdefault((getattr(scope, "name", ""), name), []).append(statement)
    mentioned = {node.attr for node in walk(tree, ast.Attribute)}
    mentioned |= {node.value for node in walk(tree, ast.Constant) if isinstance(node.value, str)}
    for module in walk(tree, ast.ClassDef):
        for function in module.body if is_decorated(module, "ir_module") else ():
            if isinstance(function, ast.FunctionDef) and function.name not in {"main", *mentioned}:
                found[module.name, function.name] = [function]
    return found


def sweep(tree: ast.Module, spared: set[Definition]) -> ast.Module:
    """Remove what is unread, but for the spared: an unread result may be where the bug shows."""
    while dead := [s for key, found in unread(tree).items() if key not in spared for s in found]:
        tree = rewrite(tree, dict.fromkeys(dead))
    return rewrite(tree, unused_imports(tree))


def unused_imports(tree: ast.Module) -> Changes:
    read = reads(tree)
    changes: Changes = {}
    for statement in ast.walk(tree):
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            continue
        if getattr(statement, "module", "") == "__future__":
            continue
        unused = [
            alias
            for alias in statement.names
            if alias.name != "*" and not read[(alias.asname or alias.name).partition(".")[0]]
        ]
        changes |= dict.fromkeys([statement] if unused == statement.names else unused)
    return changes


def mend(tree: ast.Module) -> ast.Module:
    """Make each dataflow block output what is read after it, and drop what does nothing."""
    changes: Changes = {}
    for _, block in blocks(tree):
        if len(block) > 1:
            changes |= dict.fromkeys(s for s in block if isinstance(s, ast.Pass))
        for position, statement in enumerate(block):
            if isinstance(statement, ast.Return):
                changes |= dict.fromkeys(block[position + 1 :])
            if not (isinstance(statement, ast.With) and is_dataflow(statement)):
                continue
            later = sum(map(reads, block[position + 1 :]), Counter[str]())
            bound = dict.fromkeys(
                name.id for name in walk(statement, ast.Name) if isinstance(name.ctx, ast.Store)
            )
            wanted: list[ast.expr] = [ast.Name(name, ast.Load()) for name in bound if later[name]]
            for output in filter(is_output, statement.body):
                assert isinstance(output, ast.Expr) and isinstance(output.value, ast.Call)
                if wanted:
                    changes[output.value] = ast.Call(output.value.func, wanted, [])
                else:
                    changes[output] = None
            if all(is_output(s) or isinstance(s, ast.Pass) for s in statement.body):
                changes[statement] = None
    return rewrite(tree, changes)
