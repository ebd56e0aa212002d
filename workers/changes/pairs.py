"""From a Change and a release to two builds that differ by that change."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from packaging.version import Version

from workers.builds.commit_wheels import CommitWheels
from workers.builds.overlays import InstalledRelease
from workers.changes.change import Change
from workers.changes.placing import edits_for
from workers.history.changes import is_native, is_python
from workers.history.edits import DoesNotApply, Edits, Rewrite
from workers.history.repository import NoHistory
from workers.history.span import find_release
from workers.model.builds import Fit, NamedBuild, Pair, bare
from workers.model.trial import Build
from workers.reasons.bisect import Label
from workers.reasons.changes import Try
from workers.settings import WorkerSettings
from workers.stages import Stage
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog


def pairs(lab: Lab, change: Change, version: str) -> Iterator[Pair]:
    """The most telling first. Raises NoHistory, once they run out, if the best was not possible."""
    if change.build and change.base_build:
        without = NamedBuild(Label.WHEEL_BEFORE(change=change.name), change.base_build)
        yield Pair(without, NamedBuild(Label.WHEEL(change=change.name), change.build), Fit.EXACT)
        return
    if change.build:
        yield Pair(bare(version), NamedBuild(change.name, change.build))
        return
    if change.left_out and not change.whole and (wheels := _wheels(lab, change, version)):
        yield wheels
        return
    if not (change.whole or change.python):  # No release needs to be installed to say so.
        raise NoHistory(Try.NATIVE() if change.left_out else Try.NO_CODE())
    environment, repository = lab.environments.ensure(version), change.repository
    release = InstalledRelease(environment)
    commit = find_release(repository, version, environment.commit) if repository else None
    if change.whole:
        yield _whole_tree(lab, change, release, commit)
    else:
        for pair in _laid_over(change, release, commit):
            yield replace(pair, partial=bool(change.left_out))


def _laid_over(change: Change, release: InstalledRelease, commit: str | None) -> Iterator[Pair]:
    """The change applied; or else reverted; or else its files in place of the release's."""
    edits = edits_for(change, release)
    obstacle = Try.ALREADY_IN(version=release.version)
    if not (commit and _holds(change, commit)):
        try:
            applied = release.applied(change.name, release.edited(edits))
        except DoesNotApply as conflict:
            obstacle = Try.CONFLICT(version=release.version, file=str(conflict)[:200])
        else:
            if applied.having.build.overlay:
                yield replace(applied, fit=_fit(change, edits, release, commit))
                return
    with suppress(DoesNotApply):
        reverted = release.reverted(change.name, release.edited(edits, undo=True))
        if reverted.without.build.overlay:
            yield reverted
            return
    whole = {path: edit for path, edit in edits.items() if isinstance(edit, Rewrite)}
    if len(whole) == len(edits):
        yield release.replaced(change.name, whole)
    raise NoHistory(obstacle)


def nearest_releases(
    change: Change, settings: WorkerSettings, versions: Sequence[str] = ()
) -> list[str]:
    """Those to try it on, the likeliest to fit first: by history if we can, or else the newest."""
    catalog = Catalog(settings)
    chosen = [catalog.get(version) for version in versions] or catalog.default_matrix()
    usable = [release.version for release in chosen if versions or not release.community]
    newest_first = sorted(usable or [chosen[-1].version], key=Version, reverse=True)

    @cache
    def distance(version: str) -> float:
        repository, start = change.repository, change.base or change.head
        if change.build:
            return Version(version) > Version(change.build.version)
        if not (repository and start and (release := find_release(repository, version, None))):
            return math.inf
        return int(repository.read("rev-list", "--count", f"{release}...{start}"))

    nearest = sorted(newest_first, key=distance)
    if not (versions or settings.versions or change.build):
        # A candidate is worth installing where it is much nearer, as it is until its release.
        candidates = [each.version for each in catalog.releases() if each.prerelease]
        best = min(candidates, key=distance, default=None)
        if best and distance(best) < distance(nearest[0]) / 2:
            return [best, *nearest]
    return nearest


def likeliest_pairs(lab: Lab, change: Change, releases: Sequence[str]) -> list[Pair]:
    """Raises NoHistory, with the first release's reason, if there is none."""
    found, obstacles = list[Pair](), []
    for version in releases:
        try:
            for pair in pairs(lab, change, version):
                if pair.fit != Fit.OTHER or change.whole:
                    return [pair]
                found.append(pair)
        except NoHistory as error:
            obstacles.append(error)
    if not found:
        raise obstacles[0]
    # A release on one side is better than files of another time on both.
    return sorted(found, key=lambda pair: all(s.build.overlay for s in pair.sides))


def _holds(change: Change, commit: str) -> bool:
    """True if the change is in the history of that commit."""
    repository, head = change.repository, change.head
    return bool(repository and head and repository.holds(commit, head))


def _fit(change: Change, edits: Edits, release: InstalledRelease, commit: str | None) -> Fit:
    if change.repository and change.base and commit:
        paths = change.repository.changed(commit, change.base)
        return Fit.OTHER if any(is_python(p) or is_native(p) for p in paths) else Fit.EXACT
    fits = all(edit.starts_from(release.read(path)) for path, edit in edits.items())
    return Fit.UNKNOWN if fits else Fit.OTHER


def _whole_tree(lab: Lab, change: Change, release: InstalledRelease, commit: str | None) -> Pair:
    assert change.repository and change.head
    version = release.version
    if commit is None:
        raise NoHistory(Try.CLONE_BEHIND(version=version))
    paths = change.repository.changed(commit, change.head)
    native = any(map(is_native, paths))
    if native and (wheels := _wheels(lab, change, version)):
        return wheels
    if not any(map(is_python, paths)):
        raise NoHistory(Try.NATIVE() if native else Try.NO_CODE())
    having = release.tree(change.name, change.repository, change.head, commit)
    return Pair(bare(version), having, Fit.OTHER if native else Fit.EXACT, partial=native)


def _wheels(lab: Lab, change: Change, version: str) -> Pair | None:
    """The operator's own builds of the two commits."""
    if not (change.repository and change.head and lab.settings.commit_wheels):
        return None
    wheels = CommitWheels(lab.settings.commit_wheels)
    # The operator's command runs outside the sandbox, so it never gets a stranger's commit.
    merged = _holds(change, change.repository.main())

    def named(label: Label, commit: str) -> NamedBuild | None:
        seconds = Stage.TRY.seconds(lab.settings)
        wheel = wheels.get(commit, seconds) if merged else wheels.in_folder(commit)
        return (
            NamedBuild(label(change=change.name), Build(version=version, wheel=wheel))
            if wheel
            else None
        )

    if not (having := named(Label.WHEEL, change.head)):
        return None
    without = named(Label.WHEEL_BEFORE, change.base) if change.base else bare(version)
    return Pair(without, having, Fit.EXACT if change.base else Fit.OTHER) if without else None
