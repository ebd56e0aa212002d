"""Pairs of builds that differ by one commit, and what their outcomes say of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from workers.bisect.builds.runner import Bench, Result, Setup
from workers.history.changes import Change
from workers.history.overlays import DoesNotApply, Overlay, Overlays
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.reasons.bisect import Label, Method


class Answer(Enum):
    FLIPS = auto()
    """Without the commit the outcome is the older release's, and with it the newer's."""
    CONTRADICTS = auto()
    """The outcome is the newer's already without it, or still the older's with it."""
    SILENT = auto()


@dataclass(frozen=True)
class Experiment:
    before: Setup
    after: Setup
    method: str
    """Such as `reverting it on 0.26.0`."""
    historical: bool = False
    """Both sides are code as it really was, and not a patch moved to another time."""


def answer(sides: list[Result], old: Outcome) -> Answer:
    before, after = sides
    new = Outcome.PASSED if old == Outcome.REPRODUCED else Outcome.REPRODUCED
    if before.outcome == new or after.outcome == old:
        return Answer.CONTRADICTS
    # Where only one side needed a ported script, they differ by more than the commit.
    same_script = before.program and after.program and before.program.source == after.program.source
    flips = (before.outcome, after.outcome) == (old, new) and same_script
    return Answer.FLIPS if flips else Answer.SILENT


def ask(bench: Bench, experiments: list[Experiment | None], old: Outcome) -> list[Answer]:
    bench.run(*(side for each in experiments if each for side in (each.before, each.after)))
    return [
        answer(bench.run(each.before, each.after), old) if each else Answer.SILENT
        for each in experiments
    ]


@dataclass(frozen=True, eq=False)
class End:
    """One of the two releases around the search, on whose wheel experiments are made."""

    version: str
    older: bool
    result: Result
    overlays: Overlays
    _overlays: dict[Change, Overlay | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def fails(self) -> bool:
        return self.result.outcome == Outcome.REPRODUCED

    def patch(self, change: Change) -> Experiment | None:
        """None if the patch does not apply."""
        overlay = self._overlay(change)
        return None if overlay is None else self._patched(change.short, overlay)

    def patch_together(self, changes: Sequence[Change]) -> tuple[list[Change], Experiment]:
        """Those whose patches apply side by side, and one experiment with them all."""
        group: list[Change] = []
        combined: Overlay = {}
        for change in changes:
            if (overlay := self._overlay(change)) is not None:
                with suppress(DoesNotApply):
                    combined = self.overlays.combine(combined, overlay)
                    group.append(change)
        return group, self._patched(", ".join(change.short for change in group), combined)

    def _overlay(self, change: Change) -> Overlay | None:
        if change not in self._overlays:
            commits = (change.parent, change.sha)
            try:
                self._overlays[change] = self.overlays.patch(*commits[:: 1 if self.older else -1])
            except DoesNotApply:
                self._overlays[change] = None
        return self._overlays[change]

    def _patched(self, name: str, overlay: Overlay) -> Experiment:
        bare = self._with(self.version, {})
        if self.older:
            applied = self._with(Label.APPLIED(change=name, version=self.version), overlay)
            return Experiment(bare, applied, Method.APPLY(version=self.version))
        reverted = self._with(Label.REVERTED(change=name, version=self.version), overlay)
        return Experiment(reverted, bare, Method.REVERT(version=self.version))

    def files(self, change: Change) -> Experiment:
        paths = self.overlays.changed(change.parent, change.sha)
        before, after = (
            self._with(
                label(change=change.short, version=self.version),
                self.overlays.snapshot(commit, paths),
            )
            for label, commit in (
                (Label.FILES_BEFORE, change.parent),
                (Label.FILES_AFTER, change.sha),
            )
        )
        return Experiment(before, after, Method.FILES(version=self.version), historical=True)

    def trees(self, change: Change) -> Experiment:
        method = Method.TREES(version=self.version)
        return Experiment(self.tree(change.parent), self.tree(change.sha), method, historical=True)

    def tree(self, commit: str) -> Setup:
        label = Label.TREE(change=commit[:7], version=self.version)
        return self._with(label, self.overlays.snapshot(commit))

    def _with(self, label: str, overlay: Overlay) -> Setup:
        return Setup(label, Build(version=self.version, overlay=overlay))
