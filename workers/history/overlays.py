"""Python to lay over a wheel, computed as text. None of it is run or parsed here."""

import hashlib
from functools import cache, cached_property
from pathlib import Path

from workers.history.changes import PACKAGE, is_python
from workers.history.merging import merge
from workers.history.repository import NoHistory, Repository
from workers.reasons.bisect import History

MAX_BYTES = 32_000_000
Overlay = dict[str, str | None]

_GENERATED = {f"{PACKAGE}_version.py"}


class DoesNotApply(Exception):
    """The message is the file at fault."""


def carry(path: str, ours: str | None, base: str | None, theirs: str | None) -> str | None:
    """Make to `ours` the change from `base` to `theirs`. None is a file that does not exist."""
    if ours in (base, theirs):
        return theirs
    if ours and base and theirs and (merged := merge(ours, base, theirs)) is not None:
        return merged
    raise DoesNotApply(path)


def blob_hash(content: bytes) -> str:
    """The name that git would give a file."""
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def read_texts(repository: Repository, blobs: list[str]) -> dict[str, str]:
    if sum(repository.sizes(blobs)) > MAX_BYTES:
        raise NoHistory(History.TOO_LARGE(megabytes=MAX_BYTES // 10**6))
    return repository.texts(blobs)


class Overlays:
    """The overlays for one installed wheel. Each holds only what differs from the wheel."""

    def __init__(self, repository: Repository, site_packages: Path, release: str) -> None:
        """`release` is the wheel's commit, or the nearest one in the clone."""
        self._repository = repository
        self._site_packages = site_packages
        self._release = release
        self._python = cache(self._list_python)

    def changed(self, before: str, after: str) -> list[str]:
        old, new = self._python(before), self._python(after)
        return sorted(path for path in old | new if old.get(path) != new.get(path))

    def patch(self, before: str, after: str) -> Overlay:
        """The Python part of the change between two commits, made to the wheel's own files."""
        old, new = self._python(before), self._python(after)
        paths = self.changed(before, after)
        texts = read_texts(
            self._repository, [tree[path] for tree in (old, new) for path in paths if path in tree]
        )
        overlay: Overlay = {}
        for path in paths:
            ours = self._read(path)
            base, theirs = (texts[tree[path]] if path in tree else None for tree in (old, new))
            if (merged := carry(path, ours, base, theirs)) != ours:
                overlay[in_wheel(path)] = merged
        return overlay

    def combine(self, one: Overlay, other: Overlay) -> Overlay:
        """Both patches at once. Raises DoesNotApply."""
        shared = one.keys() & other.keys()
        merged = {n: carry(n, one[n], self._read(f"python/{n}"), other[n]) for n in shared}
        return one | other | merged

    def snapshot(self, commit: str, paths: list[str] | None = None) -> Overlay:
        """These files as they were at a commit; by default, its whole Python package."""
        tree = self._python(commit)
        # A wheel also holds generated and vendored files, which no commit has.
        wanted = (tree | self._python(self._release)) if paths is None else paths
        differing = [path for path in wanted if tree.get(path) != self._installed.get(path)]
        texts = read_texts(self._repository, [tree[path] for path in differing if path in tree])
        return {in_wheel(path): texts[tree[path]] if path in tree else None for path in differing}

    @cached_property
    def _installed(self) -> dict[str, str]:
        installed = {
            f"python/{file.relative_to(self._site_packages)}": blob_hash(file.read_bytes())
            for file in (self._site_packages / "tvm").rglob("*.py")
        }
        return {path: blob for path, blob in installed.items() if path not in _GENERATED}

    def _read(self, path: str) -> str | None:
        if path not in self._installed:
            return None
        return (self._site_packages / in_wheel(path)).read_bytes().decode(errors="replace")

    def _list_python(self, commit: str) -> dict[str, str]:
        # A pull request's tree is a stranger's, and git lets a tree hold an entry named "..".
        return {
            path: blob
            for path, blob in self._repository.files(commit, PACKAGE).items()
            if is_python(path) and path not in _GENERATED and not {"..", "."} & {*path.split("/")}
        }


def in_wheel(path: str) -> str:
    return path.removeprefix("python/")
