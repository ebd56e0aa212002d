"""The wheels that the repository's own CI has built, with which native changes are really run."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from bot.action import wheels
from bot.github.actions import Artifact, WorkflowRun, Workflows
from bot.settings import Settings
from workers.changes.change import Change
from workers.changes.local import open_change
from workers.errors import BadInput, Fault
from workers.model.trial import Build
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

LARGEST_ARTIFACT = 500 << 20
MOST_ARTIFACTS = 6
_WHEEL_ARTIFACT = re.compile(r"wheel|whl", re.IGNORECASE)
_UNUSABLE = (BadInput, Fault, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Built:
    wheel: Path
    merged_into: str | None = None
    """The run of a pull request builds its merge into this commit of the base branch."""


def with_builds(
    change: Change,
    workflows: Workflows,
    settings: Settings,
    folder: Path,
    progress: Callable[[str], None],
) -> Change:
    """The change with CI's builds of it and of its base, as far as there are any."""
    finder = WheelFinder(workflows, folder, progress)
    try:
        if not change.head or not (built := finder.find(change.head)):
            return change
        base = built.merged_into or change.base
        if base and (before := finder.find(base, merged=False)):
            builds = [_installed(each, settings) for each in (built, before)]
            return replace(change, build=builds[0], base_build=builds[1])
        if base and not change.left_out:
            return change  # Its Python files over a release show its own effect more exactly.
        # This is compared with a release, so its name must not blame the change alone.
        name = f"{change.name} with all before it, as CI built it" if base else change.name
        return replace(change, name=name, build=_installed(built, settings))
    except (BadInput, Fault) as error:
        progress(f"CI's wheels are not used. {error}")
        return change


class WheelFinder:
    def __init__(self, workflows: Workflows, folder: Path, progress: Callable[[str], None]) -> None:
        self._workflows, self._folder, self._progress = workflows, folder, progress

    def find(self, commit: str, *, merged: bool = True) -> Built | None:
        """With `merged`, the build of a pull request's run counts too."""
        # Any other run may have been told to build another commit than the one that it names.
        events = ("push", "pull_request") if merged else ("push",)
        runs = [r for r in self._workflows.runs(commit) if r.head_sha == commit]
        offered = [
            (run, artifact)
            for run in runs
            if run.event in events
            for artifact in self._workflows.artifacts(run)
            if _WHEEL_ARTIFACT.search(artifact.name) and not artifact.expired
            if artifact.size_in_bytes <= LARGEST_ARTIFACT
        ]
        offered.sort(key=lambda pair: "linux" not in pair[1].name.lower())
        for run, artifact in offered[:MOST_ARTIFACTS]:
            try:
                if wheel := self._wheel_in(artifact):
                    built = self._verified(wheel, run)
                    self._progress(f"Using the wheel that run {run.id} built for {commit[:7]}")
                    return built
            except _UNUSABLE as error:
                self._progress(f"The artifact {artifact.name} is not used: {error}")
        return None

    def _wheel_in(self, artifact: Artifact) -> Path | None:
        folder = self._folder / str(artifact.id)
        folder.mkdir(parents=True, exist_ok=True)
        download, original = folder / "download", folder / "original"
        try:
            self._workflows.download(artifact, download)
            with zipfile.ZipFile(download) as archive:
                members = {PurePosixPath(each.filename).name: each for each in archive.infolist()}
                if name := next(filter(wheels.runs_here, members), None):
                    if members[name].file_size > LARGEST_ARTIFACT:
                        raise ValueError("its wheel is too large")
                    with archive.open(members[name]) as content, original.open("wb") as out:
                        shutil.copyfileobj(content, out)
                elif wheels.runs_here(name := PurePosixPath(artifact.name).name):
                    download.rename(original)  # It was uploaded as it is, with no zip around it.
                else:
                    return None
            wheels.copy_package_only(original, folder / name)
            return folder / name
        finally:
            download.unlink(missing_ok=True)
            original.unlink(missing_ok=True)

    def _verified(self, wheel: Path, run: WorkflowRun) -> Built:
        """Raises ValueError unless the wheel names the run's commit, or GitHub's merge of it."""
        if not (named := wheels.commit_of(wheel)):
            raise ValueError("its wheel does not say which commit it was built from")
        if run.head_sha.startswith(named):
            return Built(wheel)
        parents = self._workflows.parents(named) if run.event == "pull_request" else []
        if parents[1:] != [run.head_sha]:
            raise ValueError(f"its wheel was built from another commit, {named}")
        return Built(wheel, merged_into=parents[0])


def _installed(built: Built, settings: Settings) -> Build:
    """It is installed now, so that a wheel whose dependencies cannot be met is left out."""
    build = open_change(str(built.wheel), settings).build
    assert build
    Environments(settings, Catalog(settings)).ensure(build.version, build.wheel)
    return build
