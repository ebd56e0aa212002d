"""What can be told about Python text without running it."""

import ast
import re
from functools import cached_property

from workers.source.names import Source
from workers.source.nodes import dotted, is_tvmscript, strings

_PRINTED_VALUES = ("array", "tensor", "torch.Size", "dtype")
_ANGLE_PLACEHOLDER = re.compile(
    r"(?<![\w>:])<(?!unknown|stdin|module|string)[A-Za-z][\w ./-]{2,60}>"
)


class Code(Source):
    """A reporter's Python, and whether it is a program, a definition or only output."""

    @cached_property
    def tvmscript(self) -> list[ast.ClassDef | ast.FunctionDef]:
        definitions = (n for n in self.tree.body if isinstance(n, ast.ClassDef | ast.FunctionDef))
        return list(filter(is_tvmscript, definitions))

    @cached_property
    def acts(self) -> bool:
        """Running it does more than import and define things; tests count, as they get called."""
        acting = [node for node in self.tree.body if _acts(node)]
        return not all(self.tvmscript and _only_shows(node) for node in acting)

    @cached_property
    def is_only_values(self) -> bool:
        """Such as `got = [1, 2]`, which may as well be printed output."""
        return not self.calls and all(isinstance(node, ast.Assign) for node in self.tree.body)

    @cached_property
    def is_program_text(self) -> bool:
        """Output such as `False`, `ort (1, 5)` or `KeyError: 3` parses too, but is not code."""
        lines = self.source.split("\n")
        if not self.imports and any(_is_value(getattr(n, "value", n)) for n in self.tree.body):
            return False
        return any(_is_statement(node, lines[node.lineno - 1]) for node in self.tree.body)

    @cached_property
    def placeholders(self) -> list[str]:
        """What stands where code was left out: `<the row loop>`, `sch = ...`."""
        if not self.parses:
            elided = re.findall(r"^.{0,80}?(?<![\w.\[])\.\.\.(?![\w.\]]).{0,3}$", self.source, re.M)
            bare = [line.strip() for line in elided]
            return list(dict.fromkeys(_ANGLE_PLACEHOLDER.findall(self.source) + bare))
        texts = (text for text in strings(self.tree) if "def @" in text or len(text) < 64)
        found = [p for text in texts for p in _ANGLE_PLACEHOLDER.findall(text) if " " in p]
        lines = self.source.split("\n")
        found += [lines[gap.lineno - 1].strip() for node in self.nodes for gap in _gaps(node)]
        return list(dict.fromkeys(found))


def _acts(node: ast.stmt) -> bool:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        bases = "".join(map(dotted, getattr(node, "bases", [])))
        is_test = node.name.startswith(("test", "Test")) or "TestCase" in bases
        return is_test and not is_tvmscript(node)
    if isinstance(node, ast.Assign) and dotted(node.value).startswith(("TypeVar", "I.", "T.")):
        return False
    return any(isinstance(inner, ast.Call | ast.Assert) for inner in ast.walk(node))


def _only_shows(node: ast.stmt) -> bool:
    calls = (dotted(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return isinstance(node, ast.Expr) and all(
        re.search(r"^print$|\.(show|script)$", c) for c in calls
    )


def _is_statement(node: ast.stmt, line: str) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return f"{dotted(node.value)} (" not in line.replace("print (", "")
    return not isinstance(node, ast.Expr | ast.AnnAssign)


def _is_value(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Call) and dotted(node) in _PRINTED_VALUES


def _gaps(node: ast.AST) -> list[ast.expr]:
    values: list[ast.expr | None] = []
    match node:
        case ast.Assign(value=value) | ast.Expr(value=value) | ast.keyword(value=value):
            values = [value]
        case ast.arg(annotation=annotation):
            values = [annotation]
        case ast.List(elts=items):
            values = [*items]
        case ast.Call(args=arguments) if not dotted(node).endswith("Callable"):
            values = [*arguments]
    return [v for v in values if isinstance(v, ast.Constant) and v.value is Ellipsis]
