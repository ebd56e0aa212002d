"""Compares two builds over ONNX's node tests and the stored reproductions."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from packaging.version import Version

from workers.bisect import bisect
from workers.bisect.releases import bare
from workers.changes.change import Change
from workers.changes.effects import Answer
from workers.changes.kept import Kept, identity
from workers.changes.node_tests import Differences, NodeTests
from workers.changes.pairs import Pair, likeliest_pairs, nearest_releases
from workers.changes.reading import read_change
from workers.changes.stored import Reproduction
from workers.errors import BadInput
from workers.history.repository import NoHistory
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.case import Case
from workers.model.changes import Comparison, Difference, Effect, Status, Suite, by_cause
from workers.reasons.changes import Unchecked
from workers.trials.lab import Lab

MOST_CAUSES = 10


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


def _side(lab: Lab, side: str | Change, releases: list[str]) -> Pair:
    if isinstance(side, str):
        return Pair(bare(side), bare(side))
    try:
        return likeliest_pairs(lab, side, nearest_releases(side, lab.settings, releases))[0]
    except NoHistory as error:
        raise BadInput(f"{side.name} cannot be run. {error.reason}") from None


def compare(
    lab: Lab,
    pair: Pair,
    *,
    suites: Collection[Suite] = tuple(Suite),
    stored: Sequence[Reproduction] = (),
    only: str = "*",
    causes: bool = True,
) -> Comparison:
    """The Lab must hold no report. Causes are sought only between two releases."""
    suite = NodeTests(lab)
    names = [n for n in suite.operators if fnmatchcase(n, only)] if Suite.ONNX in suites else []
    reproductions = [
        each
        for each in (stored if Suite.STORED in suites else ())
        if each.runnable and fnmatchcase(each.name, only)
    ]
    found = suite.differences(pair, names)
    for position, each in enumerate(reproductions, 1):
        lab.progress(f"Stored reproductions: {position} of {len(reproductions)}, {each.name}")
        _add(found, each, _kept_answer(lab, each, pair))

    sides = (pair.without, pair.having)
    if causes and all(side == bare(side.build.version) for side in sides):
        search = _Causes(lab, suite, pair, reproductions)
        found.broken = search.of(found.broken, regressed=True)
        found.fixed = search.of(found.fixed, regressed=False)
        found.unchecked += [Unchecked.NO_CAUSE(count=MOST_CAUSES)] * (search.left < 0)
    return Comparison(
        old=pair.without.label,
        new=pair.having.label,
        regressed=tuple(found.broken),
        fixed=tuple(found.fixed),
        ran=len(names) + len(reproductions),
        unchecked=tuple(found.unchecked),
    )


def _kept_answer(lab: Lab, each: Reproduction, pair: Pair) -> Answer:
    builds = [identity(side.build) for side in (pair.without, pair.having)]
    kept = Kept(lab.settings, "stored-results", builds)
    if known := kept.values.get(each.key):
        return Answer(Effect(known[0]), *known[1:])
    answer = each.on(pair, lab.settings)
    if answer.effect != Effect.CANNOT_TELL:
        kept.add({each.key: [answer.effect, answer.summary, answer.seen]})
    return answer


def _add(found: Differences, each: Reproduction, answer: Answer) -> None:
    difference = Difference(name=each.name, summary=answer.seen)
    if answer.effect == Effect.BREAKS:
        found.broken.append(difference)
    elif answer.effect == Effect.FIXES:
        found.fixed.append(difference)
    elif answer.effect == Effect.CANNOT_TELL:
        found.unchecked.append(Unchecked.UNCLEAR(name=each.name, summary=answer.summary))


class _Causes:
    """Investigates the first case of each group as if it had been reported."""

    def __init__(
        self,
        lab: Lab,
        suite: NodeTests,
        pair: Pair,
        stored: Sequence[Reproduction],
    ) -> None:
        self._lab, self._suite = lab, suite
        self._cases = {each.name: each.case for each in stored}
        self._versions = (pair.without.build.version, pair.having.build.version)
        self.left = MOST_CAUSES

    def of(self, differences: list[Difference], *, regressed: bool) -> list[Difference]:
        found = []
        for group in by_cause(differences):
            self.left -= 1
            found += self._explained(group, regressed) if self.left >= 0 else group
        return found

    def _explained(self, group: list[Difference], regressed: bool) -> list[Difference]:
        first, *others = group
        self._lab.progress(f"Looking into {first.name}")
        case = self._cases.get(first.name) or self._suite.case(first.name)
        case = case.but(versions=self._versions)
        kept = Kept(self._lab.settings, "causes", case.fingerprint(), self._lab.settings.tvm_git)
        if not (known := kept.values).get("commit"):
            self._investigate(case, kept, regressed and not known.get("script"))
        sha = known.get("commit")
        names = [each.name for each in others]
        alike = self._turned_by(sha, names, regressed) if sha and others else ()
        return [
            first.but(commit=sha, script=known.get("script")),
            *(each.but(commit=sha) if each.name in alike else each for each in others),
        ]

    def _investigate(self, case: Case, kept: Kept, shrink: bool) -> None:
        with Lab(case, self._lab.settings, self._lab.progress) as lab:
            findings = run_matrix(lab)
            if not findings.boundary:
                return
            if shrink and (small := minimize(lab, findings)):
                findings = findings.but(minimized=small)
                kept.add({"script": None if small.files else small.script})
            if (search := bisect(lab, findings)) and search.commit:
                kept.add({"commit": search.commit.sha})

    def _turned_by(self, sha: str, names: list[str], regressed: bool) -> list[str]:
        """Failing alike does not prove one cause, so each is run without the commit and with it."""
        in_order = Version(self._versions[0]) < Version(self._versions[1])
        turn = (Status.PASSED, Status.FAILED)[:: 1 if regressed == in_order else -1]
        with suppress(NoHistory):
            change = read_change(sha, self._lab.settings)
            releases = nearest_releases(change, self._lab.settings, self._versions)
            pair = likeliest_pairs(self._lab, change, releases)[0]
            turned = self._suite.alone(pair, names)
            for side in (pair.without, pair.having):
                self._lab.release(side.build)
            return [name for name in names if tuple(r.status for r in turned[name]) == turn]
        return []
