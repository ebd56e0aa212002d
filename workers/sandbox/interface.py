"""What every sandbox back end offers: one confined process, reached only through its pipes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

SCRATCH = "/scratch"
"""The only place to write, besides `/tmp` and `/dev/shm`. Each is size-capped and private."""

WRITABLE = (SCRATCH, "/tmp", "/dev/shm")

BASE_ENV = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": SCRATCH,
    "USER": "sandbox",
    "LANG": "C.UTF-8",
}


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    mounts: Mapping[str, Path]
    """Host files and folders, read-only, by their path inside. They must be world-readable."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The whole environment, beyond `BASE_ENV`."""


class Confined(Protocol):
    """A running sandbox. It dies with the process that started it."""

    def send(self, data: bytes) -> None:
        """Write to its standard input. Raises OSError once it has ended."""

    def receive(self, seconds: float) -> bytes:
        """Some of its standard output, or b"" once it has ended. Raises TimeoutError."""

    def errors(self) -> str:
        """The end of its standard error."""

    def exceeded(self) -> str | None:
        """`memory`, if the sandbox killed a process for that since the last call."""

    def close(self) -> None:
        """Kill all that is inside. It may be called twice, and from any thread."""


class Sandbox(Protocol):
    def start(self, launch: Launch) -> Confined:
        """Raises Fault, with the remedy, if no sandbox can start."""
