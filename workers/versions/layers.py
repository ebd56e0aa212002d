"""Allow-listed packages, each in a folder of its own that goes after an environment's on the path.

A layer holds only what its environment lacks. torch is too large for that: it has one layer, which
every version shares.
"""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from workers.errors import BadInput, Fault
from workers.reasons.versions import Installs
from workers.settings import WorkerSettings
from workers.versions.cuda_home import CUDA_TOOLS, add_cuda_home
from workers.versions.folder_cache import FolderCache, folder_name
from workers.versions.installer import Installer, Unsatisfiable, project
from workers.versions.torch_build import (
    TORCH,
    TorchBuild,
    drop_compiled_operators,
    find_torch,
    link_options,
    torchvision_wheels,
    unmatched_torchvision,
)

NEEDS_TORCH = ".needs-torch"
BRINGS = {
    "torch": ("onnxscript",),  # torch.onnx.export imports it.
    "tflite": ("ai_edge_litert",),  # The reference for a TFLite model.
    "ai_edge_litert": ("tflite",),  # TVM's frontend reads models with it.
}


class Package(NamedTuple):
    module: str
    project: str
    folders: tuple[Path, ...] = ()
    version: str | None = None
    problem: str | None = None
    """Why it cannot be imported, or what it lacks if it has folders, as a Reason."""


class Layers:
    def __init__(
        self,
        settings: WorkerSettings,
        shelf: FolderCache,
        installer: Installer,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._settings = settings
        self._allowed = CUDA_TOOLS | settings.packages
        self._folders = shelf
        self._installer = installer
        self._progress = progress
        self._known: dict[tuple[Path, str], Package] = {}

    def ensure(self, python: Path, site_packages: Path, imports: Iterable[str]) -> list[Path]:
        """A package with no wheel for this environment is left out, and its import then fails."""
        packages = self.packages(python, site_packages, imports)
        return list(dict.fromkeys(folder for package in packages for folder in package.folders))

    def packages(self, python: Path, site_packages: Path, imports: Iterable[str]) -> list[Package]:
        wanted = {each for name in imports for each in (name, *BRINGS.get(name, ()))}
        modules = [name for name in sorted(wanted) if self._requirements(name)]
        lacking = [name for name in modules if not (site_packages / name).exists()]
        for module in lacking:
            if (python, module) not in self._known:
                self._known[python, module] = self._package(python, site_packages, module)
        return [self._known[python, module] for module in lacking]

    def module(self, name: str, site_packages: Path) -> str:
        """The module that a person means by its own name or by its project's."""
        if canonicalize_name(name) in _installed(site_packages):
            return name.replace("-", "_")
        for module in self._allowed:
            names = (canonicalize_name(module), *map(project, self._requirements(module)[:1]))
            if canonicalize_name(name) in names:
                return module
        raise BadInput(
            f"{name[:80]} is not among the packages that may be installed: "
            f"{', '.join(sorted(self._allowed, key=str.lower))}. "
            "TVM_REPRO_PACKAGES sets that list."
        )

    def _requirements(self, module: str) -> list[str]:
        return self._allowed.get(module, "").split()

    def _package(self, python: Path, site_packages: Path, module: str) -> Package:
        requirements = self._requirements(module)
        name = project(requirements[0])
        try:
            folders = self._layers(python, site_packages, requirements)
        except Unsatisfiable:
            return Package(module, name, problem=Installs.NO_WHEEL(module=module))
        unmatched = unmatched_torchvision(folders)
        problem = Installs.OTHER_TORCH(module=module, **unmatched) if unmatched else None
        pins = (_installed(folder).get(name) for folder in (site_packages, *folders))
        version = next((pin.partition("==")[2] for pin in pins if pin), None)
        return Package(module, name, folders, version, problem)

    def _layers(
        self, python: Path, site_packages: Path, requirements: list[str]
    ) -> tuple[Path, ...]:
        if list(map(project, requirements)) == [TORCH]:
            return (self._torch_layer(python),)

        def build(folder: Path) -> None:
            self._progress(Installs.PACKAGES(packages=project(requirements[0])))
            present, options = _installed(site_packages), link_options(self._settings)
            constraints = list(present.values())
            with suppress(Fault):  # It is raised again below, if these packages need torch.
                torch = self._choose_torch(python)
                options, constraints = torch.options, [*constraints, torch.requirement]
            pins = self._installer.resolve(python, requirements, options, constraints)
            if TORCH in pins:
                (folder / NEEDS_TORCH).touch()
                present = _installed(self._torch_layer(python)) | present
            if absent := [pin for name, pin in pins.items() if name not in present]:
                self._installer.install(python, "--target", folder, "--no-deps", *options, *absent)
            if TORCH in pins and unmatched_torchvision([self._torch_layer(python), folder]):
                drop_compiled_operators(folder / "torchvision")
            if (folder / "nvidia/cuda_nvrtc").exists():
                add_cuda_home(folder)

        offered = torchvision_wheels(self._settings)
        recipe = (str(python), requirements, self._torch_source(python), *offered)
        folder = self._folders.get(folder_name(project(requirements[0]), *recipe), build)
        return (self._torch_layer(python), folder) if (folder / NEEDS_TORCH).exists() else (folder,)

    def _torch_layer(self, python: Path) -> Path:
        torch = self._choose_torch(python)

        def build(folder: Path) -> None:
            self._progress(Installs.PACKAGES(packages=torch.requirement.replace("==", " ")))
            self._installer.install(python, "--target", folder, *torch.options, torch.requirement)

        return self._folders.get(folder_name(TORCH, str(python.resolve()), torch), build)

    def _choose_torch(self, python: Path) -> TorchBuild:
        """Chosen once and kept, since packages such as torchvision must match it exactly."""

        def build(folder: Path) -> None:
            torch = find_torch(self._settings, self._installer, python, self._wanted_torch())
            (folder / "choice.json").write_text(json.dumps(torch))

        folder = self._folders.get(folder_name("torch-choice", *self._torch_source(python)), build)
        return TorchBuild(*json.loads((folder / "choice.json").read_text()))

    def _wanted_torch(self) -> str:
        return next((each for each in self._requirements(TORCH) if project(each) == TORCH), TORCH)

    def _torch_source(self, python: Path) -> tuple[object, ...]:
        """Everything that the choice of torch depends on."""
        settings = self._settings
        places = (settings.find_links, bool(settings.index_url), "cuda" in settings.devices)
        return (str(python.resolve()), self._wanted_torch(), *places)


def _installed(folder: Path) -> dict[str, str]:
    """`name==version` by name."""
    pins = (info.stem.replace("-", "==", 1) for info in folder.glob("*.dist-info"))
    return {project(pin): pin for pin in pins}
