"""Follows a value back to the literals that it may have come from."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from workers.source.nodes import dotted, stores, walk


def origins(tree: ast.Module, values: Iterable[ast.AST]) -> list[ast.AST]:
    """The nodes of these values, and of all that is assigned, passed or returned into them.

    It goes by name alone, so it may find too much, and it does not enter other calls' arguments.
    """
    sources = defaultdict(list)
    for name, value in _flows(tree):
        sources[name].append(value)
    found: dict[ast.AST, None] = {}
    pending = list(values)
    while pending:
        if (node := pending.pop()) in found:
            continue
        found[node] = None
        if isinstance(node, ast.Name):
            pending += sources.pop(node.id, ())
        elif isinstance(node, ast.Call) and not _passes_through(node):
            pending.append(node.func)
        else:
            pending += ast.iter_child_nodes(node)
    return list(found)


def _passes_through(call: ast.Call) -> bool:
    return dotted(call).rpartition(".")[2] in (
        "dedent",
        "dict",
        "enumerate",
        "list",
        "sorted",
        "str",
        "tuple",
        "zip",
    )


def _flows(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    calls = defaultdict(list)
    for call in walk(tree, ast.Call):
        calls[dotted(call).rpartition(".")[2]].append(call)
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=targets, value=value):
                yield from (flow for target in targets for flow in _unpacked(target, value))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield from _unpacked(target, value)
            case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items):
                for item in getattr(items, "elts", [items]):
                    yield from _unpacked(target, item)
            case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
                yield from _unpacked(target, value)
            case ast.FunctionDef():
                yield from _through_function(node, calls[node.name])


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.AST]]:
    targets, values = getattr(target, "elts", None), getattr(value, "elts", None)
    if targets and values and len(targets) == len(values):
        for pair in zip(targets, values, strict=True):
            yield from _unpacked(*pair)
    else:
        yield from ((name, value) for name in stores(target))


def _through_function(
    function: ast.FunctionDef, calls: list[ast.Call]
) -> Iterator[tuple[str, ast.AST]]:
    names = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    yield from zip(names[::-1], function.args.defaults[::-1], strict=False)
    for call in calls:
        yield from zip(names, call.args, strict=False)
        yield from ((keyword.arg, keyword.value) for keyword in call.keywords if keyword.arg)
    for mark in function.decorator_list:
        if isinstance(mark, ast.Call) and dotted(mark).endswith("parametrize") and mark.args[1:]:
            yield from ((n, mark.args[1]) for n in re.findall(r"\w+", ast.unparse(mark.args[0])))
    yield from ((function.name, r.value) for r in walk(function, ast.Return) if r.value)
