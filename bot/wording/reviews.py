"""The summary of a review, and of a comparison of two builds."""

from bot.wording.history import change_name
from workers.model.changes import Comparison, OwnTest, Review, Status
from workers.reasons import count
from workers.reasons.reviews import Reviewed, Totals


def review_headline(found: Review) -> str:
    sides = [(test.before, test.after) for test in found.tests]
    failing = sum(after == Status.FAILED for _, after in sides)
    shown = sides.count((Status.FAILED, Status.PASSED))
    change = change_name(found.change, found.sha)
    effects = (
        found.breaks and Reviewed.BREAKS(cases=count(len(found.breaks), "case")),
        failing and Reviewed.FAILS_OWN(count=failing),
        found.unfixed and Reviewed.LEAVES_UNFIXED(issues=count(len(found.unfixed), "issue")),
        shown and Reviewed.MAKES_OWN_PASS(count=shown),
        found.fixes and Reviewed.FIXES(cases=count(len(found.fixes), "case")),
    )
    if said := [each for each in effects if isinstance(each, str)]:
        return Reviewed.EFFECTS(change=change, effects=", and ".join(said))
    if found.node_tests or found.reproductions or any(Status.PASSED in each for each in sides):
        return Reviewed.HARMLESS(change=change)
    return Reviewed.NOTHING_RUN(change=change)


def what_ran(found: Review) -> str:
    if not found.base:
        return ""
    stored = count(found.reproductions, "stored reproduction")
    if found.variants:
        stored = Reviewed.WITH_VARIANTS(stored=stored, variants=count(found.variants, "variant"))
    return Reviewed.WHAT_RAN(
        without=found.without,
        having=found.having,
        own=count(sum(test.after != Status.NOT_RUN for test in found.tests), "test"),
        nodes=count(found.node_tests, "ONNX node test"),
        stored=stored,
    )


def remark(test: OwnTest) -> str:
    idle = test.added and test.before == test.after == Status.PASSED
    return Reviewed.IDLE_TEST() if idle else test.summary


def comparison_headline(found: Comparison) -> str:
    return Totals.FOUND(
        old=found.old,
        new=found.new,
        regressed=len(found.regressed),
        fixed=len(found.fixed),
        cases=count(found.ran, "case"),
    )
