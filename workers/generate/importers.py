"""Reads TVM's source for the operators that each importer has, and for the code that they use."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from workers.source.parsing import parse

ONNX, TORCH = "onnx", "torch"
FOLDERS = {ONNX: "tvm/relax/frontend/onnx/", TORCH: "tvm/relax/frontend/torch/"}
LOWERING = "tvm/relax/transform/legalize_ops/"
_SHARED = ("tvm/relax/frontend/common.py", "tvm/relax/op/", "tvm/topi/", LOWERING)
_TABLES = ("_get_convert_map", "create_convert_map")
_LARGEST_FAMILY = 20
"""A class with more subclasses is the base of all converters, and makes none of them siblings."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def concerns(frontend: str, path: str) -> bool:
    """True if that importer, or the lowering of what it emits, may run the file."""
    return path.endswith(".py") and path.startswith((FOLDERS[frontend], *_SHARED))


@dataclass
class Importer:
    """A name stands for every definition that has it, so more may be found than is used."""

    operators: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    """What the tables of converters hold for each."""
    definitions: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    own: set[str] = field(default_factory=set)
    """The definitions in the importer's own folder."""

    @classmethod
    def read(cls, frontend: str, sources: Mapping[str, str | None]) -> "Importer":
        importer = cls()
        for path, source in sorted(sources.items()):
            tree, is_own = parse(source or ""), path.startswith(FOLDERS[frontend])
            for name, node in _definitions(tree.body if tree else []):
                if name in _TABLES:
                    importer._add_table(node)
                else:
                    importer.definitions[name].append(node)
                    importer.own |= {name} if is_own else set()
        return importer

    def _add_table(self, function: ast.AST) -> None:
        for table in (node for node in ast.walk(function) if isinstance(node, ast.Dict)):
            for key, value in zip(table.keys, table.values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    self.operators[key.value].append(value)

    @cached_property
    def _uses(self) -> list[dict[str, set[str]]]:
        """The names in each definition, and those in each operator's entry."""
        tables = (self.definitions, self.operators)
        return [{name: _names(nodes) for name, nodes in table.items()} for table in tables]

    def users(self, names: Iterable[str]) -> list[set[str]]:
        """The operators that use these definitions: at once, through one other, and so on."""
        uses, entries = self._uses
        newest, reached, levels = set(names), set(names), list[set[str]]()
        while newest:
            levels.append({o for o, used in entries.items() if used & newest}.difference(*levels))
            newest = {name for name, used in uses.items() if used & newest} - reached
            reached |= newest
        return levels

    def siblings(self, operator: str) -> list[str]:
        """Those whose converter is the same, or has the same base class."""
        own = _names(self.operators.get(operator, [])) & self.own
        classes = (n for name in own for n in self.definitions[name] if isinstance(n, ast.ClassDef))
        found = set[str]()
        for name in own | _names(base for each in classes for base in each.bases):
            family = set[str]().union(*self.users([name])[:2])
            found |= family if len(family) <= _LARGEST_FAMILY else set()
        return sorted(found - {operator})


def _definitions(body: list[ast.stmt]) -> Iterator[tuple[str, ast.AST]]:
    for node in body:
        if isinstance(node, ast.ClassDef) and node.name.endswith("Importer"):
            yield from _definitions(node.body)  # PyTorch's converters are all methods of one class.
        elif isinstance(node, ast.ClassDef | _Function):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((name, node) for name in _names(targets))
        # A rule that is registered for `relax.nn.pad` is used by whatever calls `pad`.
        for call in getattr(node, "decorator_list", None) or [getattr(node, "value", None)]:
            match call:
                case ast.Call(ast.Name("register_legalize"), [ast.Constant(str(name)), *_]):
                    yield name.rpartition(".")[2], node


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    inner = (each for node in nodes for each in ast.walk(node))
    named = (each for each in inner if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in named}


def _differing(old: Mapping[str, list[ast.AST]], new: Mapping[str, list[ast.AST]]) -> set[str]:
    def dumps(nodes: list[ast.AST]) -> list[str]:
        return [ast.dump(node) for node in nodes]

    return {name for name in {*old, *new} if dumps(old.get(name, [])) != dumps(new.get(name, []))}


def affected(old: Importer, new: Importer, order: Callable[[str], float]) -> list[str]:
    """The operators that a change may affect, the nearest first. `order` sorts those as near."""
    changed = _differing(old.definitions, new.definitions)
    levels = [_differing(old.operators, new.operators)]
    # Code that every model passes through may name the operators that it treats apart.
    general = {name for name in changed & new.own & old.own if not any(new.users([name]))}
    for name in general:
        levels[0] |= _strings(old.definitions[name]) ^ _strings(new.definitions[name])
    levels += [*new.users(changed), set(new.operators) if general else set()]
    known = {*old.operators, *new.operators}
    ordered = (operator for level in levels for operator in sorted(level & known, key=order))
    return list(dict.fromkeys(ordered))


def _strings(nodes: Iterable[ast.AST]) -> set[str]:
    constants = (
        each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Constant)
    )
    return {each.value for each in constants if isinstance(each.value, str)}


def changed_statements(old: str, new: str) -> list[range]:
    """The lines of each new or edited statement in a function, without those of its body."""
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"))
    edits = (each for each in matcher.get_opcodes() if each[0] != "equal")
    lines = {line + 1 for *_, start, end in edits for line in range(start, end)}
    tree = parse(new)
    functions = (n for n in ast.walk(tree) if isinstance(n, _Function)) if tree else ()
    found = set()
    for function in (each for each in functions if each.name not in _TABLES):
        for node in (each for top in function.body for each in ast.walk(top)):
            is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if isinstance(node, ast.stmt) and not is_text:
                body = getattr(node, "body", None)
                end = max(body[0].lineno - 1, node.lineno) if body else node.end_lineno or 0
                found.add(range(node.lineno, end + 1))
    return sorted((span for span in found if lines.intersection(span)), key=min)
