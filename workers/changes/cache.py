"""Results that outlive a run, so that no build is asked twice and an interruption is cheap."""

import json
from contextlib import suppress
from typing import Any

from workers.model.trial import Build
from workers.settings import WorkerSettings
from workers.versions.folder_cache import folder_name


def identity(build: Build) -> object:
    """A wheel may be built again under the same name."""
    return build.model_dump_json(), build.wheel and build.wheel.stat().st_mtime_ns


class ResultCache:
    """JSON values by name. Each is one appended line, so several processes may share the file."""

    def __init__(self, settings: WorkerSettings, kind: str, *recipe: object) -> None:
        limits = (settings.run_seconds, settings.memory_mb, settings.devices)
        self._file = settings.cache / "results" / f"{folder_name(kind, limits, *recipe)}.jsonl"
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self.values: dict[str, Any] = {}
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValueError, TypeError):  # a line that an interruption cut short
                self.values |= json.loads(line)

    def add(self, values: dict[str, Any]) -> None:
        self.values.update(values)
        with self._file.open("ab", buffering=0) as file:
            file.write(b"\n" + json.dumps(values).encode())
