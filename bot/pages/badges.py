"""The badge of a review or a comparison in a list. The worst news decides it."""

from typing import NamedTuple

from bot import wording
from bot.store.changes import Compared
from bot.store.tables import ReviewedPullRequest
from workers.model.changes import Status
from workers.reasons.titles import Listed


class Badge(NamedTuple):
    text: str
    style: str = ""


def is_out_of_date(row: ReviewedPullRequest) -> bool:
    """True if the pull request has a newer commit than the one that was reviewed."""
    return bool(row.review and row.review.sha and row.review.sha != row.head)


def of_review(row: ReviewedPullRequest) -> Badge:
    if not (found := row.review):
        return Badge(Listed.NO_RESULT())
    if is_out_of_date(row):
        return Badge(Listed.OUT_OF_DATE(), "inconclusive")
    if found.breaks:
        return Badge(Listed.BREAKS(), "failed")
    if any(test.after == Status.FAILED for test in found.tests):
        return Badge(Listed.TESTS_FAIL(), "failed")
    if found.still_fails:
        return Badge(Listed.DOES_NOT_FIX(), "failed")
    if not (found.fixes or wording.ran_anything(found)):
        return Badge(Listed.NOTHING_RUN(), "inconclusive")
    return Badge(Listed.REVIEWED())


def of_comparison(compared: Compared) -> Badge:
    found = compared.found
    if found.regressed:
        return Badge(Listed.REGRESSIONS(), "failed")
    if compared.left:
        return Badge(Listed.RUNNING())
    if found.ran <= found.undecided:
        return Badge(Listed.NOT_COMPARED(), "failed")
    if found.left_out or found.undecided:
        return Badge(Listed.PARTLY_COMPARED(), "inconclusive")
    return Badge(Listed.COMPARED())
