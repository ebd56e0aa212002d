"""The releases that can be run: the package index's, the community builds, the operator's."""

import contextlib
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from packaging.version import InvalidVersion, Version
from pydantic import TypeAdapter, ValidationError

from workers.errors import BadInput, Fault, Outage
from workers.model.value import Value
from workers.reasons import Sentence
from workers.settings import WorkerSettings
from workers.versions.folder_cache import folder_name
from workers.versions.wheels import place, stated_version

PROJECT = "apache-tvm"
OLDEST = Version("0.19")
FRESH_SECONDS = 6 * 3600
RETRY_SECONDS = 300
INDEX_SECONDS = 15


class Release(Value):
    version: str
    community: bool = False
    uploaded: datetime | None = None
    wheel: Path | None = None
    """The file, where an operator added it."""
    label: Sentence = ""
    """What that file is, and how it came by its number."""
    by_commit: bool = False
    """That number comes from its commit's place in TVM's history, and so is no guess."""

    @property
    def prerelease(self) -> bool:
        return Version(self.version).is_prerelease


COMMUNITY = tuple(
    Release(version=version, community=True, uploaded=datetime(2026, 8, 25, 12, tzinfo=UTC))
    for version in ("0.19.0", "0.21.0")
)
_STORED = TypeAdapter(list[Release])


class Catalog:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._file = settings.cache / "catalog.json"

    def releases(self) -> list[Release]:
        """Oldest first."""
        community = COMMUNITY if self._settings.community_builds else ()
        official = self._official(FRESH_SECONDS)
        known = (*community, *official, *self._operators(official))
        by_version = {Version(release.version): release for release in known}
        return [by_version[version] for version in sorted(by_version)]

    def default_matrix(self) -> list[Release]:
        """The newest release of each minor version, and the operator's wheels."""
        if self._settings.versions:
            chosen = set(map(self.get, self._settings.versions))
            return [release for release in self.releases() if release in chosen]
        releases = self.releases()
        newest = {
            Version(release.version).release[:2]: release
            for release in releases
            if not release.prerelease and not release.wheel
        }
        return [release for release in releases if release.wheel or release in newest.values()]

    def get(self, version: str) -> Release:
        if release := self.find(version):
            return release
        self._official(RETRY_SECONDS)  # It may have come out since the index was last read.
        if release := self.find(version):
            return release
        known = ", ".join(release.version for release in self.releases())
        raise BadInput(f"There is no build of TVM {version[:40]}. These can be run: {known}.")

    def find(self, stated: str | None) -> Release | None:
        try:
            wanted = Version((stated or "")[:100])
        except InvalidVersion:
            return None
        releases = self.releases()
        # An operator's wheel also answers to the number in its file name.
        known = {stated_version(each.wheel): each for each in releases if each.wheel}
        return (known | {Version(each.version): each for each in releases}).get(wanted)

    def refresh(self) -> None:
        """Read the package index now. Raises Fault if it does not answer."""
        _store(self._file, _read_index(self._settings.index_url))

    def _official(self, max_age: float) -> list[Release]:
        try:
            releases = _STORED.validate_json(self._file.read_bytes())
        except (FileNotFoundError, ValidationError):
            self.refresh()
            return _STORED.validate_json(self._file.read_bytes())
        tried = self._file.with_suffix(".tried")
        if _age(self._file) < max_age or _age(tried) < RETRY_SECONDS:
            return releases
        with contextlib.suppress(Fault, OSError):  # Offline, the stored list still serves.
            tried.touch()
            self.refresh()
        return _STORED.validate_json(self._file.read_bytes())

    def _operators(self, official: list[Release]) -> list[Release]:
        files: list[Path] = []
        for path in (Path(name).expanduser().absolute() for name in self._settings.wheels):
            if not path.exists():
                raise BadInput(f"TVM_REPRO_WHEELS names {path}, which does not exist.")
            files += sorted(path.glob("*.whl")) if path.is_dir() else [path]
        return [self._placed(file, official) for file in files]

    def _placed(self, wheel: Path, official: list[Release]) -> Release:
        """Kept, so that its number stays the same. A guess is kept only for a while."""
        recipe = (
            str(wheel),
            wheel.stat().st_size,
            wheel.stat().st_mtime_ns,
            self._settings.tvm_git,
        )
        record = self._file.with_name("wheels") / folder_name("placed", *recipe)
        with contextlib.suppress(FileNotFoundError, ValidationError):
            [known] = _STORED.validate_json(record.read_bytes())
            if known.by_commit or _age(record) < FRESH_SECONDS:
                return known
        uploads = {Version(each.version): each.uploaded for each in official if each.uploaded}
        version, label, date, by_commit = place(wheel, self._settings, uploads)
        release = Release(
            version=version, uploaded=date, wheel=wheel, label=label, by_commit=by_commit
        )
        _store(record, [release])
        return release


def _store(file: Path, releases: list[Release]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_suffix(f".{uuid.uuid4().hex}.part")
    partial.write_bytes(_STORED.dump_json(releases))
    partial.replace(file)


def _age(file: Path) -> float:
    return time.time() - file.stat().st_mtime if file.exists() else float("inf")


def _read_index(index_url: str | None) -> list[Release]:
    """The releases that have a wheel for this machine, with any Python."""
    import pypi_simple
    from packaging.tags import sys_tags
    from packaging.utils import InvalidWheelFilename, parse_wheel_filename

    try:
        with pypi_simple.PyPISimple(index_url or pypi_simple.PYPI_SIMPLE_ENDPOINT) as index:
            files = index.get_project_page(PROJECT, timeout=INDEX_SECONDS).packages
    except Exception as error:
        # Only the class is quoted: the text can hold the index's address, with its password.
        raise Outage(
            f"The package index did not list TVM's releases ({type(error).__name__}). "
            "Check the network, or set TVM_REPRO_INDEX_URL to a mirror."
        ) from None
    platforms = {tag.platform for tag in sys_tags()}
    uploads: dict[Version, datetime | None] = {}
    for file in files:
        with contextlib.suppress(InvalidWheelFilename):
            _, version, _, tags = parse_wheel_filename(file.filename)
            if (
                version >= OLDEST
                and platforms & {tag.platform for tag in tags}
                and not file.is_yanked
            ):
                uploads.setdefault(version, file.upload_time)
    if not uploads:
        raise Fault("The package index has no TVM wheel for this machine's platform.")
    return [Release(version=str(version), uploaded=at) for version, at in sorted(uploads.items())]
