"""Searches with an operator's own wheels, one per commit, which can confirm a native change."""

import time
from collections.abc import Sequence
from pathlib import Path

from workers.bisect.binary_search import BinarySearch
from workers.bisect.experiments import Experiment
from workers.builds.bench import CaseBench
from workers.builds.commit_wheels import CommitWheels
from workers.history.changes import CommitDiff
from workers.history.span import Span
from workers.model.builds import NamedBuild, Pair
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.reasons.bisect import Label, Method


class WheelSearch:
    """State n is TVM after the first n changes. Docs-only commits after it are the same state."""

    def __init__(
        self,
        bench: CaseBench,
        wheels: CommitWheels,
        span: Span,
        releases: tuple[str, str],
        old: Outcome,
    ) -> None:
        self._bench = bench
        self._wheels = wheels
        self._span = span
        self._releases = releases
        self._found: dict[int, tuple[str, Path] | None] = {}
        changed = {change.sha for change in span.changes}
        self._commits = [[span.base]]
        for sha in span.line:
            if sha in changed:
                self._commits.append([])
            self._commits[-1].append(sha)
        self._states = [
            state
            for state, commits in enumerate(self._commits)
            if not wheels.is_folder or any(map(wheels.in_folder, commits))
        ]
        self._search = BinarySearch(len(self._states), old, self._probe)

    @property
    def told(self) -> bool:
        return any(outcome != Outcome.INCONCLUSIVE for outcome in self._search.known.values())

    @property
    def remaining(self) -> list[CommitDiff]:
        """The commits between the two nearest wheels that differ."""
        low, high = self._search.gap
        first = self._states[low] if low >= 0 else 0
        last = self._states[high] if high < len(self._states) else None
        return self._span.changes[first:last]

    def search(self, likeliest: CommitDiff) -> Experiment | None:
        """The wheels before and after the one commit that remains. Raises OutOfTime."""
        after = self._span.changes.index(likeliest) + 1
        self._search.visit([self._states.index(n) for n in (after - 1, after) if n in self._states])
        low, high = self._search.settle(patience=3)
        if len(self.remaining) != 1 or low < 0 or high == len(self._states):
            return None
        release = self._nearest(self._states[high])
        before, later = (self._build(self._states[n], release) for n in (low, high))
        if not (before and later):
            return None
        return Experiment(Pair(before, later), Method.WHEELS(), historical=True)

    def _probe(self, positions: Sequence[int]) -> list[Outcome]:
        builds = [self._build(self._states[n], self._nearest(self._states[n])) for n in positions]
        results = iter(self._bench.run(*filter(None, builds)))
        return [next(results).outcome if named else Outcome.INCONCLUSIVE for named in builds]

    def _nearest(self, state: int) -> str:
        return self._releases[state * 2 >= len(self._commits)]

    def _build(self, state: int, release: str) -> NamedBuild | None:
        if state not in self._found:
            commits = self._commits[state]
            commit = next(filter(self._wheels.in_folder, commits), commits[0])
            budget, start = self._bench.runner.budget, time.monotonic()
            wheel = self._wheels.get(commit, budget.left)
            budget.charge(time.monotonic() - start)  # Nothing else limits an operator's command.
            self._found[state] = (commit, wheel) if wheel else None
        if found := self._found[state]:
            return NamedBuild(
                Label.WHEEL(change=found[0][:7]), Build(version=release, wheel=found[1])
            )
        return None
