"""Commits as the search sees them: a message, and the lines changed in each file."""

import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from workers.history.repository import GitRepository
from workers.model.bisection import Commit

LOGS_FOLDER = "logs"
PACKAGE = "python/tvm/"
_BUILT_FROM = ("src/", "include/", "ffi/", "3rdparty/", "cmake/", "CMakeLists.txt", PACKAGE)
_NOT_BUILT = re.compile(r"\.(md|rst|pyi)$|(^|/)(tests?|docs?)/")
_FILE = re.compile(r"diff --git (?<=\ndiff --git )")
"""It starts with plain text, which is found many times as fast as the start of a line."""
_PATH = re.compile(r"^(?:\+\+\+ b/|rename to )(.*?)\t?$|^a/(.*) b/\2$", re.MULTILINE)
_BLOB = re.compile(r"^index \w+\.\.(\w+)", re.MULTILINE)
_REMOVAL = re.compile(
    r"\b(?:(?:remove|delete|deprecate|retire|drop|revert|disallow)s?|phases? out)\b",
    re.IGNORECASE,
)
_STATED_REMOVAL = re.compile(
    rf"\bthis (?:pr|commit|change|patch)\s+(?:also\s+)?{_REMOVAL.pattern}"
    r"|\b(?:on purpose|intentionally|deliberately)\b",
    re.IGNORECASE,
)
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@ ?(.*)$", re.MULTILINE)


def is_python(path: str) -> bool:
    """A file that can be laid over a wheel."""
    return path.startswith(PACKAGE) and path.endswith(".py")


def is_native(path: str) -> bool:
    """A file that reaches a wheel only through a build."""
    return path.startswith(_BUILT_FROM) and not is_python(path) and not _NOT_BUILT.search(path)


def pull_request_of(subject: str) -> int | None:
    number = re.search(r"\(#(\d{1,9})\)\s*$", subject)
    return int(number[1]) if number else None


@dataclass(frozen=True)
class Hunk:
    lines: range
    """In the file as the commit left it. A pure deletion has the line before it."""
    heading: str
    """The nearest unindented line above, which in C++ opens the function or class."""


@dataclass(frozen=True)
class FileChange:
    path: str
    blob: str | None
    """The file as the commit left it. None if it was deleted or only renamed."""
    diff: str

    @cached_property
    def hunks(self) -> list[Hunk]:
        return [
            Hunk(range(int(start), int(start) + max(int(count or 1), 1)), heading)
            for start, count, heading in _HUNK.findall(self.diff)
        ]


@dataclass(frozen=True, eq=False)
class CommitDiff:
    sha: str
    parent: str
    subject: str
    body: str
    files: tuple[FileChange, ...]

    @cached_property
    def python(self) -> bool:
        return any(is_python(file.path) for file in self.files)

    @cached_property
    def native(self) -> bool:
        return any(is_native(file.path) for file in self.files)

    @property
    def short(self) -> str:
        return self.sha[:7]

    @property
    def commit(self) -> Commit:
        return Commit(
            sha=self.sha,
            subject=self.subject[:300],
            pull_request=pull_request_of(self.subject),
            removes=bool(_REMOVAL.search(self.subject) or _STATED_REMOVAL.search(self.body)),
        )


def read_changes(
    repository: GitRepository, base: str, tip: str, cache: Path | None = None
) -> list[CommitDiff]:
    """The commits after `base` that can change a wheel, oldest first. A merge counts as one.

    With `cache`, both must be full hashes. The log between two releases takes seconds to make.
    """
    kept, log = cache and cache / LOGS_FOLDER / f"{base}..{tip}", None
    if kept:
        with suppress(OSError):
            log = kept.read_bytes().decode()
            os.utime(kept)  # The least recently used are evicted first.
    if log is None:
        log = _log(repository, base, tip)
        if kept:
            _keep(kept, log)
    entries = re.split(r"\0\0(?=[0-9a-f]{40} )", log)[1:]
    return [change for change in map(_parse, entries) if change.python or change.native]


def _keep(file: Path, log: str) -> None:
    """Whole or not at all, since other workers read it. A full disk costs only time."""
    partial = file.with_name(f"{uuid.uuid4()}.part")
    with suppress(OSError):
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(log.encode())
            partial.rename(file)
        finally:
            partial.unlink(missing_ok=True)


def _log(repository: GitRepository, base: str, tip: str) -> str:
    return repository.read(
        "log", "--reverse", "--first-parent", "--diff-merges=first-parent", "--patch", "-U0", "-M",
        "--full-index", "--no-ext-diff", "--no-textconv", "--no-color", "--no-show-signature",
        "--src-prefix=a/", "--dst-prefix=b/", "--format=%x00%x00%H %P%x00%s%x00%b%x00.",
        f"{base}..{tip}",
    )  # fmt: skip


def _parse(entry: str) -> CommitDiff:
    hashes, subject, body, patch = entry.split("\0", 3)
    sha, parent, *_ = [*hashes.split(), ""]
    files = []
    for section in _FILE.split(patch)[1:]:
        header, marker, diff = section.partition("\n@@ ")
        if path := _PATH.search(header):
            blob = _BLOB.search(header)
            kept = blob[1] if blob and blob[1].strip("0") else None
            files.append(FileChange(path[1] or path[2], kept, marker + diff))
    return CommitDiff(sha, parent, subject, body, tuple(files))
