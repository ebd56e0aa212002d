"""Applies the table of renames, one release after another."""

import ast
import difflib
import functools
import re
from collections.abc import Callable, Mapping

from packaging.version import Version

from workers.model.case import Program
from workers.porting import calls, schedules
from workers.porting.names import drop_removed, rename, rename_members
from workers.porting.strings import rename_strings
from workers.porting.texts import port_texts
from workers.source.names import Source, full_name, imported
from workers.source.parsing import parse
from workers.tvm_api.rename import has
from workers.tvm_api.renames import COMPILE_SINCE, RELAY_REMOVED, RENAMES, S_TIR_SINCE

_TENSOR = "tvm.runtime.tensor"
_ANY_TENSOR = "(getattr(tvm.runtime, 'tensor', None) or tvm.nd.array)"
_RELEASES = sorted({row.since for row in RENAMES}, key=Version)

Renamer = Callable[[str, Mapping[str, str]], str]


def port(program: Program, version: str) -> Program:
    """The program in the names of that release; the same program where no rule applies."""
    if program.origin == "template":  # written for every release
        return program
    try:
        return program.but(source=_port(program.source, version))
    except (SyntaxError, ValueError, RecursionError):
        return program


def for_releases(source: str, version: str, other: str | None = None) -> str:
    """A script of ours in one release's names, and written so that it runs on the other too."""
    source = _port(source, version)
    if other:
        source = _before_compile(source, other)
        use = f"import tvm\n{_TENSOR}"
        if (here := _port(use, version)) != _port(use, other):
            source = rename(source, {here.rpartition("\n")[2]: _ANY_TENSOR})
    return source


def asks_for_the_api(program: Program) -> bool:
    """Whether it looks up what this TVM has, and so may run on any release as it is."""
    code = Source(program.source)
    bound = imported(code.tree)
    asking = (c for c in code.calls if getattr(c.func, "id", "") in ("hasattr", "getattr"))
    return any((full_name(a, bound) or "").startswith("tvm") for c in asking for a in c.args[:1])


def diff(before: Program, after: Program) -> str:
    lines = difflib.unified_diff(before.source.splitlines(), after.source.splitlines(), n=0)
    return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


@functools.lru_cache(maxsize=256)
def _port(source: str, version: str) -> str:
    if not re.search("tvm|topi", source) or not (tree := parse(source)):
        return source
    source = port_texts(source, tree, lambda text: _port(text, version))
    source = _edited(source, calls.modernize)
    modern = has(version, S_TIR_SINCE)
    for since in filter(functools.partial(has, version), _RELEASES):
        # These are more than renames, and are written in the names that came just before them.
        if since == RELAY_REMOVED:
            source = _edited(source, schedules.to_prim_func)
        if since == S_TIR_SINCE:
            source = _edited(_edited(source, calls.mark_schedulable), calls.targets_as_dicts)
        source = _step(source, since, forward=True)
    source = source if modern else _edited(source, calls.unmark_schedulable)
    for since in reversed(_RELEASES):
        if not has(version, since):
            source = _step(source, since, forward=False)
    return _before_compile(source, version)


def _edited(source: str, edit: calls.Edit) -> str:
    return edit(source, ast.parse(source))


def _step(source: str, since: str, *, forward: bool) -> str:
    for renamer, table in _tables(since, forward):
        # Parsing costs far more than this look.
        words = set(re.findall(r"\w+", source))
        if any(name.rpartition(".")[2] in words for name in table):
            source = renamer(source, table)
    return source


@functools.cache
def _tables(since: str, forward: bool) -> list[tuple[Renamer, dict[str, str]]]:
    tables: dict[Renamer, dict[str, str]] = {
        renamer: {} for renamer in (rename, rename_members, rename_strings, drop_removed)
    }
    for row in RENAMES:
        if row.since == since and row.only in (None, "forward" if forward else "backward"):
            old, new = (row.old, row.new) if forward else (row.new, row.old)
            renamer = {".": rename_members, '"': rename_strings}.get(old[0], rename)
            if renamer is not rename:
                old, new = old.strip('."'), new.strip('."')
            tables[renamer if new else drop_removed][old] = new
    return list(tables.items())


def _before_compile(source: str, version: str) -> str:
    if has(version, COMPILE_SINCE) or not re.search("compile|relax_pipeline", source):
        return source
    build = "tvm.relax.build" if re.search(r"\brelax\b", source) else "tvm.build"
    return rename_members(rename(source, {"tvm.compile": build}), {"relax_pipeline": "pipeline"})
