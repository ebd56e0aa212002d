"""uv, as it is run for every environment and layer: wheels only, so no setup script ever runs."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from tempfile import NamedTemporaryFile

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from workers.errors import BadInput, Fault, Outage
from workers.settings import WorkerSettings

INSTALL_SECONDS = 1800
WHEELS_ONLY = ("--only-binary", ":all:")
_INDEX_AWAY = re.compile(
    r"error sending request|HTTP status server error|429 Too Many|timed out|network timeout"
    r"|error (decoding|reading) .*body"
)


class Unsatisfiable(Fault):
    """No set of wheels meets the requirements. Trying again would not help."""


class Installer:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings

    def install(self, python: Path, *arguments: str | Path) -> None:
        self.run("pip", "install", "-p", python, *WHEELS_ONLY, "--compile-bytecode", *arguments)

    def check(self, python: Path, version: str, *arguments: str | Path) -> None:
        """Raise Unsatisfiable if that version of Python, here or not, could not install them."""
        pretend = ("--dry-run", "--python-version", version)
        self.run("pip", "install", "-p", python, *pretend, *WHEELS_ONLY, *arguments)

    def clear_cache(self) -> None:
        """uv's cache holds hard links to what it installed: the same space, and the same damage."""
        self.run("cache", "clean")

    def resolve(
        self,
        python: Path,
        requirements: Iterable[str],
        options: Iterable[str],
        constraints: Iterable[str] = (),
    ) -> dict[str, str]:
        """What installing would take: `name==version` by name."""
        with NamedTemporaryFile("w", suffix=".txt") as file:
            print(*constraints, sep="\n", file=file, flush=True)
            command = ["pip", "compile", "-", "--no-header", "--no-annotate", "-c", file.name]
            lines = self.run(
                *command, "-p", python, *WHEELS_ONLY, *options, stdin="\n".join(requirements)
            )
        return {project(line): line for line in lines.splitlines() if line}

    def run(self, *arguments: str | Path, stdin: str = "") -> str:
        from uv import find_uv_bin

        cache = self._settings.cache.resolve()
        env = {key: value for key, value in os.environ.items() if not key.startswith("TVM_REPRO_")}
        env |= {
            "UV_CACHE_DIR": str(cache / "uv"),
            "UV_PYTHON_INSTALL_DIR": str(cache / "python"),
            "NO_COLOR": "1",
        }
        if self._settings.index_url:
            env["UV_DEFAULT_INDEX"] = self._settings.index_url
        try:
            done = subprocess.run(
                [find_uv_bin(), *arguments],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                env=env,
                cwd="/",  # Away from any project whose configuration uv would pick up.
                umask=0o022,  # The sandbox's user must be able to read the result.
                timeout=INSTALL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise Fault(f"Installing took longer than {INSTALL_SECONDS} s.") from None
        if done.returncode:
            raise _failure(done.stderr.strip())
        return done.stdout


def project(requirement: str) -> str:
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        raise BadInput(
            f"TVM_REPRO_PACKAGES holds {requirement!r}, which is no requirement."
        ) from None


def _failure(said: str) -> Fault:
    message = f"Installing failed. uv said: {said[-1500:]}"
    if "No solution found" in said:
        return Unsatisfiable(message)
    return Outage(message) if _INDEX_AWAY.search(" ".join(said.split())) else Fault(message)
