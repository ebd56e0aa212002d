"""Keeping the installed environments and layers under their size cap."""

from workers.settings import WorkerSettings
from workers.versions.folder_cache import FolderCache
from workers.versions.installer import Installer


def evict_environments(settings: WorkerSettings) -> None:
    """Remove the least recently used ones that no process is using."""
    folders = FolderCache(settings.cache)
    folders.clear_leftovers()
    sizes = folders.sizes()
    total = before = sum(sizes.values())
    for name, size in sizes.items():
        if total > settings.cache_mb << 20 and folders.remove(name):
            total -= size
    if total < before:
        Installer(settings).clear_cache()
