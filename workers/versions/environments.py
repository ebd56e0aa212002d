"""One virtual environment for each TVM, made on demand and kept."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import product
from pathlib import Path

from workers.errors import BadInput, Fault
from workers.reasons.versions import Installs
from workers.sandbox.interface import BASE_ENV
from workers.settings import WorkerSettings
from workers.versions.catalog import PROJECT, Catalog, Release
from workers.versions.cuda_home import CUDART_LIBRARIES, DRIVER_LIBRARIES
from workers.versions.folder_cache import FolderCache, folder_name
from workers.versions.installer import Installer, Unsatisfiable
from workers.versions.layers import Layers, Package
from workers.versions.wheels import VERSION_FILE, named_commit

COMPANIONS = ("onnx", "onnxruntime", "pytest", "scipy", "psutil", "cloudpickle")
COMMUNITY_COMPANIONS = ("numpy<2", "onnx==1.16.1", "onnxruntime==1.18.1")
OLDEST_PYTHON, NEWER_PYTHONS = 10, 2
"""Minor versions of Python 3: the oldest that TVM supports, and how far past our own to look."""
PINS = Path(__file__).with_name("pins")
SETTLING = timedelta(days=2)
"""A release takes the dependencies of this long after its upload: a later tvm-ffi breaks it."""
VARIABLES = {
    "TOPHUB_LOCATION": "NONE",
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Environment:
    version: str
    python: Path
    site_packages: Path
    commit: str | None
    """Abbreviated, as the wheel names it."""
    mounts: dict[str, Path]
    """What a sandbox needs to run `python`, each at its own path."""
    env: dict[str, str]


class Environments:
    """No environment that this object returned is evicted while the object lives."""

    def __init__(
        self,
        settings: WorkerSettings,
        catalog: Catalog,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`progress` is told of each install as it starts."""
        self._progress = progress
        self._catalog, self._cuda = catalog, "cuda" in settings.devices
        self._installer = installer = Installer(settings)

        def before_repair(name: str) -> None:  # Not a method: that cycle would keep the locks.
            progress(Installs.DAMAGED(name=name))
            installer.clear_cache()

        self._folders = FolderCache(settings.cache, before_repair)
        self._layers = Layers(settings, self._folders, self._installer, progress)

    def ensure(self, version: str, wheel: Path | None = None) -> Environment:
        """With `wheel`, that build of TVM among the dependencies of the release `version`."""
        release = self._catalog.get(version)
        wheel = wheel.absolute() if wheel else release.wheel
        name = _name(release, wheel)
        folder = self._folders.get(name, lambda partial: self._install(partial, release, wheel))
        environment = _describe(release.version, folder)
        return self._with_cuda_runtime(environment) if self._cuda else environment

    def installed(self, release: Release) -> bool:
        return (self._folders.root / _name(release, release.wheel)).exists()

    def layers(self, environment: Environment, imports: Iterable[str]) -> list[Path]:
        """Folders to append to `sys.path`, for the allow-listed ones among these modules."""
        return self._layers.ensure(environment.python, environment.site_packages, imports)

    def packages(self, environment: Environment, imports: Iterable[str]) -> list[Package]:
        """What `layers` adds for these modules: each one's version, or why it cannot be had."""
        return self._layers.packages(environment.python, environment.site_packages, imports)

    def python_with(self, environment: Environment, names: Iterable[str]) -> Path:
        """An interpreter that also imports these packages, named as for `import` or for pip."""
        modules = [self._layers.module(name, environment.site_packages) for name in names]
        for package in self.packages(environment, modules):
            if package.problem and not package.folders and package.module in modules:
                raise BadInput(package.problem)
        if not (layers := self.layers(environment, modules)):
            return environment.python

        def build(folder: Path) -> None:
            self._installer.run("venv", "--relocatable", "-p", environment.python, folder)
            paths = (environment.site_packages, *layers)
            lines = (f"import site; site.addsitedir({str(path)!r})\n" for path in paths)
            (_site_packages(folder) / "layers.pth").write_text("".join(lines))

        name = folder_name(f"with-{environment.version}", environment.python, layers)
        return self._folders.get(name, build) / "bin/python"

    def _with_cuda_runtime(self, environment: Environment) -> Environment:
        """TVM's wheels do not bring it, and without it they find no GPU."""
        layers = self.layers(environment, ["cudart"])
        libraries = [*(str(layer / CUDART_LIBRARIES) for layer in layers), DRIVER_LIBRARIES]
        return replace(
            environment,
            mounts=environment.mounts | {str(layer): layer for layer in layers},
            env=environment.env | {"LD_LIBRARY_PATH": ":".join(libraries)},
        )

    def _install(self, folder: Path, release: Release, wheel: Path | None) -> None:
        """With our own Python, unless the release or a dependency has no wheel for that."""
        self._progress(Installs.TVM(version=release.version))
        python, choices = folder / "bin/python", _requirements(release, wheel)
        self._installer.run("venv", "--relocatable", "-p", _own_python(), folder)
        for version, arguments in product([None, *_other_pythons()], choices):
            try:
                if version:
                    self._installer.check(python, version, *arguments)
                    self._change_python(folder, release, version)
                return self._installer.install(python, *arguments)
            except Unsatisfiable as error:
                if not version:
                    with_our_own = error
        raise with_our_own

    def _change_python(self, folder: Path, release: Release, version: str) -> None:
        try:
            self._installer.run("venv", "--clear", "--relocatable", "-p", version, folder)
        except Fault as error:
            needs = Installs.NEEDS_PYTHON(version=release.version, python=version)
            raise type(error)(f"{needs} {error}") from None


def _own_python() -> str:
    return str(Path(sys.executable).resolve())


def _other_pythons() -> list[str]:
    """Versions for uv to find or fetch: the older ones from the newest down, then newer ones."""
    own = sys.version_info.minor
    minors = (*range(own - 1, OLDEST_PYTHON - 1, -1), *range(own + 1, own + 1 + NEWER_PYTHONS))
    return [f"3.{minor}" for minor in minors]


def _requirements(release: Release, wheel: Path | None) -> list[tuple[str | Path, ...]]:
    """The ways to install it, as uv's arguments, the best first."""
    if wheel:  # It may need something newer than its nearest release did.
        return [(*_as_of(release), wheel, *COMPANIONS), (wheel, *COMPANIONS)]
    if release.community:
        pinned = ("--verify-hashes", "-r", PINS / f"{release.version}.txt")
        return [(*_as_of(release), *pinned, *COMPANIONS, *COMMUNITY_COMPANIONS)]
    return [(*_as_of(release), f"{PROJECT}=={release.version}", *COMPANIONS)]


def _as_of(release: Release) -> tuple[str, ...]:
    if release.uploaded is None:
        return ()
    return ("--exclude-newer", (release.uploaded + SETTLING).isoformat())


def _name(release: Release, wheel: Path | None) -> str:
    recipe: list[object] = [_own_python(), COMPANIONS, release.community]
    if wheel:
        if not wheel.is_file():
            raise BadInput(f"The wheel {wheel} does not exist.")
        recipe += [str(wheel), wheel.stat().st_size, wheel.stat().st_mtime_ns]
    return folder_name(f"tvm-{release.version}", *recipe)


def _describe(version: str, folder: Path) -> Environment:
    python = folder / "bin/python"
    site_packages = _site_packages(folder)
    return Environment(
        version=version,
        python=python,
        site_packages=site_packages,
        commit=_commit(site_packages),
        mounts={str(path): path for path in (folder, *_base_interpreter(python))},
        env={**VARIABLES, "PATH": f"{python.parent}:{BASE_ENV['PATH']}"},
    )


def _site_packages(folder: Path) -> Path:
    return next(folder.glob("lib/python*/site-packages"))


def _base_interpreter(python: Path) -> list[Path]:
    """Not the whole prefix, which may be `~/.local` and hold our own state."""
    prefixes = {(python.parent / python.readlink()).parents[1], python.resolve().parents[1]}
    parts = (prefix / part for prefix in sorted(prefixes) for part in ("bin", "lib", "lib64"))
    return [part for part in parts if part.exists()]


def _commit(site_packages: Path) -> str | None:
    file = site_packages / VERSION_FILE
    return named_commit(file.read_text()) if file.exists() else None
