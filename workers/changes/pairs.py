"""From a Change and a release to two builds that differ by that change."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.version import Version

from workers.bisect.builds.runner import Setup
from workers.bisect.releases import bare
from workers.bisect.wheels import CommitWheels
from workers.changes.change import Change, Edit, Rewrite
from workers.history.changes import is_native, is_python
from workers.history.overlays import DoesNotApply, Overlay, Overlays, in_wheel
from workers.history.repository import NoHistory
from workers.history.span import find_release
from workers.model.trial import Build
from workers.reasons.bisect import Label
from workers.reasons.changes import Try
from workers.settings import WorkerSettings
from workers.stages import Stage
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog


@dataclass(frozen=True)
class Pair:
    without: Setup
    having: Setup
    exact: bool = False
    """The release is what the change was written for, so any new error is the change's own."""
    partial: bool = False
    """A part of the change is not in `having`, so a failure there proves nothing."""

    @property
    def version(self) -> str:
        return self.without.build.version

    def release(self, lab: Lab) -> None:
        for side in (self.without, self.having):
            lab.release(side.build)


def pairs(lab: Lab, change: Change, version: str) -> Iterator[Pair]:
    """The most telling first. Raises NoHistory, once they run out, if the best was not possible."""
    if change.build:
        yield Pair(bare(version), Setup(change.name, change.build))
        return
    installed = lab.environments.ensure(version)
    repository, site = change.repository, installed.site_packages
    release = find_release(repository, version, installed.commit) if repository else None
    if change.whole:
        yield _whole_tree(lab, change, version, site, release)
        return
    if change.left_out and (wheels := _wheels(lab, change, version)):
        yield wheels
        return
    if not (edits := change.python):
        raise NoHistory(Try.NATIVE() if change.left_out else Try.NO_CODE())

    def over(label: Label, texts: Mapping[str, str | None]) -> Setup:
        overlay: Overlay = {in_wheel(p): text for p, text in texts.items() if text != ours[p]}
        named = label(change=change.name, version=version)
        return Setup(named, Build(version=version, overlay=overlay))

    ours = {path: read_installed(site, path) for path in edits}
    partial, obstacle = bool(change.left_out), Try.ALREADY_IN(version=version)
    merged = bool(repository and release and change.head) and _holds(change, str(release))
    try:
        if not merged and (applied := _made(edits, ours)) != ours:
            exact = _is_base(change, release, ours)
            yield Pair(bare(version), over(Label.APPLIED, applied), exact, partial)
            return
    except DoesNotApply as conflict:
        obstacle = Try.CONFLICT(version=version, file=str(conflict)[:200])
    try:
        if (reverted := _made({p: edit.undone() for p, edit in edits.items()}, ours)) != ours:
            yield Pair(over(Label.REVERTED, reverted), bare(version), partial=partial)
            return
    except DoesNotApply:
        pass
    whole = {path: edit for path, edit in edits.items() if isinstance(edit, Rewrite)}
    if len(whole) == len(edits):
        before = over(Label.FILES_BEFORE, {path: edit.before for path, edit in whole.items()})
        after = over(Label.FILES_AFTER, {path: edit.after for path, edit in whole.items()})
        yield Pair(before, after, partial=partial)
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
                if pair.exact or change.build or change.whole:
                    return [pair]
                found.append(pair)
        except NoHistory as error:
            obstacles.append(error)
    if not found:
        raise obstacles[0]
    # A release on one side is better than files of another time on both.
    return sorted(found, key=lambda pair: all(s.build.overlay for s in (pair.without, pair.having)))


def read_installed(site_packages: Path, path: str) -> str | None:
    file = site_packages / in_wheel(path)
    try:
        return file.read_bytes().decode(errors="replace")
    except (OSError, ValueError):  # a stranger chose the name, which may be no file's at all
        return None


def _made(edits: Mapping[str, Edit], texts: Mapping[str, str | None]) -> dict[str, str | None]:
    return {path: edit.made_to(path, texts[path]) for path, edit in edits.items()}


def _holds(change: Change, commit: str) -> bool:
    assert change.repository and change.head
    return change.repository.merge_base(commit, change.head) == change.head


def _is_base(change: Change, release: str | None, ours: Mapping[str, str | None]) -> bool:
    if change.repository and change.base and release:
        paths = change.repository.changed(release, change.base)
        return not any(is_python(path) or is_native(path) for path in paths)
    return all(edit.starts_from(ours[path]) for path, edit in change.python.items())


def _whole_tree(lab: Lab, change: Change, version: str, site: Path, release: str | None) -> Pair:
    assert change.repository and change.head
    if release is None:
        raise NoHistory(Try.CLONE_BEHIND(version=version))
    paths = change.repository.changed(release, change.head)
    native = any(map(is_native, paths))
    if native and (wheels := _wheels(lab, change, version)):
        return wheels
    if not any(map(is_python, paths)):
        raise NoHistory(Try.NATIVE() if native else Try.NO_CODE())
    overlay = Overlays(change.repository, site, release).snapshot(change.head)
    label = Label.TREE(change=change.name, version=version)
    having = Setup(label, Build(version=version, overlay=overlay))
    return Pair(bare(version), having, exact=not native, partial=native)


def _wheels(lab: Lab, change: Change, version: str) -> Pair | None:
    """The operator's own builds of the two commits."""
    if not (change.repository and change.head and lab.settings.commit_wheels):
        return None
    wheels = CommitWheels(lab.settings.commit_wheels)
    # The operator's command runs outside the sandbox, so it never gets a stranger's commit.
    merged = _holds(change, change.repository.main())

    def setup(label: Label, commit: str) -> Setup | None:
        seconds = Stage.TRY.seconds(lab.settings)
        wheel = wheels.get(commit, seconds) if merged else wheels.in_folder(commit)
        return (
            Setup(label(change=change.name), Build(version=version, wheel=wheel)) if wheel else None
        )

    if not (having := setup(Label.WHEEL, change.head)):
        return None
    without = setup(Label.WHEEL_BEFORE, change.base) if change.base else bare(version)
    return Pair(without, having, exact=bool(change.base)) if without else None
