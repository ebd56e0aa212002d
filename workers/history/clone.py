"""Where TVM's history comes from: a folder read in place, or a clone kept in the cache."""

import hashlib
import logging
import shutil
import time
from pathlib import Path

from filelock import FileLock, Timeout

from workers.history.repository import GitRepository, NoHistory, git
from workers.reasons.bisect import History
from workers.settings import WorkerSettings

CLONES_FOLDER = "git"
CLONE_SECONDS = 600
FETCH_SECONDS = 120
FRESH_SECONDS = 600

log = logging.getLogger(__name__)


class Clone(GitRepository):
    """A bare clone that several workers share."""

    def __init__(self, source: str, cache: Path) -> None:
        super().__init__(cache / CLONES_FOLDER / hashlib.sha256(source.encode()).hexdigest()[:16])
        self.source = source
        self._fetched = self.folder.with_suffix(".fetched")
        self._lock = FileLock(self.folder.with_suffix(".lock"), timeout=CLONE_SECONDS)

    def update(self, max_age: float) -> None:
        """Clone, or fetch if the last fetch is older than that. A stale clone is still used."""
        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with self._lock:
                if not self.folder.exists():
                    self._clone()
                elif not self._fetched.exists() or _age(self._fetched) >= max_age:
                    self._refresh()
        except Timeout:
            raise NoHistory(History.BEING_CLONED()) from None
        except OSError as error:
            raise NoHistory(History.NO_ROOM(cause=str(error.strerror))) from None

    def _clone(self) -> None:
        partial = self.folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        try:
            git(
                "clone",
                "--quiet",
                "--bare",
                "--",
                self.source,
                str(partial),
                seconds=CLONE_SECONDS,
            )
        except NoHistory as error:
            shutil.rmtree(partial, ignore_errors=True)
            raise NoHistory(History.NOT_CLONED(cause=self._masked(error))) from None
        partial.rename(self.folder)
        self._fetched.touch()

    def _refresh(self) -> None:
        refspecs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        fetch = ("fetch", "--quiet", "--no-tags", "--", self.source, *refspecs)
        try:
            git(f"--git-dir={self.folder}", *fetch, seconds=FETCH_SECONDS)
        except NoHistory as error:
            log.warning("Could not fetch TVM's history. %s", self._masked(error))
        else:
            self._fetched.touch()

    def _masked(self, error: NoHistory) -> str:
        """The reason is published, and the address can hold a token."""
        return str(error).replace(self.source, "TVM_GIT").replace(str(self.folder.parent), "CACHE")


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def open_history(settings: WorkerSettings, max_age: float = FRESH_SECONDS) -> GitRepository:
    """Raises NoHistory with the reason."""
    source = settings.tvm_git.strip()
    if not source:
        raise NoHistory(History.TURNED_OFF())
    path = Path(source).expanduser()
    if not path.is_dir():
        clone = Clone(str(path.absolute()) if path.is_file() else source, settings.cache)
        clone.update(max_age)
        return clone
    repository = GitRepository(path / ".git" if (path / ".git").exists() else path)
    try:
        repository.read("rev-parse", "--git-dir")
    except NoHistory as error:
        reason = str(error).replace(str(repository.folder), "TVM_GIT")
        raise NoHistory(History.UNREADABLE(cause=reason)) from None
    return repository
