"""Keeps the cache under its size cap."""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workers.history.changes import LOGS_FOLDER
from workers.history.clone import CLONES_FOLDER
from workers.history.pull_requests import PULLS_FOLDER
from workers.settings import DAY, WorkerSettings
from workers.versions.folder_cache import FolderCache
from workers.versions.installer import Installer

RESULTS_FOLDER = "results"
RESULTS_SHARE = 0.1
"""Of the cap, for results and logs together."""
RESULTS_SECONDS = 30 * DAY
PULLS_SECONDS = 2 * DAY
"""Longer than any review. A fetched pull request outlives its review only if that was killed."""


class _Entry(NamedTuple):
    used: float
    size: int
    path: Path


def evict_cache(settings: WorkerSettings) -> None:
    """Remove old results, then the least recently used environments that no process is using."""
    evict_results(settings)
    others = (RESULTS_FOLDER, LOGS_FOLDER, PULLS_FOLDER, CLONES_FOLDER)
    folders = FolderCache(settings.cache)
    folders.clear_leftovers()
    sizes = folders.sizes()
    total = before = sum(sizes.values()) + sum(e.size for e in _entries(settings.cache, *others))
    for name, size in sizes.items():
        if total > settings.cache_mb << 20 and folders.remove(name):
            total -= size
    if total < before:
        Installer(settings).clear_cache()


def evict_results(settings: WorkerSettings) -> None:
    """Remove old results of runs, logs of TVM's history, and fetched pull requests."""
    now, room = time.time(), RESULTS_SHARE * (settings.cache_mb << 20)
    for entry in sorted(_entries(settings.cache, RESULTS_FOLDER, LOGS_FOLDER), reverse=True):
        room -= entry.size
        if room < 0 or now - entry.used > RESULTS_SECONDS:
            with suppress(OSError):
                entry.path.unlink()
    for entry in _entries(settings.cache, PULLS_FOLDER):
        if now - entry.used > PULLS_SECONDS:
            shutil.rmtree(entry.path, ignore_errors=True)


def _entries(cache: Path, *folders: str) -> list[_Entry]:
    entries = []
    for path in (path for folder in folders for path in (cache / folder).glob("*")):
        with suppress(FileNotFoundError):  # Another process may be removing it.
            size = sum(each.lstat().st_size for each in (path, *path.rglob("*")))
            entries.append(_Entry(path.stat().st_mtime, size, path))
    return entries
