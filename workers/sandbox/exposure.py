"""Refuses to start a sandbox that could read the operator's secrets or other people's reports."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import repro_templates
from workers.errors import Fault
from workers.sandbox.interface import system_mounts
from workers.settings import PREFIX, WorkerSettings

_CODE = Path(repro_templates.__file__).parent


def _always_readable(settings: WorkerSettings) -> list[Path]:
    """The host's folders that every sandbox for a report gets."""
    has_own_system = settings.sandbox == "container" and settings.container_image
    system = () if has_own_system else system_mounts().values()
    interpreter = (Path(sys.base_prefix, part) for part in ("bin", "lib", "lib64"))
    return [*system, *interpreter, _CODE]


def refuse_exposure(
    settings: WorkerSettings, mounted: Iterable[Path] = (), also_secret: Mapping[str, Path] = {}
) -> None:
    """Raises Fault, which names each secret that lies in a folder that a sandbox can read."""
    readable = [folder.resolve() for folder in (*_always_readable(settings), *mounted)]
    exposed = [
        f"{name} ({path}) lies under {folder}."
        for name, path in (*_secrets(settings), *also_secret.items())
        if (folder := next(filter(path.resolve().is_relative_to, readable), None))
    ]
    if exposed:
        raise Fault(
            f"{' '.join(exposed)} A reporter's script can read that folder, and could print what "
            "is there into a comment. Move it elsewhere, such as under /etc, /var or /home."
        )


def _secrets(settings: WorkerSettings) -> list[tuple[str, Path]]:
    found = [(f"{PREFIX}HOME", settings.home), (f"{PREFIX}CACHE", settings.cache)]
    if (files := (settings.files_url or "").removeprefix("file://")) and "://" not in files:
        found.append((f"{PREFIX}FILES_URL", Path(files)))
    for name, value in sorted(os.environ.items()):
        if name.startswith(PREFIX) and name.endswith("_FILE") and value:
            found.append((name, Path(value)))
    # `deploy/init.sh` makes these two in the checkout.
    made = {Path.cwd() / ".env", _CODE.parent / ".env", _CODE.parent / "secrets"}
    return found + [(path.name, path) for path in sorted(made) if os.path.exists(path)]  # noqa: PTH110 (it never raises)
