"""Which torch to install. PyPI's is a CUDA build of several GB, which a CPU worker cannot use."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from workers.errors import Fault
from workers.settings import WorkerSettings
from workers.versions.installer import Installer, Unsatisfiable

TORCH = "torch"
CPU_BUILDS = ("--torch-backend", "cpu")
_VERSION = re.compile(r"""^__version__ = ['"](.+)['"]""", re.MULTILINE)


class TorchBuild(NamedTuple):
    requirement: str
    options: list[str]
    """Where uv finds it."""


def link_options(settings: WorkerSettings) -> list[str]:
    return [word for link in settings.find_links for word in ("--find-links", link)]


def find_torch(
    settings: WorkerSettings, installer: Installer, python: Path, wanted: str
) -> TorchBuild:
    """The operator's own wheel, else that of the operator's index, else PyTorch's CPU build."""
    links = link_options(settings)

    def pin(*options: str) -> str:
        return installer.resolve(python, [wanted], ["--no-deps", *options])[TORCH]

    if links:
        with suppress(Unsatisfiable):
            return TorchBuild(pin("--no-index", *links), links)
    if settings.index_url or "cuda" in settings.devices:
        return TorchBuild(pin(*links), links)
    options = [*links, *CPU_BUILDS]
    try:
        return TorchBuild(pin(*options), options)
    except Fault as error:
        raise Fault(
            "PyTorch's own index did not give a CPU build of torch. If this machine cannot reach "
            f"it, put such a wheel in a folder and name that in TVM_REPRO_FIND_LINKS. {error}"
        ) from None


def unmatched_torchvision(folders: Iterable[Path]) -> dict[str, str]:
    """Both versions, if only torchvision is built for CUDA. Importing it would fail."""
    files = (folder / name / "version.py" for folder in folders for name in (TORCH, "torchvision"))
    found = {file.parent.name: _VERSION.search(file.read_text()) for file in files if file.exists()}
    versions = {name: match[1] for name, match in found.items() if match}
    for_cuda = {name: "+cu" in version for name, version in versions.items()}
    return versions if for_cuda == {TORCH: False, "torchvision": True} else {}


def torchvision_wheels(settings: WorkerSettings) -> list[str]:
    """The operator's own. Layers are built again when one is added."""
    folders = map(Path, settings.find_links)
    return sorted(wheel.name for folder in folders for wheel in folder.glob("torchvision-*.whl"))
