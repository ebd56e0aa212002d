"""What a worker calls now and then, so that nothing piles up."""

from workers.blobs import BlobStore
from workers.settings import WorkerSettings
from workers.versions.eviction import evict_cache


def tidy_worker(settings: WorkerSettings) -> None:
    """Evict the cache and copies of files past their caps, and reap orphaned containers."""
    evict_cache(settings)
    BlobStore(settings).evict(needed=None)
    if settings.sandbox == "container":
        from workers.sandbox.engine import Engine

        Engine(settings).reap()
