"""Which code a change touches, and whether a run gets there."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workers.builds.coverage import executed_functions
from workers.builds.overlays import InstalledRelease
from workers.model.builds import Pair
from workers.model.observation import Observation
from workers.trials.lab import Lab

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def parse(source: str | None) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source or "").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def changed_names(old: list[ast.stmt], new: list[ast.stmt]) -> list[str]:
    """The functions and classes that differ in more than comments; "" for the other statements."""
    try:
        before, after = _definitions(old), _definitions(new)
    except RecursionError:
        return [""]
    return [name for name in after | before if before.get(name) != after.get(name)]


def _definitions(body: list[ast.stmt]) -> dict[str, str]:
    dumps: dict[str, str] = {}
    for node in body:
        name = node.name if isinstance(node, _DEFINITION) else ""
        dumps[name] = dumps.get(name, "") + ast.dump(node)
    return dumps


def executed(observation: Observation) -> list[str]:
    """`path:name` for each function or class, at the top of its module, of which something ran."""
    functions = executed_functions(observation)
    return sorted({re.sub(r"(?<=:)(\w+)\..*", r"\1", function) for function in functions})


@dataclass(frozen=True)
class Reach:
    scopes: frozenset[str] | None
    """As `executed` names them, and `path:` for a whole file. None where they are not known."""
    words: frozenset[str] = frozenset()
    """The names of those, and the words of the changed lines."""

    def by(self, ran: Iterable[str]) -> bool:
        scopes = self.scopes
        return scopes is None or any({s, f"{s.partition(':')[0]}:"} & scopes for s in ran)


def reach_of(lab: Lab, pair: Pair) -> Reach:
    if any(side.build.wheel or side.build.local for side in pair.sides):
        return Reach(None)
    scopes, words = set[str](), set[str]()
    for path, old, new in _sources(lab, pair):
        before, after = parse(old), parse(new)
        names = [""] if before is None or after is None else changed_names(before, after)
        scopes |= {f"{path}:{name}" for name in names}
        lines = {*(old or "").split("\n")} ^ {*(new or "").split("\n")} if names else ()
        code = " ".join(line.partition("#")[0] for line in lines)
        words |= {*names, *re.findall(r"\w+", code)}
    return Reach(frozenset(scopes), frozenset(words))


def _sources(lab: Lab, pair: Pair) -> Iterator[tuple[str, str | None, str | None]]:
    release = InstalledRelease(lab.environments.ensure(pair.version))
    old, new = pair.without.build.overlay, pair.having.build.overlay
    for path in old | new:
        installed = release.read(f"python/{path}")
        yield f"python/{path}", old.get(path, installed), new.get(path, installed)
