"""Reads and applies a unified diff as text, so that no path in it ever reaches a file system."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from workers.changes.change import Change
from workers.errors import BadInput
from workers.history.changes import is_native, is_python
from workers.history.edits import DoesNotApply, Edit, Rewrite, blob_hash, is_runnable
from workers.history.repository import NoHistory, Repository

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_INDEX = re.compile(r"index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})")
_GIT_HEADER = re.compile(r"diff --git (\S+) (\S+)")
_ROOTS = ("python/", "tests/", "src/", "include/", "3rdparty/", "ffi/", "cmake/", "docs/")
_NO_FILE = "/dev/null"


@dataclass(frozen=True)
class _Side:
    start: int
    lines: list[str]


@dataclass(frozen=True)
class _Section:
    """One file's part of a diff. Each pair holds the old side, then the new."""

    hunks: tuple[tuple[_Side, _Side], ...] = ()
    exists: tuple[bool, bool] = (True, True)
    blobs: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Hunks:
    """An edit of which only the lines around it are known. A series gives several sections."""

    sections: tuple[_Section, ...]

    def made_to(self, path: str, text: str | None) -> str | None:
        for section in self.sections:
            if section.exists[0] != (text is not None):
                raise DoesNotApply(path)
            lines, shift = (text or "").split("\n"), 0
            for old, new in section.hunks:
                expected = old.start - bool(old.lines) + shift
                at = _find(lines, old.lines, expected)
                # With no line to go by, only the very file that it was made from will do.
                blind = text and not old.lines and not _is_blob(text, section.blobs[0])
                if at is None or blind:
                    raise DoesNotApply(path)
                lines[at : at + len(old.lines)] = new.lines
                shift += at - expected + len(new.lines) - len(old.lines)
            text = "\n".join(lines) if section.exists[1] else None
        return text

    def undone(self) -> "Hunks":
        return Hunks(
            tuple(
                _Section(tuple(h[::-1] for h in each.hunks), each.exists[::-1], each.blobs[::-1])
                for each in reversed(self.sections)
            )
        )

    def starts_from(self, text: str | None) -> bool:
        blob = self.sections[0].blobs[0]
        return text is None or not blob or _is_blob(text, blob)


def _is_blob(text: str, blob: str) -> bool:
    return bool(blob) and blob_hash(text.encode()).startswith(blob)


def _find(lines: list[str], wanted: list[str], expected: int) -> int | None:
    """Converters look alike, so a hunk that has moved must fit in one place only."""
    if expected >= 0 and lines[expected : expected + len(wanted)] == wanted:
        return expected
    starts = (n for n, line in enumerate(lines) if wanted and line == wanted[0])
    places = [n for n in starts if lines[n : n + len(wanted)] == wanted]
    return places[0] if len(places) == 1 else None


def read_patch(name: str, text: str, repository: Repository | None) -> Change:
    """Raises BadInput. The repository, if there is one, gives the files that it was made from."""
    sections: dict[str, list[_Section]] = defaultdict(list)
    left_out, found = [], False
    for old, new, section in _sections(name, deque(text.replace("\r\n", "\n").split("\n"))):
        found = True
        if is_runnable(new) and old == new and section.hunks:
            sections[new].append(section)
        else:
            moved = old != new or not all(section.exists)
            left_out += [p for p in (old, new) if is_native(p) or (moved and is_python(p))]
    if not found:
        raise BadInput(f"{name} holds no unified diff, such as `git diff` writes.")
    edits = {path: _in_full(path, Hunks(tuple(s)), repository) for path, s in sections.items()}
    # `git format-patch` names the commit. It tells only where the edits start from.
    commit = re.match(r"From ([0-9a-f]{40}) ", text)
    base = repository.resolve(f"{commit[1]}^") if commit and repository else None
    message = re.split(r"^(?:---|diff )", text, maxsplit=1, flags=re.MULTILINE)[0]
    return Change(name, edits, tuple(dict.fromkeys(left_out)), message, repository, base)


def _in_full(path: str, hunks: Hunks, repository: Repository | None) -> Edit:
    """Whole files merge where hunks would not fit."""
    first = hunks.sections[0]
    with suppress(NoHistory, DoesNotApply):
        if not first.exists[0]:
            return Rewrite(None, hunks.made_to(path, None))
        if repository and (blob := first.blobs[0]):
            before = repository.texts([blob])[blob]
            return Rewrite(before, hunks.made_to(path, before))
    return hunks


def _sections(name: str, lines: deque[str]) -> Iterator[tuple[str, str, _Section]]:
    """A section may have no hunk: a rename, a binary or an empty file."""
    paths: tuple[str, str] | None = None
    section = _Section()
    while lines:
        line = lines.popleft()
        git, plain = _GIT_HEADER.match(line), _is_header(line, lines)
        if paths and (git or (plain and section.hunks)):
            yield *paths, section
            section = _Section()
        if git:
            paths = _path(name, git[1]), _path(name, git[2])
        elif plain:
            old, new = (each[4:].partition("\t")[0].strip() for each in (line, lines.popleft()))
            section = replace(section, exists=(old != _NO_FILE, new != _NO_FILE))
            named = [_path(name, each) for each in (old, new) if each != _NO_FILE] or [""]
            # `diff -u file.orig file` renames nothing.
            paths = paths if paths and named[-1] == paths[1] else (named[-1], named[-1])
        elif index := _INDEX.match(line):
            exists = bool(index[1].strip("0")), bool(index[2].strip("0"))
            section = replace(section, blobs=(index[1], index[2]), exists=exists)
        elif paths and line.startswith("@@"):
            section = replace(section, hunks=(*section.hunks, _hunk(name, line, lines)))
    if paths:
        yield *paths, section


def _is_header(line: str, following: deque[str]) -> bool:
    return line.startswith("--- ") and bool(following) and following[0].startswith("+++ ")


def _hunk(name: str, header: str, lines: deque[str]) -> tuple[_Side, _Side]:
    """Part of a damaged hunk would be another change than was meant, so it is refused."""
    damaged = BadInput(f"{name} is damaged: the lines do not match `{header[:40]}`.")
    if not (numbers := _HUNK.match(header)):
        raise damaged
    old, new = _Side(int(numbers[1]), []), _Side(int(numbers[3]), [])
    old_count, new_count = int(numbers[2] or 1), int(numbers[4] or 1)
    while lines and (len(old.lines) < old_count or len(new.lines) < new_count):
        mark = lines[0][:1]
        if mark not in " +-\\" or (not mark and len(lines) == 1):
            break
        line = lines.popleft()[1:]
        for side, marks in ((old, " -"), (new, " +")):
            side.lines.extend([line] if mark in marks else [])
    # Markdown drops blank lines at the end of a block, which both sides then lack alike.
    lacking = old_count - len(old.lines)
    if lacking != new_count - len(new.lines) or lacking not in range(1 if any(lines) else 4):
        raise damaged
    if lines and lines[0].startswith(("+", "-")) and not lines[0].startswith(("--- ", "-- ")):
        raise damaged
    return old, new


def _path(name: str, written: str) -> str:
    """From the root of TVM's repository. A diff may be of an installed package too."""
    path = written.strip('"').removeprefix("./")
    if path.startswith("/") or {"..", ".", ""} & {*path.split("/")}:
        raise BadInput(f"{name} names {path[:100]}, which is not a path inside TVM's repository.")
    inner = path.partition("/")[2]
    installed = path.startswith("tvm/") and not inner.startswith(_ROOTS)
    if not installed and not path.startswith(_ROOTS):
        path = inner or path
    return f"python/{path}" if path.startswith("tvm/") else path
