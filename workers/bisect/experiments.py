"""Pairs of builds that differ by one commit, and what their outcomes say of that commit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from workers.builds.bench import BuildResult, CaseBench
from workers.builds.overlays import InstalledRelease, Texts
from workers.history.changes import CommitDiff, is_python
from workers.history.edits import DoesNotApply, Rewrite, edits_between
from workers.history.repository import GitRepository
from workers.judge.effects import compare_builds
from workers.model.builds import NamedBuild, Pair
from workers.model.changes import Effect
from workers.model.judgement import Outcome
from workers.reasons.bisect import Method


class Vote(Enum):
    """What one experiment says of a commit."""

    FLIPS = auto()
    """Without the commit the outcome is the older release's, and with it the newer's."""
    CONTRADICTS = auto()
    """The outcome is the newer's already without it, or still the older's with it."""
    SILENT = auto()


@dataclass(frozen=True)
class Experiment:
    pair: Pair
    method: str
    """Such as `reverting it on 0.26.0`."""
    historical: bool = False
    """Both sides are code as it really was, and not a patch moved to another time."""


def vote(bench: CaseBench, pair: Pair, results: Sequence[BuildResult], old: Outcome) -> Vote:
    """`old` is the outcome on the older release."""
    before, after = results
    if before.outcome not in (old, Outcome.INCONCLUSIVE) or after.outcome == old:
        return Vote.CONTRADICTS
    effect = compare_builds(pair, before.judgement, after.judgement, bench.expectation).effect
    # The search is for the reported failure, so a commit that brings another is not the one.
    flips = effect in (Effect.FIXES, Effect.BREAKS) and after.outcome != Outcome.INCONCLUSIVE
    # Where only one side needed a ported script, they differ by more than the commit.
    same_script = before.program and after.program and before.program.source == after.program.source
    return Vote.FLIPS if flips and same_script else Vote.SILENT


def ask(bench: CaseBench, experiments: Sequence[Experiment], old: Outcome) -> list[Vote]:
    bench.run(*(side for each in experiments for side in each.pair.sides))
    return [vote(bench, each.pair, bench.run(*each.pair.sides), old) for each in experiments]


@dataclass(frozen=True, eq=False)
class End:
    """One of the two releases around the search, on whose wheel experiments are made."""

    release: InstalledRelease
    older: bool
    result: BuildResult
    repository: GitRepository
    commit: str
    """The release's own, or the nearest one in the clone."""
    _patches: dict[CommitDiff, Experiment | None] = field(default_factory=dict)

    @property
    def version(self) -> str:
        return self.release.version

    @property
    def fails(self) -> bool:
        return self.result.outcome == Outcome.REPRODUCED

    def patch(self, change: CommitDiff) -> Experiment | None:
        """The commit, applied on the older wheel or reverted on the newer. None if it cannot be."""
        if change not in self._patches:
            self._patches[change] = None
            with suppress(DoesNotApply):
                self._patches[change] = self._patched(change.short, self._edited(change, {}))
        return self._patches[change]

    def patch_together(self, changes: Sequence[CommitDiff]) -> tuple[list[CommitDiff], Experiment]:
        """Those whose patches apply side by side, and one experiment with them all."""
        group: list[CommitDiff] = []
        texts: Texts = {}
        for change in filter(self.patch, changes):
            with suppress(DoesNotApply):
                texts = self._edited(change, texts)
                group.append(change)
        return group, self._patched(", ".join(change.short for change in group), texts)

    def files(self, change: CommitDiff) -> Experiment:
        pair = self.release.replaced(change.short, self._edits(change))
        return Experiment(pair, Method.FILES(version=self.version), historical=True)

    def trees(self, change: CommitDiff) -> Experiment:
        pair = Pair(self.tree(change.parent), self.tree(change.sha))
        return Experiment(pair, Method.TREES(version=self.version), historical=True)

    def tree(self, commit: str) -> NamedBuild:
        return self.release.tree(commit[:7], self.repository, commit, self.commit)

    def _edits(self, change: CommitDiff) -> dict[str, Rewrite]:
        return edits_between(self.repository, change.parent, change.sha, is_python)

    def _edited(self, change: CommitDiff, over: Texts) -> Texts:
        return self.release.edited(self._edits(change), undo=not self.older, over=over)

    def _patched(self, name: str, texts: Texts) -> Experiment:
        if self.older:
            return Experiment(self.release.applied(name, texts), Method.APPLY(version=self.version))
        return Experiment(self.release.reverted(name, texts), Method.REVERT(version=self.version))
