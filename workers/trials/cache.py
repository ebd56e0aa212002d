"""The one recipe for a cache key, and results that are kept on disk under such keys."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import repro_templates
import workers
from workers.model.trial import Build
from workers.model.value import Value
from workers.settings import WorkerSettings
from workers.versions.eviction import RESULTS_FOLDER


@cache
def product_version() -> bytes:
    """A digest of the code that runs and judges programs, so any edit makes a new version."""
    digest = hashlib.sha256()
    for package in (workers, repro_templates):
        for file in sorted(Path(package.__path__[0]).rglob("*")):
            if file.suffix in (".py", ".txt"):
                digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.digest()


def cache_key(*parts: object) -> str:
    """A name that changes with each of the parts, and with the product's version."""
    digest = hashlib.sha256(product_version())
    for part in parts:
        digest.update(hashlib.sha256(_as_bytes(part)).digest())
    return digest.hexdigest()[:24]


def _as_bytes(part: object) -> bytes:
    if isinstance(part, bytes):
        return part
    if isinstance(part, Build) and part.wheel:
        # A wheel may be built again under the same name.
        return f"{part.model_dump_json()}{part.wheel.stat().st_mtime_ns}".encode()
    return (part.model_dump_json() if isinstance(part, Value) else repr(part)).encode()


class ResultCache:
    """JSON values by name. Each is one appended line, so several processes may share the file.

    Never add the result of a run that met a limit: the next run may get further.
    """

    def __init__(self, settings: WorkerSettings, kind: str, *parts: object) -> None:
        limits = (settings.run_seconds, settings.hang_seconds, settings.memory_mb, settings.devices)
        self._file = settings.cache / RESULTS_FOLDER / f"{kind}-{cache_key(limits, *parts)}.jsonl"
        self.values: dict[str, Any] = {}
        with suppress(FileNotFoundError):
            for line in self._file.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # An interruption may cut a line short.
                    self.values |= json.loads(line)
            os.utime(self._file)  # The least recently used files are evicted first.

    def add(self, values: dict[str, Any]) -> None:
        if not values:
            return
        self.values.update(values)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("ab", buffering=0) as file:
            file.write(b"\n" + json.dumps(values).encode())
