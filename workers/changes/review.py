"""Reviews a change: its own tests, and whatever else we have that reaches its code."""

from collections.abc import Callable, Sequence

from workers.changes.change import Change
from workers.changes.existing_tests import existing_tests, run_existing
from workers.changes.native import ReleasesAround, releases_around
from workers.changes.node_tests import NodeTests
from workers.changes.own_tests import OwnResults, OwnTests, own_tests
from workers.changes.pairs import likeliest_pairs, nearest_releases
from workers.changes.reach import Reach, reach_of
from workers.changes.resolve import read_change
from workers.changes.stored import StoredCase, stored_cases
from workers.errors import BadInput
from workers.generate.contrast import contrast
from workers.history.closing import TVM
from workers.history.repository import NoHistory
from workers.history.span import find_release
from workers.model.builds import Fit, Pair
from workers.model.case import Case, Program
from workers.model.changes import Difference, Effect, Review, Status
from workers.model.order import ReviewOrder
from workers.reasons import quoted
from workers.reasons.changes import Tests, Try, Unchecked
from workers.reasons.generate import Generated
from workers.settings import WorkerSettings
from workers.trials.budget import Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner

MOST_PAIRS = 3
OWN_TESTS_SHARE = 0.5
"""Of the review's time, so that tests which hang leave some for the other checks."""
GENERATED_SHARE = 0.6
"""Of the time that is left by then."""
_STILL_FAILING = (Effect.DOES_NOT_FIX, Effect.CHANGES_FAILURE)


def review_order(order: ReviewOrder, lab: Lab) -> Review:
    try:
        change = read_change(order.pull_request.name, lab.settings, order.pull_request)
    except NoHistory as error:
        raise BadInput(error.reason) from None
    stored = stored_cases(order.stored)
    return review(change, lab.settings, stored=stored, progress=lab.progress)


def review(
    change: Change,
    settings: WorkerSettings,
    *,
    versions: Sequence[str] = (),
    stored: Sequence[StoredCase] = (),
    operators: bool = True,
    progress: Callable[[str], None] = lambda text: None,
) -> Review:
    """Without `operators`, only its own tests and the stored reproductions are run."""
    reviewer = _Reviewer(change, settings, progress)
    if tried := reviewer.run_own_tests(versions):
        pair, reach = tried
        unbroken = reviewer.run_stored(stored, pair, reach)
        if operators and not pair.partial:  # Without its native part, it is blamed for nothing.
            reviewer.run_existing_tests(pair, reviewer.run_generated(pair, unbroken))
        if operators:
            reviewer.run_node_tests(pair, reach)
        reviewer.note(Unchecked.ELSEWHERE())
    return reviewer.result()


class _Reviewer:
    """Runs the checks of one review within its time limit, and gathers what they find."""

    def __init__(
        self, change: Change, settings: WorkerSettings, progress: Callable[[str], None]
    ) -> None:
        self._change, self._settings, self._progress = change, settings, progress
        self._deadline = Deadline(settings.review_seconds)
        self._found = Review(change=change.name, sha=change.sha)
        self._left_out: list[str] = []
        """What there was no time for."""
        self._models: list[bytes] = []
        """The ONNX models of its own tests."""

    def result(self) -> Review:
        if not self._left_out:
            return self._found
        what = ", ".join(self._left_out)
        stopped = Unchecked.TIME_LIMIT(seconds=self._deadline.seconds, left_out=what)
        return self._found.but(out_of_time=True, unchecked=(stopped, *self._found.unchecked))

    def note(self, *sentences: str) -> None:
        self._update(unchecked=(*self._found.unchecked, *sentences))

    def run_own_tests(self, versions: Sequence[str]) -> tuple[Pair, Reach] | None:
        """Also chooses the pair of builds for all other checks. None if there is no such pair."""
        change, repository = self._change, self._change.repository
        releases = nearest_releases(change, self._settings, versions)
        tests = own_tests(
            change, find_release(repository, releases[0], None) if repository else None
        )
        with Lab(_case_of(tests), self._settings, self._progress) as lab:
            runner = Runner(lab, Deadline(self._deadline.left * OWN_TESTS_SHARE))
            try:
                pair, own = self._best_pair(runner, likeliest_pairs(lab, change, releases), tests)
            except NoHistory as error:
                pair, own = None, OwnResults(tests.not_run(Tests.NO_BUILD()))
                self.note(error.reason)
            self.note(*_never_checked(change, tests))
            if pair and pair.fit == Fit.OTHER and not change.whole:
                self.note(Unchecked.OTHER_BASE(version=pair.version))
            if pair and change.may_be_reversed(pair):
                self.note(Try.REVERSED(version=pair.version))
            if change.left_out and (not pair or pair.partial):
                around = releases_around(change, self._settings, versions, releases[0])
                own = self._run_on_releases(runner, tests, own, around)
            self._update(tests=own.rows)
            if own.late:
                self._left_out.append(Unchecked.OWN_TESTS_LEFT(count=len(own.late)))
            self._models = tests.models(runner, pair) if pair and not pair.partial else []
            return (pair, reach_of(lab, pair)) if pair else None

    def _best_pair(
        self, runner: Runner, pairs: list[Pair], tests: OwnTests
    ) -> tuple[Pair, OwnResults]:
        """Tests are written for the API of their day, so they may run on one release only."""
        tried = []
        for pair in pairs[:MOST_PAIRS]:
            tried.append((pair, own := tests.run(runner, pair)))
            if pair.fit != Fit.OTHER or not own.misfits:
                break
            runner.lab.release(pair.without.build, pair.having.build)
        pair, own = min(tried, key=lambda each: len(_undecided(each[1])))
        self._update(base=pair.version, without=pair.without.label, having=pair.having.label)
        return pair, own

    def _run_on_releases(
        self, runner: Runner, tests: OwnTests, own: OwnResults, around: ReleasesAround
    ) -> OwnResults:
        """The tests that need the native part of the change get their results from releases."""
        if not (names := _undecided(own)):
            return own
        again = tests.run_on_releases(runner, around, names)
        self._update(base=self._found.base or around.without or around.having)
        self._update(release_without=around.without, release_having=around.having)
        if around.without:
            self.note(Unchecked.ON_RELEASE(without=around.without))
        if around.having:
            self.note(Unchecked.ON_RELEASES(having=around.having))
            self.note(*[Unchecked.BY_DATE(having=around.having)] * around.by_date)
        rows = {row.name: row for row in (*own.rows, *again.rows)}
        return OwnResults(tuple(rows.values()), late=again.late)

    def run_node_tests(self, pair: Pair, reach: Reach) -> None:
        # They get new sandboxes, since the change's tests could have tampered with theirs.
        with Lab(Case(), self._settings, self._progress) as lab:
            suite = NodeTests(Runner(lab, self._deadline))
            names = suite.reaching(reach, pair.version)
            if names is None:
                self._left_out.append(Unchecked.ALL_NODE_TESTS_LEFT())
                return
            found = suite.differences(pair, names)
        if found.out_of_time:
            self._left_out.append(Unchecked.NODE_TESTS_LEFT(count=found.out_of_time))
        if (ran := len(names) - found.out_of_time) and not found.telling:
            self.note(Unchecked.NONE_PASSES(count=ran))
            return
        self.note(*found.unchecked)
        self._add(found.broken, found.fixed)
        self._update(node_tests=ran)

    def run_stored(
        self, stored: Sequence[StoredCase], pair: Pair, reach: Reach
    ) -> list[StoredCase]:
        """Run those that reach the change, or that it claims to fix. Returns the unbroken ones."""
        change, pull = self._change, self._change.pull_request
        claimed = {each.name for each in stored if each.is_claimed_by(change)}
        runnable = sorted((s for s in stored if s.runnable), key=lambda s: s.name not in claimed)
        known = {each.number for each in runnable if each.name in claimed}
        numbers = change.claims_to_fix((pull and pull.repository) or TVM)
        unknown = [number for number in numbers if number not in known][:10]
        self.note(*(Unchecked.NOT_STORED(number=number) for number in unknown))
        unbroken = []
        for position, each in enumerate(runnable):
            if self._deadline.used_up:
                self._left_out.append(Unchecked.STORED_LEFT(count=len(runnable) - position))
                break
            is_claimed = each.name in claimed
            if is_claimed or each.reaches(reach, pair.version, self._settings):
                effect = self._run_stored_case(each, pair, is_claimed)
                unbroken += [each] if effect not in (Effect.BREAKS, Effect.CANNOT_TELL) else []
        return unbroken

    def _run_stored_case(self, stored: StoredCase, pair: Pair, is_claimed: bool) -> Effect:
        self._progress(f"Running {stored.name}")
        answer, found = stored.on(pair, self._settings, self._deadline), self._found
        difference = Difference(name=stored.name, summary=answer.failure)
        if answer.effect != Effect.CANNOT_TELL:
            self._update(reproductions=found.reproductions + 1)
        if answer.effect == Effect.FIXES:
            self._update(fixes=(difference, *found.fixes))
        elif answer.effect == Effect.BREAKS:
            self._update(breaks=(difference, *found.breaks))
        elif is_claimed and answer.effect in _STILL_FAILING:
            self._update(still_fails=(*found.still_fails, difference))
        elif is_claimed or answer.effect == Effect.CANNOT_TELL:
            self.note(Unchecked.UNCLEAR(name=stored.name, summary=answer.summary))
        return answer.effect

    def run_generated(self, pair: Pair, stored: list[StoredCase]) -> list[str]:
        """Returns the operators that the change may affect."""
        models = [*self._models, *filter(None, (each.model(self._settings) for each in stored))]
        budget = Deadline(self._deadline.left * GENERATED_SHARE)
        found = contrast(pair, self._settings, budget, models, self._progress)
        self._add(found.breaks, found.fixes, found.still_fails)
        self._update(generated=found.generated)
        self.note(*found.unchecked)
        self._left_out += [Generated.LEFT()] * bool(found.operators and budget.used_up)
        return found.operators

    def run_existing_tests(self, pair: Pair, operators: list[str]) -> None:
        repository = self._change.repository
        release = find_release(repository, pair.version, None) if repository else None
        if not (tests := existing_tests(self._change, release, operators)).added:
            return
        with Lab(_case_of(tests), self._settings, self._progress) as lab:
            budget = Deadline(self._deadline.left * OWN_TESTS_SHARE)
            found = run_existing(tests, Runner(lab, budget), pair)
        self._add(found.broken)
        self._update(existing_tests=found.ran)
        self._left_out += [Unchecked.EXISTING_LEFT(count=found.late)] * bool(found.late)
        if found.outdated:
            self.note(Unchecked.OUTDATED(tests=", ".join(map(quoted, found.outdated))))

    def _add(
        self,
        breaks: Sequence[Difference],
        fixes: Sequence[Difference] = (),
        still_fails: Sequence[Difference] = (),
    ) -> None:
        found = self._found
        self._update(breaks=(*found.breaks, *breaks), fixes=(*found.fixes, *fixes))
        self._update(still_fails=(*found.still_fails, *still_fails))

    def _update(self, **fields: object) -> None:
        self._found = self._found.but(**fields)


def _case_of(tests: OwnTests) -> Case:
    """A Lab installs what the programs of its Case import."""
    return Case(programs=tuple(Program(source=t) for t in ("import tvm", *tests.files.values())))


def _undecided(own: OwnResults) -> list[str]:
    return [row.name for row in own.rows if row.after == Status.NOT_RUN]


def _never_checked(change: Change, tests: OwnTests) -> tuple[str, ...]:
    if change.build:
        return (*tests.unchecked, *[Unchecked.NO_TESTS()] * (not change.repository))
    files = ", ".join(
        [*(f"`{path}`" for path in change.left_out[:3]), *["…"] * (len(change.left_out) > 3)]
    )
    native = [Unchecked.NATIVE(files=files)] if files and change.python else []
    return (*native, *tests.unchecked)
