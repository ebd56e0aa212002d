"""Cuts one case out of a script that runs several, and keeps the line numbers of the rest."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from workers.source.edits import Edits
from workers.source.names import Source
from workers.source.nodes import blocks, stores, walk


class Point(Protocol):
    """A moment in a run of the script."""

    @property
    def lines(self) -> Sequence[int]:
        """The lines that were running, outermost first."""

    @property
    def turns(self) -> Mapping[int, int]:
        """By the line of each loop, how many turns it had finished."""


class PathStep(NamedTuple):
    """A statement on the way to a Point. Of a loop, it is one turn."""

    statement: ast.stmt
    turn: int | None = None


class Slicer:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tree = ast.parse(source)
        self._blocks = {id(each): block for _, block in blocks(self.tree) for each in block}

    def path(self, point: Point) -> list[PathStep]:
        """Every statement that was under way at that point, outermost first."""
        statements = walk(self.tree, ast.stmt)
        return [
            PathStep(each, point.turns.get(each.lineno) if isinstance(each, ast.For) else None)
            for line in point.lines
            for each in statements
            if each.lineno <= line <= (each.end_lineno or 0)
        ]

    def can_drop(self, dropped: Point, kept: Sequence[Point]) -> bool:
        """True if the kept points can still be reached without the case of the dropped one."""
        return self._fork(dropped, kept) is not None

    def without(self, dropped: Iterable[Point], kept: Sequence[Point]) -> str:
        """The script without each dropped case that the kept ones do not need."""
        forks = (self._fork(point, kept) for point in dropped)
        return self._cut(filter(None, forks))

    def after(self, point: Point) -> str | None:
        """The script without the case that it was at, if another case may follow."""
        for step in self.path(point):
            gone = self._with_dependents(step.statement)
            later = (each for each in self._later(step.statement) if each not in gone)
            if step.turn is not None or any(map(_does_work, later)):
                return self._cut([step])
        return None

    def called_names(self, point: Point) -> set[str]:
        """The functions and methods that the code for this case calls, through its variables."""
        definitions: dict[str, list[ast.stmt]] = defaultdict(list)
        path = [step.statement for step in self.path(point)]
        for each in self.tree.body:
            for name in _defined(each):
                definitions[name].append(each)
        pending = [each for each in path if not hasattr(each, "body") or _is_test(each)]
        seen = set(pending)
        while pending:
            user = pending.pop()
            for name in _used(user):
                earlier = [each for each in definitions[name] if each.lineno < user.lineno]
                pending += [each for each in earlier[-1:] if each not in seen]
                seen.update(pending)
        calls = (call.func for each in seen for call in walk(each, ast.Call))
        return {call.attr for call in calls if isinstance(call, ast.Attribute)}

    def _fork(self, dropped: Point, kept: Sequence[Point]) -> PathStep | None:
        """The first step towards the dropped point that leads to none of the kept ones."""
        path, others = self.path(dropped), [self.path(point) for point in kept]
        for depth, step in enumerate(path):
            if all(other[: depth + 1] != path[: depth + 1] for other in others):
                needed = {each.statement for other in others for each in other}
                if step.turn is not None and step.statement in needed:
                    return step
                is_needed = not needed.isdisjoint(self._with_dependents(step.statement))
                return None if is_needed else PathStep(step.statement)
        return None

    def _later(self, statement: ast.stmt) -> list[ast.stmt]:
        block = self._blocks[id(statement)]
        return block[block.index(statement) + 1 :]

    def _with_dependents(self, statement: ast.stmt) -> list[ast.stmt]:
        """The statement, and those after it that use what it defines."""
        gone, lost = [statement], _defined(statement) - _used(statement)
        for later in self._later(statement):
            if _used(later) & lost and not isinstance(later, ast.FunctionDef | ast.ClassDef):
                gone.append(later)
                lost |= _defined(later) - (_used(later) - lost)
            else:
                lost -= _defined(later)
        return gone

    def _cut(self, steps: Iterable[PathStep]) -> str:
        edits, skipped = Edits(self.source), defaultdict[ast.For, set[int]](set)
        for statement, turn in steps:
            if isinstance(statement, ast.For) and turn is not None:
                skipped[statement].add(turn)
                continue
            for gone in self._with_dependents(statement):
                first = min([gone, *getattr(gone, "decorator_list", ())], key=lambda n: n.lineno)
                start = edits.span(first)[0] - (first is not gone)  # a decorator's `@`
                blank = "\n" * ((gone.end_lineno or 0) - first.lineno)
                edits.splice(start, edits.span(gone)[1], f"pass{blank}")
        for loop, turns in skipped.items():
            numbered = f"enumerate(({edits.text(loop.iter)}))"
            chosen = f"[case for turn, case in {numbered} if turn not in {sorted(turns)}]"
            edits.replace(loop.iter, chosen)
        cut = edits.result()
        return cut if Source(cut).parses else self.source


def _is_test(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef) and statement.name.startswith("test")


def _does_work(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return _is_test(statement)
    called = {ast.unparse(call.func) for call in walk(statement, ast.Call)}
    return bool(called - {"print", "sys.exit", "exit"})


def _defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return set(stores(statement))


def _used(statement: ast.stmt) -> set[str]:
    """The names that it takes from before it. A block is assumed to set its own before use."""
    loaded = {n.id for n in walk(statement, ast.Name) if isinstance(n.ctx, ast.Load)}
    updated = {n.id for a in walk(statement, ast.AugAssign) for n in walk(a.target, ast.Name)}
    own = set(stores(statement)) if hasattr(statement, "body") else set()
    return (loaded - own) | updated
