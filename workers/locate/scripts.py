"""Variants of a script, each with one thing changed: an option, a dtype or a size."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from workers.source.edits import replaced
from workers.source.nodes import dotted, strings, walk
from workers.source.parsing import parse

MOST_SIZES = 3
_TAKES_OPTIONS = re.compile(r"\bfrom_\w+$|\btransform\.[A-Z]\w+$|\bPassContext$")
_IS_OPERATOR = re.compile(r"^(R|relax|relay|topi|torch|F|nn)\.(?!function$)")
_TAKES_SIZES = re.compile(
    r"\b(Tensor|Buffer|(match|alloc|decl)_buffer|placeholder|compute|var|grid|serial|spatial|reduce"
    r"|reduce_axis|range|arange|zeros|ones|empty|randn?|standard_normal|reshape)$"
)
# Never a narrower one, whose rounding or overflow would pass for the bug.
_WIDER = {"float16": "float32", "bfloat16": "float32", "float32": "float64"}
_WIDER |= {"int8": "int32", "uint8": "int32", "int16": "int32", "int32": "int64"}


@dataclass(frozen=True)
class ScriptVariant:
    what: str
    old: str
    new: str
    source: str


def options(source: str, *, of_operators: bool) -> Iterator[ScriptVariant]:
    """An operator's option changes the right result, so a script's own check would not hold."""
    for call in walk(parse(source) or ast.Module([], []), ast.Call):
        name = dotted(call)
        if not (_TAKES_OPTIONS.search(name) or (of_operators and _IS_OPERATOR.search(name))):
            continue
        for keyword in call.keywords:
            old = keyword.value.value if isinstance(keyword.value, ast.Constant) else None
            if keyword.arg and (isinstance(old, bool) or (keyword.arg == "opt_level" and old)):
                new = str(not old if isinstance(old, bool) else 0)
                yield ScriptVariant(
                    keyword.arg, str(old), new, replaced(source, {keyword.value: new})
                )


def dtypes(source: str) -> Iterator[ScriptVariant]:
    for old in dict.fromkeys(strings(parse(source) or ast.Module([], []))):
        if new := _WIDER.get(old):
            yield ScriptVariant("dtype", old, new, re.sub(rf"\b{old}\b", new, source))


def sizes(source: str) -> Iterator[ScriptVariant]:
    """One extent is made larger wherever a shape has it, so that the shapes still agree."""
    extents: dict[int, list[ast.expr]] = {}
    for call in walk(parse(source) or ast.Module([], []), ast.Call):
        if not _TAKES_SIZES.search(dotted(call)):
            continue
        for given in [*call.args, *(k.value for k in call.keywords if k.arg == "shape")]:
            for item in given.elts if isinstance(given, ast.Tuple | ast.List) else [given]:
                if isinstance(item, ast.Constant) and type(item.value) is int:
                    extents.setdefault(item.value, []).append(item)
    for old in sorted(extents)[:MOST_SIZES]:
        larger = replaced(source, dict.fromkeys(extents[old], str(old + 1)))
        yield ScriptVariant("extent", str(old), str(old + 1), larger)
