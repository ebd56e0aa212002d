"""Finds a commit by running its Python on the wheels of the two releases.

Making a failing wheel pass is hard to do by accident. Making a passing wheel fail is easy: a
revert can merely break things, or take away something that the real fix builds on. So a commit
is tried on both wheels, and is not named if either contradicts it.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from workers.bisect.binary_search import BinarySearch
from workers.bisect.experiments import End, Experiment, Vote, ask
from workers.builds.bench import CaseBench
from workers.history.changes import CommitDiff, is_python
from workers.judge.printed import OUTPUT, print_alike
from workers.judge.sameness import fail_in_the_same_detail
from workers.model.judgement import Outcome

THOROUGH = 2
"""So many of the likeliest get every experiment. The rest get one, and more if it flips."""
SHORTLIST = 14
LONGLIST = 24
"""Further commits that are all Python. Large refactors match any clue, and crowd them out."""


@dataclass
class CommitEvidence:
    """What each wheel last said of one commit, and in which experiment."""

    change: CommitDiff
    votes: dict[End, tuple[Vote, Experiment]] = field(default_factory=dict)
    refuted: bool = False
    """It changed the outcome in the search, and did not when that was to be confirmed."""

    @property
    def flips(self) -> dict[End, Experiment]:
        return {end: how for end, (said, how) in self.votes.items() if said == Vote.FLIPS}

    @property
    def contradictions(self) -> list[End]:
        return [end for end, (said, _) in self.votes.items() if said == Vote.CONTRADICTS]

    @property
    def stands(self) -> bool:
        return bool(self.flips) and not self.contradictions

    @property
    def beyond_doubt(self) -> bool:
        return len(self.flips) == 2


class OverlaySearch:
    def __init__(self, bench: CaseBench, old: End, new: End, open_ended: bool) -> None:
        self.tried: dict[CommitDiff, CommitEvidence] = {}
        self.unapplied: set[CommitDiff] = set()
        """Commits whose patch fits neither wheel."""
        self._bench = bench
        self._old = old
        self._ends = (old, new) if old.fails else (new, old)
        self._open_ended = open_ended
        self._idle: Container[CommitDiff] = ()

    def search(
        self,
        likeliest: Sequence[CommitDiff],
        in_order: Sequence[CommitDiff],
        idle: Container[CommitDiff] = (),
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

    def _leads(
        self, likeliest: Sequence[CommitDiff], in_order: Sequence[CommitDiff]
    ) -> Iterator[CommitDiff]:
        yield from (change for change in likeliest[:THOROUGH] if change not in self._idle)
        yield from self._flipping(likeliest[THOROUGH:SHORTLIST])
        if not self._any_stands():
            rest = [change for change in likeliest[SHORTLIST:] if not change.native]
            yield from self._flipping(rest[:LONGLIST])
        if not self._any_stands():
            yield from self._turning_points(in_order)

    def _any_stands(self) -> bool:
        return any(record.stands for record in self.tried.values())

    def _flipping(self, changes: Sequence[CommitDiff]) -> Iterator[CommitDiff]:
        """Those whose patch changes the outcome on a wheel."""
        rest = [each for each in changes if each not in self._idle and any(self._patches(each))]
        cleared = self._clear_together(rest)
        rest = [each for each in rest if each not in cleared]
        for pair in (rest[n : n + 2] for n in range(0, len(rest), 2)):
            records = [self._record(change) for change in pair]
            plans = [
                [(each, end, how) for end in self._ends if (how := end.patch(each.change))]
                for each in records
            ]
            # Each on the first wheel that it fits, and on the second if that one cannot tell.
            for turn in zip_longest(*plans):
                self._run([plan for plan in turn if plan and not plan[0].votes])
            yield from (record.change for record in records if record.flips)

    def _clear_together(self, changes: Sequence[CommitDiff]) -> set[CommitDiff]:
        """Most patches change nothing, and one run on each wheel can show that for them all.

        The Python half of a native commit often breaks the wheel, so those are grouped apart.
        """
        python = [change for change in changes if not change.native]
        native = [change for change in changes if change.native]
        groups = [*self._groups(python), *self._groups(native)]
        votes = ask(self._bench, [how for _, _, how in groups], self._old.result.outcome)
        # A group that flips says nothing of any one commit in it.
        cleared = [
            (self._record(change), end, how)
            for (end, group, how), said in zip(groups, votes, strict=True)
            if said == Vote.CONTRADICTS
            for change in group
        ]
        self._run(cleared)
        return {record.change for record, _, _ in cleared}

    def _groups(
        self, waiting: list[CommitDiff]
    ) -> Iterator[tuple[End, list[CommitDiff], Experiment]]:
        """Each commit on the first wheel where its patch applies beside the others."""
        for end in self._ends:
            group, experiment = end.patch_together(waiting)
            waiting = [change for change in waiting if change not in group]
            if group:
                yield end, group, experiment

    def _record(self, change: CommitDiff) -> CommitEvidence:
        return self.tried.setdefault(change, CommitEvidence(change))

    def _patches(self, change: CommitDiff) -> list[Experiment | None]:
        patches = [end.patch(change) for end in self._ends]
        if not any(patches):
            self.unapplied.add(change)
        return patches

    def _run(self, planned: Sequence[tuple[CommitEvidence, End, Experiment]]) -> None:
        """Note what each experiment says. One that has run before costs nothing."""
        votes = ask(self._bench, [how for _, _, how in planned], self._old.result.outcome)
        for (record, end, how), said in zip(planned, votes, strict=True):
            if said != Vote.SILENT:
                record.votes[end] = (said, how)

    def _examine(self, change: CommitDiff) -> CommitEvidence:
        """Patches first. Unless they settle it, the code as it really was overrules them."""
        record = self._record(change)
        patches = dict(zip(self._ends, self._patches(change), strict=True))
        self._run(
            [(record, end, how) for end, how in patches.items() if how and end not in record.votes]
        )
        if record.beyond_doubt or (record.contradictions and not record.flips):
            return record
        # More of a commit's Python will not load where some of it misses the native half.
        ends = [
            end for end, how in patches.items() if not (change.native and self._fails_to_load(how))
        ]
        for make in (End.files, End.trees):
            told = {end for end, (_, how) in record.votes.items() if how.historical}
            self._run([(record, end, make(end, change)) for end in ends if end not in told])
            if not record.flips or record.beyond_doubt:
                break
        return record

    def _fails_to_load(self, patch: Experiment | None) -> bool:
        sides = self._bench.run(*patch.pair.sides) if patch else ()
        return any(side.failed_to_load for side in sides)

    def _enough_alone(self, record: CommitEvidence) -> bool:
        """True if a flip on one wheel confirms a commit that the other wheel cannot run."""
        [(end, experiment)] = record.flips.items()
        if self._open_ended and not end.older:
            return False  # that wheel holds commits which the clone lacks
        sides = self._bench.run(*experiment.pair.sides)
        if not all(side.observation for side in sides):
            sides = self._bench.run_afresh(*experiment.pair.sides)
        changed = next(side for side in sides if side.outcome != end.result.outcome)
        failing, passing = self._ends
        seen, known, fixed = (run.observation for run in (changed, failing.result, passing.result))
        if end is failing:
            # Where the case only prints, any result but the reported one passes.
            prints = OUTPUT in self._bench.expectation.signatures
            return not prints or bool(seen and fixed and print_alike(seen, fixed))
        alike = bool(seen and known and fail_in_the_same_detail(seen, known))
        # Half of a commit over the other half's native code is a TVM that never existed.
        return alike and not record.change.native

    def _last_landing(
        self, record: CommitEvidence, in_order: Sequence[CommitDiff]
    ) -> CommitEvidence:
        """A change that was reverted and landed again took effect the last time."""
        lines = _changed_lines(record.change)
        for change in reversed(in_order[in_order.index(record.change) + 1 :]):
            repeats = len(lines & _changed_lines(change)) * 2 > len(lines)
            if repeats and (again := self._examine(change)).beyond_doubt:
                return again
        return record

    def _turning_points(self, in_order: Sequence[CommitDiff]) -> Iterator[CommitDiff]:
        """Bisect whole Python trees. That finds a commit which needs others, or ranks low."""
        for end, search in self._reach(in_order).items():
            if any(outcome not in (end.result.outcome, Outcome.INCONCLUSIVE)
                   for outcome in search.known.values()):  # fmt: skip
                low, high = search.close_in(patience=2)
                if high - low == 1 and high < len(in_order):
                    record = self._record(in_order[high])
                    self._run([(record, end, end.trees(record.change))])
                    yield record.change

    def _reach(self, in_order: Sequence[CommitDiff]) -> dict[End, BinarySearch]:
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
            results = self._bench.run(*(end.tree(in_order[n].sha) for end, n in middles.items()))
            for (end, middle), result in zip(middles.items(), results, strict=True):
                searches[end].visit([middle])
                near, far = limits.pop(end)
                if result.outcome == end.result.outcome:
                    limits[end] = (middle, far)
                elif result.failed_to_load:
                    limits[end] = (near, _first_misfit(in_order, near, middle))
                elif result.outcome == Outcome.INCONCLUSIVE:
                    limits[end] = (near, middle)
        return searches


def _first_misfit(in_order: Sequence[CommitDiff], near: int, far: int) -> int:
    """Going from `near` to `far`, the first tree that is a native commit away from the wheel.

    Once a tree has failed to load, few of those will, and each costs an import to find out.
    """
    if near < far:
        return next((n for n in range(near + 1, far) if in_order[n].native), far)
    undone = range(min(near, len(in_order) - 1), far, -1)
    return next((n - 1 for n in undone if in_order[n].native), far)


def _changed_lines(change: CommitDiff) -> set[str]:
    diffs = (file.diff for file in change.files if is_python(file.path))
    return {
        line for diff in diffs for line in diff.split("\n") if line[:1] in "+-" and line[1:].strip()
    }
