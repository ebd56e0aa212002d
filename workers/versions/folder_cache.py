"""Folders that are built once, appear whole or not at all, and stay while they are in use."""

import fcntl
import hashlib
import os
import shutil
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.errors import Fault

SIZE = ".size"


def folder_name(label: str, *recipe: object) -> str:
    """A name that changes whenever what goes into the folder does."""
    return f"{label}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"


class FolderCache:
    """What it hands out counts as in use, in every process, until this object is dropped."""

    def __init__(self, cache: Path) -> None:
        self.root = cache.resolve() / "environments"
        self._locks = self.root / ".locks"
        self._held: dict[str, int] = {}
        weakref.finalize(self, _close_all, self._held)

    def get(self, name: str, build: Callable[[Path], None]) -> Path:
        folder = self.root / name
        try:
            self._hold(name)
            if not folder.exists():
                with self._locked(f"{name}.build", fcntl.LOCK_EX):
                    if not folder.exists():
                        self._build(folder, build)
        except OSError as error:
            raise Fault(f"{name} could not be installed in {self.root}: {error}") from error
        return folder

    def sizes(self) -> dict[str, int]:
        """Bytes by name, the least recently used first."""
        found = []
        for folder in self.root.glob("[!.]*"):
            with suppress(FileNotFoundError):
                size = int((folder / SIZE).read_text())
                found.append((folder.stat().st_mtime, folder.name, size))
        return {name: size for _, name, size in sorted(found)}

    def unfinished(self) -> set[str]:
        """Those that are being built, or whose build was cut off."""
        names = {partial.name[1:].rsplit(".", 2)[0] for partial in self.root.glob(".*.part")}
        return {name for name in names if not (self.root / name).exists()}

    def remove(self, name: str) -> bool:
        """False if some process is using it."""
        try:
            with self._locked(f"{name}.use", fcntl.LOCK_EX | fcntl.LOCK_NB):
                if (self.root / name).exists():
                    (self.root / name).rename(self._partial(name))
                self._clear_partials(name)
        except BlockingIOError:
            return False
        return True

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
        self._clear_partials(folder.name)
        # A new name each time: the installer of a killed worker may still be writing to the last.
        partial = self._partial(folder.name)
        partial.mkdir()
        partial.chmod(0o755)
        try:
            build(partial)
            files = (Path(top, name) for top, _, names in os.walk(partial) for name in names)
            (partial / SIZE).write_text(str(sum(file.lstat().st_size for file in files)))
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


def _close_all(locks: dict[str, int]) -> None:
    for lock in locks.values():
        os.close(lock)
