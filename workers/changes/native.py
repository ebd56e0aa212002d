"""The releases without a change and with it. They stand in for native code that is not compiled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from packaging.version import Version

from workers.changes.change import Change
from workers.history.repository import GitRepository
from workers.history.span import find_release, release_holds
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog, Release


@dataclass(frozen=True)
class ReleasesAround:
    without: str | None
    having: str | None = None
    """None if no release has the change yet."""
    by_date: bool = False
    """The clone lacks the tag of `having`, so only the dates say that it has the change."""


def releases_around(
    change: Change, settings: WorkerSettings, versions: Sequence[str], nearest: str
) -> ReleasesAround:
    """The first release that has the change and the one before it, or else only `nearest`."""
    catalog, repository = Catalog(settings), change.repository
    chosen = [catalog.get(version) for version in versions] or catalog.default_matrix()
    if not (repository and (commit := change.head or change.exported_from)):
        return ReleasesAround(nearest)
    without = None
    for release in sorted(chosen, key=lambda each: Version(each.version)):
        if tag := find_release(repository, release.version, None):
            if release_holds(repository, tag, commit):
                return ReleasesAround(without, release.version)
        elif _was_merged_before(repository, commit, _first_upload(catalog, release)):
            return ReleasesAround(without, release.version, by_date=True)
        without = release.version
    return ReleasesAround(nearest)


def _first_upload(catalog: Catalog, release: Release) -> datetime | None:
    """A release branch leaves main shortly before its first candidate comes out."""
    series = Version(release.version).release[:2]
    siblings = (each for each in catalog.releases() if Version(each.version).release[:2] == series)
    dates = (each.uploaded for each in siblings if not each.community)
    return min(filter(None, dates), default=None)


def _was_merged_before(repository: GitRepository, commit: str, moment: datetime | None) -> bool:
    if not moment or not repository.holds(repository.main(), commit):
        return False
    return int(repository.read("show", "--no-patch", "--format=%ct", commit)) < moment.timestamp()
