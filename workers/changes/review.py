"""Reviews a change: its own tests, and whatever else we have that reaches its code."""

import math
import re
import time
from collections.abc import Callable, Sequence

from workers.changes.change import Change
from workers.changes.node_tests import NodeTests
from workers.changes.own_tests import OwnTests, own_tests
from workers.changes.pairs import Pair, likeliest_pairs, nearest_releases
from workers.changes.reach import Reach, reach_of
from workers.changes.resolve import read_change
from workers.changes.stored import Reproduction
from workers.changes.variants import run_variants
from workers.errors import BadInput
from workers.history.repository import NoHistory
from workers.history.span import find_release
from workers.model.case import Case, Program
from workers.model.changes import Difference, Effect, OwnTest, Review, Status
from workers.model.order import ReviewOrder
from workers.reasons.changes import Tests, Unchecked
from workers.settings import WorkerSettings
from workers.stages import Stage
from workers.trials.lab import Lab

MOST_NODE_TESTS = 100
MOST_PAIRS = 3
MOST_VARIANTS = 100
_STILL_FAILING = (Effect.DOES_NOT_FIX, Effect.CHANGES_FAILURE)
_CLAIM = re.compile(
    r"\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +(?:issue +)?(?:\S*#|\S+/issues/)(\d{1,9})\b",
    re.IGNORECASE,
)


def review_order(order: ReviewOrder, lab: Lab) -> Review:
    try:
        change = read_change(order.pull_request.name, lab.settings)
    except NoHistory as error:
        raise BadInput(error.reason) from None
    stored = [Reproduction(**dict(each)) for each in order.stored]
    return review(change, lab.settings, stored=stored, progress=lab.progress)


def review(
    change: Change,
    settings: WorkerSettings,
    *,
    versions: Sequence[str] = (),
    stored: Sequence[Reproduction] = (),
    node_tests: bool = True,
    progress: Callable[[str], None] = lambda text: None,
) -> Review:
    releases = nearest_releases(change, settings, versions)
    release = find_release(change.repository, releases[0], None) if change.repository else None
    tests = own_tests(change, release)
    found = Review(change=change.name, sha=change.head, unchecked=_never_checked(change, tests))
    # The Lab installs what its programs import.
    sources = ("import tvm", *tests.files.values())
    case = Case(programs=tuple(Program(source=source) for source in sources))
    with Lab(case, settings, progress) as lab:
        try:
            pair, rows = _best_pair(lab, likeliest_pairs(lab, change, releases), tests)
        except NoHistory as error:
            unchecked = (error.reason, *found.unchecked)
            return found.but(tests=tuple(tests.not_run(Tests.NO_BUILD())), unchecked=unchecked)
        found = found.but(
            base=pair.version, without=pair.without.label, having=pair.having.label, tests=rows
        )
        if not (pair.exact or change.build or change.whole):
            found = _noting(found, Unchecked.OTHER_BASE(version=pair.version))
        reach = reach_of(lab, pair)
    if node_tests:
        # New sandboxes, since the change's tests have had the run of those.
        with Lab(Case(), settings, progress) as lab:
            found = _with_node_tests(found, NodeTests(lab), pair, reach)
    claimed = {int(number) for number in _CLAIM.findall(change.message)}
    found = _with_stored(found, stored, claimed, pair, reach, settings, progress)
    return _noting(found, Unchecked.ELSEWHERE())


def _never_checked(change: Change, tests: OwnTests) -> tuple[str, ...]:
    if change.build:
        return (*tests.unchecked, *[Unchecked.NO_TESTS()] * (not change.repository))
    files = ", ".join(
        [*(f"`{path}`" for path in change.left_out[:3]), *["…"] * (len(change.left_out) > 3)]
    )
    native = [Unchecked.NATIVE(files=files)] if files and change.python else []
    return (*native, *tests.unchecked)


def _noting(found: Review, *sentences: str) -> Review:
    return found.but(unchecked=(*found.unchecked, *sentences))


def _best_pair(lab: Lab, pairs: list[Pair], tests: OwnTests) -> tuple[Pair, tuple[OwnTest, ...]]:
    """Tests are written for the API of their day, so they may run on one release only."""
    tried = []
    for pair in pairs[:MOST_PAIRS]:
        if tests.added:
            lab.progress(f"Running its tests with {pair.without.label} and {pair.having.label}")
        rows = tuple(tests.run(lab, pair))
        tried.append((pair, rows))
        if pair.exact or not any(Tests.MISFIT.matches(row.summary) for row in rows):
            break
        pair.release(lab)
    return max(tried, key=lambda each: sum(row.after != Status.NOT_RUN for row in each[1]))


def _with_node_tests(found: Review, suite: NodeTests, pair: Pair, reach: Reach) -> Review:
    names = suite.reaching(reach, pair.version)
    chosen = names[:MOST_NODE_TESTS]
    differences = suite.differences(pair, chosen)
    if chosen and not differences.telling:
        return _noting(found, Unchecked.NONE_PASSES(count=len(chosen)))
    if names != chosen:
        found = _noting(found, Unchecked.SAMPLED(chosen=len(chosen), count=len(names)))
    return _noting(found, *differences.unchecked).but(
        fixes=tuple(differences.fixed), breaks=tuple(differences.broken), node_tests=len(chosen)
    )


def _with_stored(
    found: Review,
    stored: Sequence[Reproduction],
    claimed: set[int],
    pair: Pair,
    reach: Reach,
    settings: WorkerSettings,
    progress: Callable[[str], None],
) -> Review:
    runnable = sorted((s for s in stored if s.runnable), key=lambda s: s.number not in claimed)
    unknown = sorted(claimed - {each.number for each in runnable})[:10]
    found = _noting(found, *(Unchecked.NOT_STORED(number=number) for number in unknown))
    deadline = time.monotonic() + Stage.TRY.seconds(settings)
    unbroken = []
    for position, each in enumerate(runnable):
        if time.monotonic() > deadline:
            return _noting(found, Unchecked.OUT_OF_TIME(count=len(runnable) - position))
        if each.number not in claimed and not each.reaches(reach, pair.version, settings):
            continue
        progress(f"Running {each.name}")
        answer = each.on(pair, settings)
        if answer.effect != Effect.CANNOT_TELL:
            found = found.but(reproductions=found.reproductions + 1)
        if answer.effect not in (Effect.BREAKS, Effect.CANNOT_TELL):
            unbroken.append(each)
        difference = Difference(name=each.name, summary=answer.seen)
        if answer.effect == Effect.FIXES:
            found = found.but(fixes=(difference, *found.fixes))
        elif answer.effect == Effect.BREAKS:
            found = found.but(breaks=(difference, *found.breaks))
        elif each.number in claimed and answer.effect in _STILL_FAILING:
            found = found.but(unfixed=(*found.unfixed, difference))
        elif each.number in claimed or answer.effect == Effect.CANNOT_TELL:
            found = _noting(found, Unchecked.UNCLEAR(name=each.name, summary=answer.summary))
    if pair.partial:  # Without its native part, a change is blamed for nothing.
        return found
    return _with_variants(found, unbroken, pair, settings, deadline, progress)


def _with_variants(
    found: Review,
    stored: list[Reproduction],
    pair: Pair,
    settings: WorkerSettings,
    deadline: float,
    progress: Callable[[str], None],
) -> Review:
    """Each reproduction has an even share of what is left."""
    cut_short = 0
    for position, each in enumerate(stored):
        share = math.ceil((MOST_VARIANTS - found.variants) / (len(stored) - position))
        if not share or time.monotonic() > deadline:
            cut_short += 1
            continue
        progress(f"Running variants of {each.name}")
        varied = run_variants(each, pair, settings, share, deadline)
        cut_short += varied.cut_short
        found = found.but(
            breaks=(*found.breaks, *varied.broken), variants=found.variants + varied.ran
        )
    return _noting(found, *[Unchecked.FEWER_VARIANTS(count=cut_short)] * bool(cut_short))
