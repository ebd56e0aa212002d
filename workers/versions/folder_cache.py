"""Folders that appear whole or not at all, stay while in use, and are rebuilt if damaged."""

import fcntl
import hashlib
import os
import shutil
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.errors import Fault

SIZE, COUNT = ".size", ".count"
"""Written last: the bytes and the number of a folder's files."""
_ALONE = fcntl.LOCK_EX | fcntl.LOCK_NB
_ONE_WALK = threading.Lock()
"""Threads that walk folders side by side spend most of their time passing the GIL around."""


def folder_name(label: str, *recipe: object) -> str:
    """A name that changes whenever what goes into the folder does."""
    return f"{label}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"


class FolderCache:
    """What it hands out counts as in use, in every process, until this object is dropped."""

    def __init__(
        self, cache: Path, before_repair: Callable[[str], None] = lambda name: None
    ) -> None:
        self._before_repair = before_repair
        self._checked: set[str] = set()
        self.root = cache.resolve() / "environments"
        self._locks = self.root / ".locks"
        self._held: dict[str, int] = {}
        weakref.finalize(self, _close_all, self._held)

    def get(self, name: str, build: Callable[[Path], None]) -> Path:
        """Its files are checked the first time that this object is asked for it."""
        folder = self.root / name
        try:
            self._hold(name)
            if name not in self._checked and not _is_whole(folder):
                with self._locked(f"{name}.build", fcntl.LOCK_EX):
                    if not _is_whole(folder):
                        self._build(folder, build)
            self._checked.add(name)
        except OSError as error:
            raise Fault(f"{name} could not be installed in {self.root}: {error}") from error
        return folder

    def sizes(self) -> dict[str, int]:
        """Bytes by name, the least recently used first."""
        found = []
        for folder in self.root.glob("[!.]*"):
            with suppress(FileNotFoundError, ValueError):
                size = int((folder / SIZE).read_text())
                found.append((folder.stat().st_mtime, folder.name, size))
        return {name: size for _, name, size in sorted(found)}

    def unfinished(self) -> set[str]:
        """Those that are being built, or whose build was cut off."""
        return {name for name in self._with_partials() if not (self.root / name).exists()}

    def clear_leftovers(self) -> None:
        """Remove cut-off builds and damaged copies, once nothing uses them."""
        for name in self._with_partials():
            with suppress(BlockingIOError), self._locked(f"{name}.use", _ALONE):
                self._clear_partials(name)

    def remove(self, name: str) -> bool:
        """False if some process is using it."""
        try:
            with self._locked(f"{name}.use", _ALONE):
                if (self.root / name).exists():
                    (self.root / name).rename(self._partial(name))
                self._clear_partials(name)
        except BlockingIOError:
            return False
        return True

    def _with_partials(self) -> set[str]:
        return {partial.name[1:].rsplit(".", 2)[0] for partial in self.root.glob(".*.part")}

    def _hold(self, name: str) -> None:
        if name in self._held:
            return
        lock = self._open(f"{name}.use")
        fcntl.flock(lock, fcntl.LOCK_SH)
        if self._held.setdefault(name, lock) != lock:
            os.close(lock)
        if (self.root / name).exists():
            os.utime(self.root / name)

    def _build(self, folder: Path, build: Callable[[Path], None]) -> None:
        if folder.exists():
            self._before_repair(folder.name)
        self._clear_partials(folder.name)
        # A new name each time: the installer of a killed worker may still be writing to the last.
        partial = self._partial(folder.name)
        partial.mkdir()
        partial.chmod(0o755)
        try:
            build(partial)
            sizes = [file.st_size for file in _files(partial)]
            (partial / COUNT).write_text(str(len(sizes)))
            (partial / SIZE).write_text(str(sum(sizes)))
            time.sleep(0.02)  # Files' times are coarse, and a later write must show as later.
            if folder.exists():  # A sandbox may still have it mounted, so it is removed later.
                folder.rename(self._partial(folder.name))
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def _partial(self, name: str) -> Path:
        return self.root / f".{name}.{uuid.uuid4().hex[:8]}.part"

    def _clear_partials(self, name: str) -> None:
        for partial in self.root.glob(f".{name}.*.part"):
            shutil.rmtree(partial, ignore_errors=True)

    def _open(self, lock_name: str) -> int:
        self._locks.mkdir(parents=True, exist_ok=True)
        return os.open(self._locks / lock_name, os.O_RDWR | os.O_CREAT, 0o666)

    @contextmanager
    def _locked(self, lock_name: str, mode: int) -> Iterator[None]:
        lock = self._open(lock_name)
        try:
            fcntl.flock(lock, mode)
            yield
        finally:
            os.close(lock)


def _files(folder: Path | str) -> Iterator[os.stat_result]:
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path)
        elif entry.name not in (SIZE, COUNT) and not (entry.is_symlink() and entry.is_dir()):
            yield entry.stat(follow_symlinks=False)


def _is_whole(folder: Path) -> bool:
    """Whether every file that it was built with is there, and has not been written to since."""
    try:
        built = (folder / SIZE).stat().st_mtime_ns
        with _ONE_WALK:
            sizes = [file.st_size for file in _files(folder) if file.st_mtime_ns <= built]
        # Folders that an older tvm-repro built have no count.
        count = int((folder / COUNT).read_text()) if (folder / COUNT).exists() else len(sizes)
        return (sum(sizes), len(sizes)) == (int((folder / SIZE).read_text()), count)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False


def _close_all(locks: dict[str, int]) -> None:
    for lock in locks.values():
        os.close(lock)
