"""What a script's names stand for: which it imports, defines and leaves undefined."""

import ast
from collections.abc import Mapping
from functools import cached_property

from pyflakes import checker, messages

from workers.source.nodes import walk
from workers.source.parsing import parse

_PROVIDED = ("__file__", "__builtins__")


class Source:
    """Python source, which need not parse. Then its tree is empty."""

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
        """In the order of their first use."""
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
        return {
            name
            for scope in self._checked.deadScopes
            if isinstance(scope, checker.ModuleScope)
            for name, binding in scope.items()
            if not isinstance(binding, checker.Builtin)
        }

    @cached_property
    def imports(self) -> set[str]:
        """Top-level module names."""
        modules = [alias.name for node in walk(self.tree, ast.Import) for alias in node.names]
        modules += [node.module for node in walk(self.tree, ast.ImportFrom) if node.module]
        return {module.partition(".")[0] for module in modules}


def undefined_names(source: str) -> set[str]:
    """Raises SyntaxError."""
    if not (code := Source(source)).parses:
        raise SyntaxError("not Python, or nested too deeply")
    return set(code.undefined)


def imported(tree: ast.AST) -> dict[str, str]:
    """The full name behind each name that an import binds."""
    bound = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                root = alias.name.partition(".")[0]
                bound[alias.asname or root] = alias.name if alias.asname else root
        elif isinstance(node, ast.ImportFrom) and node.module:
            bound |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    return bound


def full_name(node: ast.expr, bound: Mapping[str, str]) -> str | None:
    if isinstance(node, ast.Name):
        return bound.get(node.id)
    if isinstance(node, ast.Attribute) and (owner := full_name(node.value, bound)):
        return f"{owner}.{node.attr}"
    return None
