"""What a change does to TVM's Python files, as text. None of it is run or parsed here."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from workers.history.changes import PACKAGE, is_python
from workers.history.merging import merge
from workers.history.repository import GitRepository, NoHistory
from workers.reasons.bisect import History

MAX_BYTES = 32_000_000
TESTS = "tests/python/"
_WRITTEN_BY_THE_BUILD = f"{PACKAGE}_version.py"


class DoesNotApply(Exception):
    """An edit does not fit a file. The message is the file's path."""


class Edit(Protocol):
    """What a change does to one file. None stands for a file that does not exist."""

    def made_to(self, path: str, text: str | None) -> str | None:
        """Raises DoesNotApply."""

    def undone(self) -> "Edit": ...

    def starts_from(self, text: str | None) -> bool:
        """False where the edit is known to have been written for another text."""


Edits = Mapping[str, Edit]
"""By path in TVM's repository."""


@dataclass(frozen=True)
class Rewrite:
    """An edit of which both sides are known in full, so that it can be merged into other text."""

    before: str | None
    after: str | None

    def made_to(self, path: str, text: str | None) -> str | None:
        before, after = self.before, self.after
        if text in (before, after):
            return after
        if text and before and after and (merged := merge(text, before, after)) is not None:
            return merged
        raise DoesNotApply(path)

    def undone(self) -> "Rewrite":
        return Rewrite(self.after, self.before)

    def starts_from(self, text: str | None) -> bool:
        return text == self.before


def is_test_code(path: str) -> bool:
    return path.startswith(TESTS) and path.endswith(".py")


def is_runnable(path: str) -> bool:
    """True for the Python source of TVM or of its tests."""
    # A pull request's tree is a stranger's, and git lets a tree hold an entry named "..".
    inside = not {"..", ".", ""} & {*path.split("/")}
    return (is_python(path) or is_test_code(path)) and inside and path != _WRITTEN_BY_THE_BUILD


def runnable_files(repository: GitRepository, commit: str, *folders: str) -> dict[str, str]:
    """The blob of each such file in these folders; by default, in the package and its tests."""
    files = repository.files(commit, *(folders or (PACKAGE, TESTS)))
    return {path: blob for path, blob in files.items() if is_runnable(path)}


def edits_between(
    repository: GitRepository, before: str, after: str, wanted: Callable[[str], bool] = is_runnable
) -> dict[str, Rewrite]:
    changed = repository.changed(before, after)
    blobs = {path: pair for path, pair in changed.items() if is_runnable(path) and wanted(path)}
    texts = read_texts(repository, [blob for pair in blobs.values() for blob in pair if blob])
    return {path: Rewrite(texts.get(old), texts.get(new)) for path, (old, new) in blobs.items()}


def read_texts(repository: GitRepository, blobs: list[str]) -> dict[str, str]:
    if sum(repository.sizes(blobs)) > MAX_BYTES:
        raise NoHistory(History.TOO_LARGE(megabytes=MAX_BYTES // 10**6))
    return repository.texts(blobs)


def blob_hash(content: bytes) -> str:
    """The name that git would give a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
