"""What can be told about Python text without running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import cached_property

from pyflakes import checker, messages

# Deeper trees overflow the stack of whatever walks them.
_MAX_DEPTH = 120
_PRINTED_VALUES = ("array", "tensor", "torch.Size", "dtype")
_ANGLE_PLACEHOLDER = re.compile(
    r"(?<![\w>:])<(?!unknown|stdin|module|string)[A-Za-z][\w ./-]{2,60}>"
)
_TVMSCRIPT = re.compile(r"\b(ir_module|prim_func|R\.function|relax\.function|script\.tir)$")
_PROVIDED = ("__file__", "__builtins__")


def parse(source: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(_MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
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


def strings(node: ast.AST) -> Iterator[str]:
    for inner in ast.walk(node):
        if isinstance(inner, ast.Constant) and isinstance(inner.value, str):
            yield inner.value


def is_tvmscript(node: ast.AST) -> bool:
    decorators = getattr(node, "decorator_list", [])
    return any(_TVMSCRIPT.search(dotted(decorator)) for decorator in decorators)


class Code:
    """Python source, which need not parse."""

    def __init__(self, source: str) -> None:
        self.source = source.strip("\n") + "\n"
        tree = parse(self.source)
        self.parses = tree is not None
        self.tree = tree or ast.Module([], [])

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @cached_property
    def _checked(self) -> checker.Checker:
        return checker.Checker(self.tree, builtins=_PROVIDED)

    @cached_property
    def undefined(self) -> list[str]:
        # Pyflakes reads TVMScript's "float32" in an annotation as a name; a real one is a node.
        names = {(n.id, n.lineno) for n in self.nodes if isinstance(n, ast.Name)}
        found = sorted(
            (message.lineno, message.col, str(message.message_args[0]))
            for message in self._checked.messages
            if isinstance(message, messages.UndefinedName)
        )
        return list(dict.fromkeys(name for line, _, name in found if (name, line) in names))

    @cached_property
    def defined(self) -> set[str]:
        scopes = self._checked.deadScopes
        return {
            name
            for scope in scopes
            if isinstance(scope, checker.ModuleScope)
            for name, binding in scope.items()
            if not isinstance(binding, checker.Builtin)
        }

    @cached_property
    def imports(self) -> set[str]:
        """Top-level module names."""
        modules = [a.name for n in self.nodes if isinstance(n, ast.Import) for a in n.names]
        modules += [n.module for n in self.nodes if isinstance(n, ast.ImportFrom) and n.module]
        return {module.partition(".")[0] for module in modules}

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
