"""The changes that only the command line may name, since they are files of this machine.

Each is read here and run only in a sandbox: git is never asked about a working tree, whose
configuration can name programs, and an interpreter is never asked where its packages are.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from workers.changes.change import Change
from workers.changes.patches import read_patch
from workers.changes.resolve import NAMED, between, history_if_any, read_change
from workers.errors import BadInput
from workers.history.changes import PACKAGE, is_native
from workers.history.edits import (
    MAX_BYTES,
    TESTS,
    Rewrite,
    blob_hash,
    is_runnable,
    read_texts,
    runnable_files,
)
from workers.history.repository import GitRepository, NoHistory
from workers.model.trial import Build, LocalBuild
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

_NATIVE_FOLDERS = ("src", "include", "cmake", "CMakeLists.txt")
_VERSION = re.compile(r"""__version__ = (?:version = )?['"]([\w.+]+)""")
_FOLDER_IN_PTH = re.compile(r"""(?:^|['"])(/[^'"\n]+)""", re.MULTILINE)


class _CheckoutHistory(GitRepository):
    def read(self, *arguments: str) -> str:
        # Even a diff of two commits reads the index, and would start the monitor.
        return super().read("-c", "core.fsmonitor=false", *arguments)


def open_change(given: str, settings: WorkerSettings) -> Change:
    """Any CHANGE of the command line. Raises BadInput."""
    path = Path(given).expanduser().absolute()
    try:
        if path.is_dir() and (given != "main" or (path / PACKAGE).is_dir()):
            return _checkout(path.resolve(), settings)
        if path.is_file():
            return _file(path, settings)
        if NAMED.fullmatch(given):
            return read_change(given, settings)
        return _branch(given, settings)
    except NoHistory as error:
        raise BadInput(f"{given} cannot be read. {error.reason}") from None
    except OSError as error:
        raise BadInput(f"{error.filename or given} cannot be read: {error.strerror}.") from None


def _branch(name: str, settings: WorkerSettings) -> Change:
    repository = history_if_any(settings)
    if not repository or not (head := repository.resolve(name)):
        raise BadInput(
            f"{name} is not a pull request (#N), main, a commit or branch of TVM_REPRO_TVM_GIT, "
            "a patch file, a TVM checkout, a wheel or a Python interpreter."
        )
    base = repository.merge_base(repository.main(), head)
    if base and base != head:
        return between(name, repository, base, head)
    return Change(name, repository=repository, head=head)


def _file(path: Path, settings: WorkerSettings) -> Change:
    if path.suffix == ".whl":
        return Change(path.name, build=_wheel(path, settings))
    if re.fullmatch(r"python[\d.]*", path.name):
        return Change(f"the TVM of {path.parents[1].name}", build=_interpreter(path, settings))
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path.name} is too large for a patch: over {MAX_BYTES // 10**6} MB.")
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content), errors="replace")  # PowerShell's is UTF-16
    return read_patch(path.name, text, history_if_any(settings))


def _wheel(path: Path, settings: WorkerSettings) -> Build:
    """It takes its number, and its dependencies, as an operator's wheel does."""
    try:
        releases = Catalog(settings.model_copy(update={"wheels": (str(path),)})).releases()
    except BadInput:
        raise BadInput(f"{path.name} is damaged, or is not named as a wheel is.") from None
    placed = next(release for release in releases if release.wheel == path)
    return Build(version=_release_for(placed.version, settings), wheel=path)


def _interpreter(python: Path, settings: WorkerSettings) -> Build:
    prefixes = dict.fromkeys(
        each.parents[1] for each in (python, _target(python), python.resolve())
    )
    # Only a virtual environment goes in whole: another prefix may be `~/.local`.
    parts = [
        prefix / part
        for prefix in prefixes
        for part in ([""] if (prefix / "pyvenv.cfg").exists() else ["bin", "lib", "lib64"])
        if not (part and (prefix / part).is_symlink())
    ]
    sites = list(python.parents[1].glob("lib/python*/*-packages"))
    files = [file for site in sites for file in site.glob("*.pth")]
    named = [Path(folder) for file in files for folder in _FOLDER_IN_PTH.findall(_text(file))]
    homes = [folder for folder in (*sites, *named) if (folder / "tvm/__init__.py").is_file()]
    if not homes:
        raise BadInput(f"{python} has no TVM installed, in its own packages or by a .pth file.")
    # An editable install finds its libraries in the checkout's build folder.
    folders = [*parts, *named, *(home.parent / "build" for home in homes)]
    local = LocalBuild(
        python=python,
        mounts={str(folder): folder for folder in folders if folder.exists()},
        modified=_modified(*(home / part for home in homes for part in ("tvm", "../build/lib"))),
    )
    return Build(version=_release_for(_stated_version(homes[-1] / "tvm"), settings), local=local)


def _target(link: Path) -> Path:
    return link.parent / link.readlink() if link.is_symlink() else link


def _checkout(root: Path, settings: WorkerSettings) -> Change:
    if not (root / PACKAGE / "__init__.py").is_file():
        raise BadInput(f"{root} is not a checkout of TVM: it has no {PACKAGE}__init__.py.")
    name = f"the checkout {root.name}"
    change = _own_work(name, root) if (root / ".git").exists() else None
    if libraries := [*root.glob("build/libtvm*.so"), *root.glob("build/lib/libtvm*.so")]:
        version = _release_for(_stated_version(root / PACKAGE), settings)
        site = Environments(settings, Catalog(settings)).ensure(version).site_packages
        # It takes the place of the release's own package, among that one's dependencies.
        local = LocalBuild(
            mounts={str(site / "tvm"): root / PACKAGE, str(root / "build"): root / "build"},
            env={"TVM_LIBRARY_PATH": str(libraries[-1].parent)},
            modified=_modified(root / PACKAGE, *libraries),
        )
        return replace(change or Change(name), build=Build(version=version, local=local))
    if not change:
        raise BadInput(
            f"{root} has neither git history nor a build/ folder, so it shows no change."
        )
    return change


def _own_work(name: str, root: Path) -> Change:
    """The commits that no main and no release has, and the edits that are not committed."""
    repository = _CheckoutHistory(root / ".git")
    head = repository.read("rev-parse", "HEAD").strip()
    remote = repository.read("for-each-ref", "refs/remotes/*/main")
    others = ("--tags", "--remotes=*/main" if remote else "--branches=mai[n]")
    lines = repository.read(
        "rev-list", "--boundary", "--topo-order", head, "--not", *others
    ).split()
    base = next((line[1:] for line in lines if line.startswith("-")), head)

    files = _files(root, (PACKAGE, TESTS, *_NATIVE_FOLDERS))
    tracked = repository.files(head, PACKAGE, TESTS, *_NATIVE_FOLDERS)
    # A sparse checkout leaves files out, which does not delete them.
    listing = repository.read("ls-files", "-t", "-z").split("\0")
    skipped = {line[2:] for line in listing if line.startswith("S ")}
    present = {path: blob for path, blob in tracked.items() if path in skipped}
    present |= {
        path: blob_hash(file.read_bytes())
        for path, file in files.items()
        if is_runnable(path) or path.startswith(_NATIVE_FOLDERS)
    }
    old = runnable_files(repository, base)
    paths = [p for p in old | present if is_runnable(p) and old.get(p) != present.get(p)]
    blobs = (side.get(path) for side in (old, tracked) for path in paths)
    texts = read_texts(repository, [blob for blob in blobs if blob])
    edits = {
        path: Rewrite(
            texts.get(old.get(path, "")),
            _text(files[path]) if path in files else texts.get(present.get(path, "")),
        )
        for path in paths
    }
    edited = [
        p
        for p in tracked | present
        if p.startswith(_NATIVE_FOLDERS) and tracked.get(p) != present.get(p)
    ]
    committed = between(name, repository, base, head)
    native = tuple(dict.fromkeys([*committed.left_out, *filter(is_native, edited)]))
    if not edits and not native:
        return Change(name, repository=repository, head=head)
    return replace(committed, edits=edits, left_out=native, head=None)


def _files(root: Path, folders: Iterable[str]) -> dict[str, Path]:
    """A link could lead to a file of this machine that is no part of the checkout."""
    found = (file for folder in folders for file in (root / folder, *(root / folder).rglob("*")))
    own = (file for file in found if file.is_file() and file.resolve() == file)
    return {str(file.relative_to(root)): file for file in own}


def _text(file: Path) -> str:
    return file.read_bytes().decode(errors="replace")


def _modified(*paths: Path) -> int:
    files = (file for path in paths for file in (path, *path.rglob("*")))
    code = (file for file in files if file.suffix in (".py", ".so") and file.is_file())
    return max((file.stat().st_mtime_ns for file in code), default=0)


def _stated_version(package: Path) -> str:
    files = (package / name for name in ("_version.py", "libinfo.py"))
    found = (_VERSION.search(_text(file)) for file in files if file.is_file())
    return next((each[1] for each in found if each), "")


def _release_for(version: str, settings: WorkerSettings) -> str:
    """The release whose dependencies and API a build takes: its own, or else the last before it."""
    catalog = Catalog(settings)
    official = [each.version for each in catalog.releases() if not (each.community or each.wheel)]
    try:
        stated = Version(version)
    except InvalidVersion:
        return official[-1]
    final = [each for each in official if not Version(each).is_prerelease]
    older = [each for each in final if Version(each) <= stated]
    return (older or final[:1] or official)[-1]
