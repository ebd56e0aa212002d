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
    """Both versions, if only torchvision is built for CUDA. Its operators then cannot load."""
    files = (folder / name / "version.py" for folder in folders for name in (TORCH, "torchvision"))
    found = {file.parent.name: _VERSION.search(file.read_text()) for file in files if file.exists()}
    versions = {name: match[1] for name, match in found.items() if match}
    for_cuda = {name: "+cu" in version for name, version in versions.items()}
    return versions if for_cuda == {TORCH: False, "torchvision": True} else {}


def drop_compiled_operators(torchvision: Path) -> None:
    """Leaves its models and transforms, which are plain Python, in a state to be imported."""
    roi_align = torchvision / "ops/roi_align.py"
    texts = {
        # It describes the compiled operators to torch, and raises if they are missing.
        torchvision / "_meta_registrations.py": "",
        # It would quietly use other operators, so that TVM is not given the reporter's model.
        roi_align: roi_align.read_text() + "\n_has_ops = lambda: True\n",
    }
    for file, text in texts.items():
        file.unlink(missing_ok=True)  # It is a hard link into uv's cache.
        file.write_text(text)


def torchvision_wheels(settings: WorkerSettings) -> list[str]:
    """The operator's own. Layers are built again when one is added."""
    folders = map(Path, settings.find_links)
    return sorted(wheel.name for folder in folders for wheel in folder.glob("torchvision-*.whl"))
