"""Variants of a script, each with one thing changed: an option, a dtype, a symbol or a size."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from workers.source.edits import replaced
from workers.source.nodes import dotted, strings, walk
from workers.source.parsing import parse
from workers.source.tree import rewrite, unparse

MOST_SIZES = 3
FIXED_EXTENT = "4"
_TAKES_OPTIONS = re.compile(r"\bfrom_\w+$|\btransform\.[A-Z]\w+$|\bPassContext$")
_IS_OPERATOR = re.compile(r"^(R|relax|relay|topi|torch|F|nn)\.(?!function$)")
_HAS_NO_ATTRIBUTES = re.compile(r"\.(transform|build|compile|[A-Z])")
_TAKES_SIZES = re.compile(
    r"\b(Tensor|Buffer|(match|alloc|decl)_buffer|placeholder|compute|var|grid|serial|spatial|reduce"
    r"|reduce_axis|range|arange|zeros|ones|empty|randn?|standard_normal|reshape)$"
)
# Never a narrower one, whose rounding or overflow would pass for the bug.
_WIDER = {"float16": "float32", "bfloat16": "float32", "float32": "float64"}
_WIDER |= {"bool": "int32", "int8": "int32", "uint8": "int32", "int16": "int32", "int32": "int64"}


@dataclass(frozen=True)
class ScriptVariant:
    what: str
    old: str
    new: str
    source: str


def options(source: str, *, of_operators: bool) -> Iterator[ScriptVariant]:
    """An operator's option changes the right result, so a script's own check would not hold."""
    tree = parse(source) or ast.Module([], [])
    for call in walk(tree, ast.Call):
        name = dotted(call)
        is_operator = of_operators and _IS_OPERATOR.search(name) and not _TAKES_SIZES.search(name)
        if not (_TAKES_OPTIONS.search(name) or is_operator):
            continue
        for keyword in call.keywords:
            old = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
            if keyword.arg and (isinstance(old, bool) or (keyword.arg == "opt_level" and old)):
                new = str(not old if isinstance(old, bool) else 0)
                yield ScriptVariant(
                    keyword.arg, str(old), new, replaced(source, {keyword.value: new})
                )
            elif keyword.arg and is_operator and not _HAS_NO_ATTRIBUTES.search(name):
                without = unparse(rewrite(tree, {keyword: None}))
                given = ast.unparse(keyword.value)[:100]
                yield ScriptVariant(keyword.arg, given, "its default", without)


def dtypes(source: str) -> Iterator[ScriptVariant]:
    tree = parse(source) or ast.Module([], [])
    for old in dict.fromkeys([*strings(tree), *(each.attr for each in walk(tree, ast.Attribute))]):
        if new := _WIDER.get(old):
            yield ScriptVariant("dtype", old, new, re.sub(rf"\b{old}\b", new, source))


def _extents(tree: ast.Module) -> Iterator[ast.Constant]:
    for call in walk(tree, ast.Call):
        shapes = [*call.args, *(k.value for k in call.keywords if k.arg == "shape")]
        for given in shapes if _TAKES_SIZES.search(dotted(call)) else ():
            if isinstance(given, ast.Tuple | ast.List):
                yield from (item for item in given.elts if isinstance(item, ast.Constant))
            elif isinstance(given, ast.Constant) and type(given.value) is int:
                yield given


def symbols(source: str) -> Iterator[ScriptVariant]:
    """All symbolic extents become one number, in TVMScript's shapes and their declarations."""
    tree = parse(source) or ast.Module([], [])
    named = [item for item in _extents(tree) if isinstance(item.value, str)]
    names = {item.value for item in named}
    declarations = [
        statement.value
        for statement in walk(tree, ast.Assign)
        if ast.unparse(statement.targets[0]) in names
    ]
    if named:
        fixed = replaced(source, dict.fromkeys([*named, *declarations], FIXED_EXTENT))
        yield ScriptVariant("dimensions", "symbolic", "fixed", fixed)


def sizes(source: str) -> Iterator[ScriptVariant]:
    """One extent is made larger wherever a shape has it, so that the shapes still agree."""
    tree = parse(source) or ast.Module([], [])
    extents: dict[int, list[ast.expr]] = {}
    for item in _extents(tree):
        if type(item.value) is int:
            extents.setdefault(item.value, []).append(item)
    # A check that spells the extent out would pass with any other, whatever TVM does.
    checks = [ast.unparse(check.test) for check in walk(tree, ast.Assert)]
    spelled_out = set(re.findall(r"(?<![\w.\[])\d+\b", " ".join(checks)))
    for old in sorted(old for old in extents if str(old) not in spelled_out)[:MOST_SIZES]:
        larger = replaced(source, dict.fromkeys(extents[old], str(old + 1)))
        yield ScriptVariant("extent", str(old), str(old + 1), larger)
