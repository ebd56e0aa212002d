"""The word or two that a list gives a review or a comparison. Bad news comes first."""

from typing import NamedTuple

from bot import wording
from bot.store.changes import Compared
from bot.store.tables import PullRequest
from workers.model.changes import Status


class Badge(NamedTuple):
    text: str
    style: str = ""


def is_out_of_date(row: PullRequest) -> bool:
    """True if the pull request has a newer commit than the one that was reviewed."""
    return bool(row.review and row.review.sha and row.review.sha != row.head)


def of_review(row: PullRequest) -> Badge:
    if not (found := row.review):
        return Badge("no result yet")
    if is_out_of_date(row):
        return Badge("out of date", "inconclusive")
    if found.breaks:
        return Badge("breaks", "failed")
    if any(test.after == Status.FAILED for test in found.tests):
        return Badge("its tests fail", "failed")
    if found.unfixed:
        return Badge("does not fix", "failed")
    if not (found.fixes or wording.ran_anything(found)):
        return Badge("nothing run", "inconclusive")
    return Badge("reviewed")


def of_comparison(compared: Compared) -> Badge:
    found = compared.found
    if found.regressed:
        return Badge("regressions", "failed")
    if compared.left:
        return Badge("running")
    if found.ran <= found.undecided:
        return Badge("not compared", "failed")
    if found.left_out or found.undecided:
        return Badge("partly compared", "inconclusive")
    return Badge("compared")
