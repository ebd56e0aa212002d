"""Allow-listed packages, each in a folder of its own that goes after an environment's on the path.

A layer holds only what its environment lacks. torch is too large for that: it has one layer, which
every version shares.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from workers.errors import BadInput, Fault
from workers.settings import WorkerSettings
from workers.versions.folder_cache import FolderCache, folder_name
from workers.versions.installer import WHEELS_ONLY, Installer, Unsatisfiable

TORCH = "torch"
NEEDS_TORCH = ".needs-torch"


class _Torch(NamedTuple):
    requirement: str
    options: list[str]
    """Where uv finds it."""


class Layers:
    def __init__(self, settings: WorkerSettings, shelf: FolderCache, installer: Installer) -> None:
        self._settings = settings
        self._shelf = shelf
        self._installer = installer
        self._links = [word for link in settings.find_links for word in ("--find-links", link)]
        self._unavailable: set[tuple[Path, str]] = set()

    def ensure(self, python: Path, site_packages: Path, imports: Iterable[str]) -> list[Path]:
        """A package with no wheel for this environment is left out, and its import then fails."""
        lacking = [name for name in sorted(set(imports)) if name in self._settings.packages]
        lacking = [name for name in lacking if not (site_packages / name).exists()]
        folders: list[Path] = []
        for requirement in (each for name in lacking for each in self._requirements(name)):
            if (python, requirement) not in self._unavailable:
                try:
                    folders += self._folders(python, site_packages, requirement)
                except Unsatisfiable:
                    self._unavailable.add((python, requirement))
        return list(dict.fromkeys(folders))

    def _requirements(self, module: str) -> list[str]:
        return self._settings.packages.get(module, "").split()

    def _folders(self, python: Path, site_packages: Path, requirement: str) -> list[Path]:
        project = _project(requirement)
        torch = self._choose_torch(python)
        if project == TORCH:
            return [self._torch_layer(python, torch)]

        def build(folder: Path) -> None:
            present = _installed(site_packages)
            pins = self._resolve(
                python, requirement, torch.options, [*present.values(), torch.requirement]
            )
            if TORCH in pins:
                (folder / NEEDS_TORCH).touch()
                present = _installed(self._torch_layer(python, torch)) | present
            if absent := [pin for name, pin in pins.items() if name not in present]:
                target = ("--target", folder, "--no-deps")
                self._installer.install(python, *target, *torch.options, *absent)

        folder = self._shelf.get(folder_name(project, str(python), requirement, torch), build)
        if (folder / NEEDS_TORCH).exists():
            return [self._torch_layer(python, torch), folder]
        return [folder]

    def _torch_layer(self, python: Path, torch: _Torch) -> Path:
        def build(folder: Path) -> None:
            self._installer.install(python, "--target", folder, *torch.options, torch.requirement)

        return self._shelf.get(folder_name(TORCH, str(python.resolve()), torch), build)

    def _choose_torch(self, python: Path) -> _Torch:
        """Chosen once and kept, since packages such as torchvision must match it exactly."""
        allowed = [each for each in self._requirements(TORCH) if _project(each) == TORCH]
        wanted = allowed[0] if allowed else TORCH
        gpu = "cuda" in self._settings.devices

        def build(folder: Path) -> None:
            (folder / "choice.json").write_text(json.dumps(self._find_torch(python, wanted, gpu)))

        name = folder_name("torch-choice", str(python.resolve()), wanted, self._links, gpu)
        return _Torch(*json.loads((self._shelf.get(name, build) / "choice.json").read_text()))

    def _find_torch(self, python: Path, wanted: str, gpu: bool) -> _Torch:
        """The operator's own wheel, else a CPU build, else the index's, which brings CUDA."""
        if self._links:
            with suppress(Unsatisfiable):
                pins = self._resolve(python, wanted, ["--no-deps", "--no-index", *self._links])
                return _Torch(pins[TORCH], self._links)
        if not gpu and not self._settings.index_url:
            options = [*self._links, "--torch-backend", "cpu"]
            with suppress(Fault):
                return _Torch(
                    self._resolve(python, wanted, ["--no-deps", *options])[TORCH], options
                )
        return _Torch(wanted, self._links)

    def _resolve(
        self, python: Path, requirement: str, options: list[str], constraints: Iterable[str] = ()
    ) -> dict[str, str]:
        """`name==version` by name."""
        with NamedTemporaryFile("w", suffix=".txt") as file:
            print(*constraints, sep="\n", file=file, flush=True)
            command = ["pip", "compile", "-", "--no-header", "--no-annotate", "-c", file.name]
            lines = self._installer.run(
                *command, "-p", python, *WHEELS_ONLY, *options, stdin=requirement
            )
        return {_project(line): line for line in lines.splitlines() if line}


def _project(requirement: str) -> str:
    try:
        return canonicalize_name(Requirement(requirement).name)
    except InvalidRequirement:
        raise BadInput(
            f"TVM_REPRO_PACKAGES holds {requirement!r}, which is no requirement."
        ) from None


def _installed(folder: Path) -> dict[str, str]:
    """`name==version` by name."""
    pins = (info.stem.replace("-", "==", 1) for info in folder.glob("*.dist-info"))
    return {_project(pin): pin for pin in pins}
