"""Where an operator's wheel stands among the releases.

A third-party nightly is numbered from its fork's stale tags, so a build of 2026 can call itself
0.20.dev1070. It is numbered here as TVM would number its commit.
"""

import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from workers.errors import BadInput
from workers.history.clone import open_history
from workers.history.repository import NoHistory
from workers.reasons.versions import Placed
from workers.settings import WorkerSettings

VERSION_FILE = "tvm/_version.py"
_LIBRARY = "/libtvm_runtime.so"
_COMMIT_ID = re.compile(r"""commit_id = ['"]g?([0-9a-f]{7,40})""")
_COMMIT_TIME = re.compile(rb"GIT_COMMIT_TIME\0(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4})\0")
_HASH = re.compile(rb"(?<=\0)[0-9a-f]{40}(?=\0)")
_DESCRIBED = re.compile(r"v(\S+)-(\d+)-g([0-9a-f]+)")


class Place(NamedTuple):
    version: str
    label: str
    """How it was placed, as a Reason."""
    date: datetime | None = None
    by_commit: bool = False


class _Origin(NamedTuple):
    commits: list[str]
    """Hashes that may be its commit. A library can also hold those of other projects."""
    date: datetime
    """Of its commit if it says so, else of the build."""


def stated_version(wheel: Path) -> Version:
    from packaging.utils import InvalidWheelFilename, parse_wheel_filename

    try:
        return parse_wheel_filename(wheel.name)[1]
    except InvalidWheelFilename:
        raise BadInput(f"TVM_REPRO_WHEELS names {wheel}, which is not a wheel.") from None


def named_commit(version_file: str) -> str | None:
    named = _COMMIT_ID.search(version_file)
    return named[1] if named else None


def place(wheel: Path, settings: WorkerSettings, uploads: Mapping[Version, datetime]) -> Place:
    """By its commit; else by its date, if that belies its name; else by its name."""
    stated, origin = stated_version(wheel), _origin(wheel)
    if origin.commits:
        if found := _in_history(wheel, origin, settings):
            return found
        date = origin.date
        newest = max((version for version, at in uploads.items() if at < date), default=stated)
        if stated.is_devrelease and stated < newest:
            version = f"{newest.major}.{newest.minor + 1}.dev0+{date:%Y%m%d}"
            label = Placed.BY_DATE(version=version, file=wheel.name, date=f"{date:%Y-%m-%d}")
            return Place(version, label, date)
    return Place(str(stated), Placed.BY_NAME(version=str(stated), file=wheel.name))


def _origin(wheel: Path) -> _Origin:
    """Newer builds name their commit in Python; older ones keep it in their library."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            files = {info.filename: info for info in archive.infolist()}
            built = datetime(*max(info.date_time for info in files.values()), tzinfo=UTC)
            text = archive.read(VERSION_FILE) if VERSION_FILE in files else b""
            if commit := named_commit(text.decode(errors="replace")):
                return _Origin([commit], built)
            library = b"".join(archive.read(name) for name in files if name.endswith(_LIBRARY))
            time = _COMMIT_TIME.search(library)
            date = datetime.fromisoformat(time[1].decode()) if time else built
            return _Origin([found.decode() for found in _HASH.findall(library)], date)
    except (zipfile.BadZipFile, ValueError):
        raise BadInput(f"TVM_REPRO_WHEELS names {wheel}, which is damaged.") from None


def _in_history(wheel: Path, origin: _Origin, settings: WorkerSettings) -> Place | None:
    with suppress(NoHistory):
        history = open_history(settings)
        if not (commit := next(filter(None, map(history.resolve, origin.commits)), None)):
            return None
        described = history.read("describe", "--tags", "--long", "--match=v[0-9]*", commit)
        if parts := _DESCRIBED.fullmatch(described.strip()):
            version = _number(Version(parts[1]), int(parts[2]), commit[:7])
            date = datetime.fromisoformat(history.read("show", "-s", "--format=%cI", commit)[:25])
            label = Placed.BY_COMMIT(version=version, file=wheel.name, commit=commit[:10])
            return Place(version, label, date, by_commit=True)
    return None


def _number(tag: Version, later: int, commit: str) -> str:
    """For a commit that is this many after a tag."""
    if tag.is_devrelease:
        return f"{tag.base_version}.dev{later}+g{commit}"
    return f"{tag}+{later}.g{commit}" if later else str(tag)
