"""Adds a test to one of TVM's own test files, as a diff that `git apply` takes on main."""

import ast
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from workers.history.clone import Clone, open_history
from workers.history.repository import NoHistory
from workers.minimize.publish.writing import formatted
from workers.minimize.regression.text import COLUMNS
from workers.settings import WorkerSettings
from workers.source.nodes import walk
from workers.source.parsing import parse
from workers.source.tree import unparse

_CONTEXT = 3


@dataclass(frozen=True)
class UpstreamTestFile:
    path: str
    commit: str
    text: str
    tree: ast.Module

    @classmethod
    def read(cls, settings: WorkerSettings, path: str | None) -> Self | None:
        """The file on main. None if main lacks it, or if TVM's history would have to be cloned."""
        source = settings.tvm_git.strip()
        is_at_hand = (
            Path(source).expanduser().exists() or Clone(source, settings.cache).folder.exists()
        )
        if not (path and source and is_at_hand):
            return None
        try:
            repository = open_history(settings)
            text = repository.read("cat-file", "blob", f"{(commit := repository.main())}:{path}")
        except NoHistory:
            return None
        tree = parse(text)
        return cls(path, commit, text, tree) if tree and tree.body and text.endswith("\n") else None

    def function_for(self, stand_alone: str) -> str:
        """The test in a stand-alone file, with the imports that this file lacks moved into it."""
        tree = ast.parse(stand_alone)
        test = next(s for s in tree.body[::-1] if isinstance(s, ast.FunctionDef))
        known = set(map(ast.unparse, _imports(self.tree)))
        read = {name.id for name in walk(test, ast.Name)}
        lacking = [
            one
            for one in _imports(tree)
            if ast.unparse(one) not in known and _defined_by(one) & read
            if ast.unparse(one) != "import tvm.testing" or "import tvm" not in known
        ]
        after_docstring = int(ast.get_docstring(test) is not None)
        test.body[after_docstring:after_docstring] = lacking
        taken = {each.name for each in self.tree.body if isinstance(each, ast.FunctionDef)}
        names = itertools.chain([test.name], (f"{test.name}_{n}" for n in itertools.count(2)))
        test.name = next(name for name in names if name not in taken)
        return formatted(unparse(ast.Module([test], [])), COLUMNS)

    def with_only(self, function: str) -> str:
        """The file cut down to this test and what it uses. The rest may need another release."""
        kept = [s for s in self.tree.body if getattr(s, "module", "") == "__future__"]
        users: list[ast.AST] = [ast.parse(function)]
        defined = [(statement, _defined_by(statement)) for statement in self.tree.body]
        for user in users:
            used = {name.id for name in walk(user, ast.Name)}
            needed = [s for s, names in defined if used & names and s not in kept]
            kept += needed
            users += needed
        lines, parts = self.text.split("\n"), []
        for statement in sorted(kept, key=lambda s: s.lineno):
            first = min(
                each.lineno for each in [statement, *getattr(statement, "decorator_list", [])]
            )
            parts += lines[first - 1 : statement.end_lineno]
        return "\n".join([*parts, function])

    def patch(self, function: str) -> str:
        lines, at = self.text.split("\n")[:-1], self._end()
        before, after = lines[max(at - _CONTEXT, 0) : at], lines[at : at + _CONTEXT]
        added = function.split("\n")[:-1]
        added = [*added, "", ""] if after else ["", "", *added]
        start, kept = at - len(before) + 1, len(before) + len(after)
        diff = [
            f"diff --git a/{self.path} b/{self.path}",
            f"--- a/{self.path}",
            f"+++ b/{self.path}",
            f"@@ -{start},{kept} +{start},{kept + len(added)} @@",
            *(f" {line}" for line in before),
            *(f"+{line}" for line in added),
            *(f" {line}" for line in after),
        ]
        return "\n".join(diff) + "\n"

    def _end(self) -> int:
        """The number of lines before the place for a new test, which is ahead of `__main__`."""
        last = self.tree.body[-1]
        is_main = isinstance(last, ast.If) and "__name__" in ast.unparse(last.test)
        return last.lineno - 1 if is_main else self.text.count("\n")


def _imports(tree: ast.Module) -> Iterator[ast.Import | ast.ImportFrom]:
    """The top-level imports, with one name in each."""
    for statement in tree.body:
        if isinstance(statement, ast.Import):
            yield from (ast.Import([name]) for name in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (ast.ImportFrom(statement.module, [name], 0) for name in statement.names)


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    return {name.id for name in walk(statement, ast.Name) if isinstance(name.ctx, ast.Store)}
