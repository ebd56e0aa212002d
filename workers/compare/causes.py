"""The commit behind cases that differ alike between two releases, and a minimal reproduction."""

from collections.abc import Sequence
from contextlib import suppress

from packaging.version import Version

from workers.bisect import bisect
from workers.changes.node_tests import NodeTests
from workers.changes.pairs import likeliest_pairs, nearest_releases
from workers.changes.resolve import read_change
from workers.changes.stored import StoredCase
from workers.history.repository import NoHistory
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.builds import Pair
from workers.model.case import Case
from workers.model.changes import Comparison, Difference, Status
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab

MOST_SUSPECTS = 3


def explained(
    lab: Lab, suite: NodeTests, pair: Pair, cause: Comparison, stored: Sequence[StoredCase]
) -> Comparison:
    """Investigates the first case as if it had been reported."""
    first, *others = cause.regressed or cause.fixed
    versions, regressed = (pair.version, pair.having.build.version), bool(cause.regressed)
    reported = next((each.case for each in stored if each.name == first.name), None)
    case = (reported or suite.case(first.name)).but(versions=versions)
    side, names = "regressed" if regressed else "fixed", [each.name for each in others]
    kept = ResultCache(lab.settings, "cause", case.fingerprint(), names, lab.settings.tvm_git)
    if known := kept.values.get(side):
        return cause.but(**{side: tuple(map(Difference.model_validate, known))})

    lab.progress(f"Looking into {first.name}")
    lab.release(pair.without.build, pair.having.build)
    first = _investigated(lab, case, first, shrink=regressed)
    if (sha := first.commit) and others:
        in_order = Version(versions[0]) < Version(versions[1])
        turn = (Status.PASSED, Status.FAILED)[:: 1 if regressed == in_order else -1]
        turns = _turns(lab, suite, sha, versions, names)
        others = [each.but(commit=sha) if turns.get(each.name) == turn else each for each in others]
    # A clone that was out of reach may answer next time.
    if first.commit or first.suspects or not lab.settings.tvm_git:
        kept.add({side: [each.model_dump(mode="json") for each in (first, *others)]})
    return cause.but(**{side: (first, *others)})


def _investigated(outer: Lab, case: Case, difference: Difference, shrink: bool) -> Difference:
    with Lab(case, outer.settings, outer.progress) as lab:
        findings = run_matrix(lab)
        if not findings.boundary:
            return difference
        if shrink and (small := minimize(lab, findings)):
            findings = findings.but(minimized=small)
            difference = difference.but(script=None if small.files else small.script)
        search = bisect(lab, findings)
    if search and search.commit:
        return difference.but(commit=search.commit.sha)
    suspects = search.suspects[:MOST_SUSPECTS] if search else ()
    return difference.but(suspects=tuple(each.commit.sha for each in suspects))


def _turns(
    lab: Lab, suite: NodeTests, sha: str, versions: Sequence[str], names: list[str]
) -> dict[str, tuple[Status, Status]]:
    """Failing alike does not prove one cause, so each is run without the commit and with it."""
    with suppress(NoHistory):
        change = read_change(sha, lab.settings)
        pair = likeliest_pairs(lab, change, nearest_releases(change, lab.settings, versions))[0]
        results = suite.alone(pair, names)
        lab.release(pair.without.build, pair.having.build)
        return {name: (old.status, new.status) for name, (old, new) in results.items()}
    return {}
