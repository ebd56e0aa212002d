"""Compares two builds over ONNX's node tests and the stored reproductions."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from workers.changes.change import Change
from workers.changes.effects import CaseEffect
from workers.changes.node_tests import Differences, NodeTests
from workers.changes.pairs import likeliest_pairs, nearest_releases
from workers.changes.stored import StoredCase, stored_cases
from workers.compare.causes import explained
from workers.errors import BadInput
from workers.history.repository import NoHistory
from workers.model.builds import NamedBuild, Pair, bare
from workers.model.changes import Comparison, Difference, Effect, Part, PartDone, Suite, merged
from workers.model.order import ComparisonOrder
from workers.reasons import quoted
from workers.reasons.changes import Unchecked
from workers.reasons.reviews import Partial
from workers.stages import Stage
from workers.trials.budget import Budget
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab
from workers.trials.runner import Runner

PART_TESTS = 100
"""About a minute's work, beside which starting its sandboxes costs little."""


def pair_of(lab: Lab, old: str | Change, new: str | Change) -> Pair:
    """Each side is a release or a Change. A patch is made to the release on the other side."""
    releases = [side for side in (old, new) if isinstance(side, str)]
    without, having = (_side(lab, side, releases) for side in (old, new))
    if without.partial:
        raise BadInput(
            f"OLD cannot be {without.having.label}, which lacks native changes. "
            "Give a wheel or an interpreter that has them."
        )
    if without.having.build == having.having.build:
        raise BadInput(f"OLD and NEW are the same build, {without.having.label}.")
    return replace(having, without=without.having)


def build_of(lab: Lab, side: str | Change) -> NamedBuild:
    """A release, or a release with a Change."""
    return _side(lab, side, []).having


def _side(lab: Lab, side: str | Change, releases: list[str]) -> Pair:
    if isinstance(side, str):
        return Pair(bare(side), bare(side))
    try:
        return likeliest_pairs(lab, side, nearest_releases(side, lab.settings, releases))[0]
    except NoHistory as error:
        raise BadInput(f"{side.name} cannot be run. {error.reason}") from None


def compare_order(order: ComparisonOrder, lab: Lab) -> PartDone:
    part, stored = order.part, stored_cases(order.stored)
    pair, suite = pair_of(lab, part.old, part.new), NodeTests(Runner(lab))
    if part.cause:
        return PartDone(found=explained(lab, suite, pair, part.cause, stored))
    names = suite.matching(part.only) if part.only else []
    shares = (names[start : start + PART_TESTS] for start in range(0, len(names), PART_TESTS))
    further = tuple(Part(old=part.old, new=part.new, tests=tuple(share)) for share in shares)
    found = _differences(lab, suite, pair, part.tests, stored)
    left_out = _left_out(suite, tuple(Suite), part.only or "*")
    return PartDone(found=found.but(left_out=left_out), further=further)


def compare(
    lab: Lab,
    pair: Pair,
    *,
    suites: Collection[Suite] = tuple(Suite),
    stored: Sequence[StoredCase] = (),
    only: str = "*",
    causes: bool = True,
) -> Comparison:
    """The Lab must hold no report. Causes are sought only between two releases."""
    suite = NodeTests(Runner(lab))
    names = suite.matching(only) if Suite.ONNX in suites else []
    stored = [each for each in stored if Suite.STORED in suites and fnmatchcase(each.name, only)]
    found = _differences(lab, suite, pair, names, stored)
    found = found.but(left_out=_left_out(suite, suites, only))
    if causes and all(side == bare(side.build.version) for side in pair.sides):
        return merged([found, *(explained(lab, suite, pair, c, stored) for c in found.causes())])
    return found


def _left_out(suite: NodeTests, suites: Collection[Suite], only: str) -> tuple[str, ...]:
    said = [Partial[f"NO_{each.name}"]() for each in Suite if each not in suites]
    if only != "*" and Suite.ONNX in suites:
        chosen, total = len(suite.matching(only)), len(suite.operators)
        said.insert(0, Partial.NARROWED_TESTS(only=quoted(only), chosen=chosen, total=total))
    elif only != "*":
        said.insert(0, Partial.NARROWED(only=quoted(only)))
    return tuple(said)


def _differences(
    lab: Lab, suite: NodeTests, pair: Pair, names: Sequence[str], stored: Sequence[StoredCase]
) -> Comparison:
    found, runnable = suite.differences(pair, names), [each for each in stored if each.runnable]
    for position, each in enumerate(runnable, 1):
        lab.progress(f"Stored reproductions: {position} of {len(runnable)}, {each.name}")
        _add(found, each, _kept_answer(lab, each, pair))
    return Comparison(
        old=pair.without.label,
        new=pair.having.label,
        regressed=tuple(found.broken),
        fixed=tuple(found.fixed),
        ran=len(names) + len(runnable),
        undecided=found.undecided,
        reproductions=tuple(each.name for each in runnable),
        unchecked=tuple(found.unchecked),
    )


def _kept_answer(lab: Lab, each: StoredCase, pair: Pair) -> CaseEffect:
    builds = (pair.without.build, pair.having.build)
    kept = ResultCache(lab.settings, "stored-results", *builds, *each.identity)
    if known := kept.values.get("answer"):
        return CaseEffect(Effect(known[0]), *known[1:])
    answer = each.on(pair, lab.settings, Budget(Stage.TRY.seconds(lab.settings)))
    if answer.effect != Effect.CANNOT_TELL and not answer.met_a_limit:
        kept.add({"answer": [answer.effect, answer.summary, answer.failure]})
    return answer


def _add(found: Differences, each: StoredCase, answer: CaseEffect) -> None:
    difference = Difference(name=each.name, summary=answer.failure)
    if answer.effect == Effect.BREAKS:
        found.broken.append(difference)
    elif answer.effect == Effect.FIXES:
        found.fixed.append(difference)
    elif answer.effect == Effect.CANNOT_TELL:
        found.undecided += 1
        found.unchecked.append(Unchecked.UNCLEAR(name=each.name, summary=answer.summary))
