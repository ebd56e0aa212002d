"""What every sandbox back end offers: one confined process, reached only through its pipes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from workers.errors import Fault

SCRATCH = "/scratch"
"""The only place to write, besides `/tmp` and `/dev/shm`. Each is size-capped and private."""

WRITABLE = (SCRATCH, "/tmp", "/dev/shm")

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
)
"""The host's programs and libraries, such as the C compiler, which a sandbox may read."""

OPEN_FILES = 1024
START_SECONDS = 60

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

    def clean_command(self) -> list[str]:
        """The command, under that environment and no other."""
        variables = [f"{name}={value}" for name, value in {**BASE_ENV, **self.env}.items()]
        return ["env", "-i", "--", *variables, *self.command]

    def check_mounts(self) -> None:
        for source in self.mounts.values():
            if not source.exists():
                raise Fault(f"{source} is missing, so no sandbox can hold it.")


def system_mounts() -> dict[str, Path]:
    return {path: Path(path) for path in SYSTEM if Path(path).exists()}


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
