"""The summary of a review, and of a comparison of two builds."""

import re
import shlex
from collections.abc import Sequence

from bot.wording.history import change_name
from workers.model.changes import Comparison, Difference, OwnTest, Review, Status
from workers.reasons import count, joined, quoted
from workers.reasons.reviews import Reviewed, Totals

ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]{1,9})")
"""The name of a stored reproduction."""
_RELEASE = re.compile(r"[0-9]+\.[0-9][\w.]*")


def review_headline(found: Review) -> str:
    sides = [(test.before, test.after) for test in found.tests if not test.on_releases]
    failing = sum(after == Status.FAILED for _, after in sides)
    shown = sides.count((Status.FAILED, Status.PASSED))
    change = change_name(found.change, found.sha)
    effects = (
        found.breaks and Reviewed.BREAKS(cases=count(len(found.breaks), "case")),
        failing and Reviewed.FAILS_OWN(count=failing),
        found.still_fails and Reviewed.LEAVES_UNFIXED(cases=count(len(found.still_fails), "case")),
        shown and Reviewed.MAKES_OWN_PASS(count=shown),
        *_on_releases(found),
        found.fixes and Reviewed.FIXES(cases=count(len(found.fixes), "case")),
    )
    if said := [each for each in effects if isinstance(each, str)]:
        return Reviewed.EFFECTS(change=change, effects=", and ".join(said))
    if ran_anything(found):
        return Reviewed.HARMLESS(change=change)
    ran = any(
        test.on_releases and Status.PASSED in (test.before, test.after) for test in found.tests
    )
    return (Reviewed.ONLY_ON_RELEASES if ran else Reviewed.NOTHING_RUN)(change=change)


def _on_releases(found: Review) -> list[str]:
    """What the tests of a native change did. Releases differ by more, so it gets no credit."""
    failed = [t.after for t in found.tests if t.on_releases and t.before == Status.FAILED]
    passing = failed.count(Status.PASSED)
    counts = {Reviewed.PASS_ON_RELEASE: passing, Reviewed.FAIL_ON_RELEASE: len(failed) - passing}
    releases = {"without": found.release_without or "", "having": found.release_having or ""}
    return [entry(tests=count(n, "test"), **releases) for entry, n in counts.items() if n]


def ran_anything(found: Review) -> bool:
    tests = (test for test in found.tests if not test.on_releases)
    passed = any(Status.PASSED in (test.before, test.after) for test in tests)
    return bool(passed or found.node_tests or found.reproductions or found.generated)


def what_ran(found: Review) -> str:
    if not found.having:
        return ""
    ran = Reviewed.WHAT_RAN(
        without=found.without,
        having=found.having,
        own=count(
            sum(t.after != Status.NOT_RUN and not t.on_releases for t in found.tests), "test"
        ),
        nodes=count(found.node_tests, "ONNX node test"),
        stored=count(found.reproductions, "stored reproduction"),
    )
    existing = Reviewed.EXISTING(tests=count(found.existing_tests, "existing test"))
    generated = Reviewed.GENERATED(cases=count(found.generated, "generated case"))
    return joined(
        ran, *[existing] * bool(found.existing_tests), *[generated] * bool(found.generated)
    )


def remark(test: OwnTest) -> str:
    idle = test.added and test.before == test.after == Status.PASSED
    return Reviewed.IDLE_TEST() if idle else test.summary


def comparison_headline(found: Comparison) -> str:
    """The totals, followed by what was left out, failed or gave no answer."""
    entry = Totals.FOUND_IN_PART if found.left_out else Totals.FOUND
    totals = (entry if found.ran else Totals.NOTHING)(
        old=found.old,
        new=found.new,
        regressed=len(found.regressed),
        fixed=len(found.fixed),
        cases=count(found.ran, "case"),
    )
    undecided = Totals.UNDECIDED(count=found.undecided) if found.undecided else ""
    return joined(totals, undecided, *found.left_out)


def command_for(found: Comparison, difference: Difference) -> str:
    """The command that runs one case of a comparison on both builds."""
    releases = all(_RELEASE.fullmatch(side) for side in (found.old, found.new))
    # Any other build is named by a label, which is not what its command was given.
    old, new = (found.old, found.new) if releases else ("OLD", "NEW")
    if releases and ISSUE.fullmatch(difference.name):
        arguments = ["run", difference.name, "--versions", f"{old},{new}"]
    else:
        arguments = ["compare", old, new, "--only", difference.name]
    return shlex.join(["tvm-repro", *arguments])


def how_to_run(found: Comparison, differences: Sequence[Difference]) -> str:
    """An example for each kind of case among the differences."""
    examples: dict[Totals, str] = {}
    for each in differences:
        entry = Totals.RUN_ISSUE if ISSUE.fullmatch(each.name) else Totals.RUN_TEST
        examples.setdefault(entry, command_for(found, each))
    return joined(*(entry(command=quoted(command)) for entry, command in examples.items()))
