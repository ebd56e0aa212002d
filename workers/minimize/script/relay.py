"""Edits to a Relay module that a script holds as text."""

import ast
import re
from collections.abc import Iterator, Mapping

from workers.minimize.orders import by_bisection
from workers.source.nodes import long_strings
from workers.source.tree import Changes

_BINDING = re.compile(r"^ *(?:let )?(%\w+)(?::[^=\n]*)? = (.*);.*\n", re.MULTILINE)
_FUNCTION = re.compile(r"^def @\w+\((.*?)\) *(?:->.*)?\{\n(?:.*\n)*?\}\n?", re.MULTILINE)
_COMMENT = re.compile(r" */\*.*?\*/")
_ATTRIBUTE = re.compile(r', \w+=(?:\[(?:[^][]|\[[^][]*\])*\]|"[^"]*"|[\w.-]+)')
_SHAPE = re.compile(r"(?<=Tensor\[\()[\d, ]+")


def reduce_text(types: Mapping[str, str], tree: ast.Module) -> Iterator[Changes]:
    """`types` are those of the bindings, as a run showed them."""
    for node, text in long_strings(tree):
        if "def @" in text:
            for smaller in proposals(text, types):
                yield {node: ast.Constant(smaller)}


def proposals(text: str, types: Mapping[str, str]) -> Iterator[str]:
    yield _COMMENT.sub("", text)
    text = _COMMENT.sub("", text)
    for function in _FUNCTION.finditer(text):
        before, after = text[: function.start()], text[function.end() :]
        yield before + after
        for smaller in _of_function(function[0], types):
            yield before + _swept(smaller) + after
    for attribute in _ATTRIBUTE.finditer(text):
        yield text[: attribute.start()] + text[attribute.end() :]
    extents = {int(n) for shape in _SHAPE.findall(text) for n in re.findall(r"\d+", shape)}
    for old in sorted(extents, reverse=True):
        for new in (1, 2):
            if new < old:
                yield _with_extent(text, old, new)


def _with_extent(text: str, old: int, new: int) -> str:
    return _SHAPE.sub(lambda shape: re.sub(rf"\b{old}\b", str(new), shape[0]), text)


def _of_function(function: str, types: Mapping[str, str]) -> Iterator[str]:
    bindings = list(_BINDING.finditer(function))
    for bound in by_bisection(bindings):
        earlier = f"{function[: bound.start()]}  {bound[2]}\n}}\n"
        yield re.sub(r"\) *->.*\{", ") {", earlier, count=1)
    for bound in bindings[::-1]:
        rest = function[: bound.start()] + function[bound.end() :]
        if bound[1] in types:
            name = f"%v{bound[1][1:]}"
            declared = rest.replace("(", f"({name}: {types[bound[1]]}, ", 1).replace(", )", ")", 1)
            yield _renamed(declared, bound[1], name)
        for operand in dict.fromkeys(re.findall(r"%\w+", bound[2])):
            yield _renamed(rest, bound[1], operand)
    yield function


def _renamed(text: str, old: str, new: str) -> str:
    return re.sub(rf"{old}\b", new, text)


def _is_read(name: str, function: str) -> bool:
    return len(re.findall(rf"{re.escape(name)}\b", function)) > 1


def _swept(function: str) -> str:
    """Without the bindings and parameters that nothing reads."""
    for bound in list(_BINDING.finditer(function))[::-1]:
        if not _is_read(bound[1], function):
            function = function[: bound.start()] + function[bound.end() :]
    if header := _FUNCTION.match(function):
        parameters = re.split(r", *(?=%)", header[1])
        read = [p for p in parameters if _is_read(p.partition(":")[0].strip(), function)]
        function = function.replace(header[1], ", ".join(read), 1)
    return function
