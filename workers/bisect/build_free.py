"""Finds a commit by running its Python on the wheels of the two releases.

Making a failing wheel pass is hard to do by accident. Making a passing wheel fail is easy: a
revert can merely break things, or take away something that the real fix builds on. So a commit
is tried on both wheels, and is not named if either contradicts it.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from workers.bisect.builds.binary_search import BinarySearch
from workers.bisect.builds.experiments import Answer, End, Experiment, ask
from workers.bisect.builds.runner import Bench, Result
from workers.history.changes import Change, is_python
from workers.model.judgement import Outcome

THOROUGH = 2
"""So many of the likeliest get every experiment. The rest get one, and more if it flips."""
SHORTLIST = 14
LONGLIST = 24
"""Further commits that are all Python. Large refactors match any clue, and crowd them out."""


@dataclass
class CommitEvidence:
    """What each wheel last said of one commit, and in which experiment."""

    change: Change
    answers: dict[End, tuple[Answer, Experiment]] = field(default_factory=dict)

    @property
    def flips(self) -> dict[End, Experiment]:
        return {end: how for end, (said, how) in self.answers.items() if said == Answer.FLIPS}

    @property
    def contradictions(self) -> list[End]:
        return [end for end, (said, _) in self.answers.items() if said == Answer.CONTRADICTS]

    @property
    def stands(self) -> bool:
        return bool(self.flips) and not self.contradictions

    @property
    def beyond_doubt(self) -> bool:
        return len(self.flips) == 2


class OverlaySearch:
    def __init__(self, bench: Bench, old: End, new: End, open_ended: bool) -> None:
        self.tried: dict[Change, CommitEvidence] = {}
        self.unapplied: set[Change] = set()
        """Commits whose patch fits neither wheel."""
        self._bench = bench
        self._old = old
        self._ends = (old, new) if old.fails else (new, old)
        self._open_ended = open_ended
        self._idle: Container[Change] = ()

    def search(
        self, likeliest: Sequence[Change], in_order: Sequence[Change], idle: Container[Change] = ()
    ) -> CommitEvidence | None:
        """Both hold the commits that change files which the case runs. Raises OutOfTime.

        `idle` ones change only functions that it never calls, and are tried only in whole trees.
        """
        self._idle = idle
        for change in self._leads(likeliest, in_order):
            if (record := self._examine(change)).beyond_doubt:
                return self._last_landing(record, in_order)
        standing = [record for record in self.tried.values() if record.stands]
        return standing[0] if len(standing) == 1 and self._enough_alone(standing[0]) else None

    def _leads(self, likeliest: Sequence[Change], in_order: Sequence[Change]) -> Iterator[Change]:
        yield from (change for change in likeliest[:THOROUGH] if change not in self._idle)
        yield from self._flipping(likeliest[THOROUGH:SHORTLIST])
        if not self._any_stands():
            rest = [change for change in likeliest[SHORTLIST:] if not change.native]
            yield from self._flipping(rest[:LONGLIST])
        if not self._any_stands():
            yield from self._turning_points(in_order)

    def _any_stands(self) -> bool:
        return any(record.stands for record in self.tried.values())

    def _flipping(self, changes: Sequence[Change]) -> Iterator[Change]:
        """Those whose patch changes the outcome on a wheel."""
        rest = [each for each in changes if each not in self._idle and any(self._patches(each))]
        cleared = self._clear_together(rest)
        rest = [each for each in rest if each not in cleared]
        for pair in (rest[n : n + 2] for n in range(0, len(rest), 2)):
            records = [self.tried.setdefault(change, CommitEvidence(change)) for change in pair]
            plans = [
                [(each, end, how) for end in self._ends if (how := end.patch(each.change))]
                for each in records
            ]
            # Each on the first wheel that it fits, and on the second if that one cannot tell.
            for turn in zip_longest(*plans):
                self._run([plan for plan in turn if plan and not plan[0].answers])
            yield from (record.change for record in records if record.flips)

    def _clear_together(self, changes: Sequence[Change]) -> set[Change]:
        """Most patches change nothing, and one run on each wheel can show that for them all.

        The Python half of a native commit often breaks the wheel, and would spoil its group.
        """
        waiting, groups = [change for change in changes if not change.native], []
        for end in self._ends:
            group, experiment = end.patch_together(waiting)
            waiting = [change for change in waiting if change not in group]
            groups += [(end, group, experiment)] if group else []
        answers = ask(self._bench, [how for _, _, how in groups], self._old.result.outcome)
        cleared = set()
        for (end, group, how), said in zip(groups, answers, strict=True):
            for change in group if said == Answer.CONTRADICTS else ():
                self.tried.setdefault(change, CommitEvidence(change)).answers[end] = (said, how)
                cleared.add(change)
        return cleared

    def _patches(self, change: Change) -> list[Experiment | None]:
        patches = [end.patch(change) for end in self._ends]
        if not any(patches):
            self.unapplied.add(change)
        return patches

    def _run(self, planned: Sequence[tuple[CommitEvidence, End, Experiment | None]]) -> None:
        answers = ask(self._bench, [how for _, _, how in planned], self._old.result.outcome)
        for (record, end, how), said in zip(planned, answers, strict=True):
            if how and said != Answer.SILENT:
                record.answers[end] = (said, how)

    def _examine(self, change: Change) -> CommitEvidence:
        """Patches first. Unless they settle it, the code as it really was overrules them."""
        record = self.tried.setdefault(change, CommitEvidence(change))
        patches = zip(self._ends, self._patches(change), strict=True)
        self._run([(record, end, how) for end, how in patches if end not in record.answers])
        if record.beyond_doubt or (record.contradictions and not record.flips):
            return record
        for make in (End.files, End.trees):
            told = {end for end, (_, how) in record.answers.items() if how.historical}
            self._run([(record, end, make(end, change)) for end in self._ends if end not in told])
            if not record.flips or record.beyond_doubt:
                break
        return record

    def _enough_alone(self, record: CommitEvidence) -> bool:
        """Whether one wheel's word will do, when the other is silent and no rival stands."""
        [(end, experiment)] = record.flips.items()
        if self._open_ended and not end.older:
            return False  # that wheel holds commits which the clone lacks
        sides = self._bench.run(experiment.before, experiment.after)
        if not all(side.observation for side in sides):
            sides = self._bench.run_afresh(experiment.before, experiment.after)
        changed = next(side for side in sides if side.outcome != end.result.outcome)
        failing, passing = self._ends
        if end is failing:
            return not self._bench.by_output or changed.summary == passing.result.summary
        alike = _particulars(changed) == _particulars(failing.result)
        # Half of a commit over the other half's native code is a TVM that never existed.
        return alike and not record.change.native

    def _last_landing(self, record: CommitEvidence, in_order: Sequence[Change]) -> CommitEvidence:
        """A change that was reverted and landed again took effect the last time."""
        lines = _changed_lines(record.change)
        for change in reversed(in_order[in_order.index(record.change) + 1 :]):
            repeats = len(lines & _changed_lines(change)) * 2 > len(lines)
            if repeats and (again := self._examine(change)).beyond_doubt:
                return again
        return record

    def _turning_points(self, in_order: Sequence[Change]) -> Iterator[Change]:
        """Bisect whole Python trees. That finds a commit which needs others, or ranks low."""
        for end, search in self._reach(in_order).items():
            if any(outcome not in (end.result.outcome, Outcome.INCONCLUSIVE)
                   for outcome in search.known.values()):  # fmt: skip
                low, high = search.close_in(patience=2)
                if high - low == 1 and high < len(in_order):
                    record = self.tried.setdefault(in_order[high], CommitEvidence(in_order[high]))
                    self._run([(record, end, end.trees(record.change))])
                    yield record.change

    def _reach(self, in_order: Sequence[Change]) -> dict[End, BinarySearch]:
        """Look for the other outcome among the trees near each wheel; far ones do not run on it."""

        def over(end: End) -> BinarySearch:
            def probe(positions: Sequence[int]) -> list[Outcome]:
                results = self._bench.run(*(end.tree(in_order[n].sha) for n in positions))
                return [result.outcome for result in results]

            return BinarySearch(len(in_order), self._old.result.outcome, probe)

        searches = {end: over(end) for end in self._ends}
        size = len(in_order)
        limits = {end: (-1, size) if end.older else (size, -1) for end in self._ends}
        while middles := {end: (a + b) // 2 for end, (a, b) in limits.items() if abs(a - b) > 1}:
            self._bench.run(*(end.tree(in_order[n].sha) for end, n in middles.items()))
            for end, middle in middles.items():
                searches[end].visit([middle])
                near, far = limits.pop(end)
                if searches[end].known[middle] == end.result.outcome:
                    limits[end] = (middle, far)
                elif searches[end].known[middle] == Outcome.INCONCLUSIVE:
                    limits[end] = (near, middle)
        return searches


def _changed_lines(change: Change) -> set[str]:
    diffs = (file.diff for file in change.files if is_python(file.path))
    return {
        line for diff in diffs for line in diff.split("\n") if line[:1] in "+-" and line[1:].strip()
    }


def _particulars(result: Result) -> set[str]:
    """All wrong results have one signature, as do all hangs. These tell them apart."""
    if result.observation is None:
        return set()
    wrong = (c for c in result.observation.comparisons if c.result not in ("equal", "rounding"))
    return {c.detail for c in wrong} | {frame.function for frame in result.observation.stack[-1:]}
