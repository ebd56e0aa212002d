"""Takes an erased reproduction out of the reviews and comparisons that ran it, or would."""

from typing import TypeVar

from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from bot.service.payloads import ReviewComment
from bot.store import ComparisonJob, Investigation, Job, JobState, changes, jobs, repositories
from bot.store.tables import ComparisonPart, ReviewedPullRequest
from workers.model.changes import Comparison
from workers.model.order import ComparisonOrder, ReviewOrder
from workers.reasons.reviews import Partial

AnOrder = TypeVar("AnOrder", ReviewOrder, ComparisonOrder)


def erase(session: Session, row: Investigation) -> None:
    """Each says that something was taken out, so that it does not look cleaner than it was."""
    names = {row.repository.lower(), *repositories.names_of(session, row.repository_id)}

    def is_it(repository: str, number: int) -> bool:
        return repository in names and number == row.number

    reference = f"#{row.number}"
    reviewed = select(ReviewedPullRequest).where(
        cast(ReviewedPullRequest.review, Text).contains(reference)
    )
    for pull in session.scalars(reviewed).all():
        assert pull.review
        if (kept := changes.without_entries(pull.review, is_it)) != pull.review:
            pull.review = kept.but(unchecked=(*kept.unchecked, Partial.ERASED()))
            jobs.add(session, pull, jobs.POST_REVIEW, ReviewComment(is_news=False))
    compared = select(ComparisonPart).where(cast(ComparisonPart.found, Text).contains(reference))
    for part in session.scalars(compared).all():
        assert part.found
        if (left := changes.without_issues(part.found, is_it)) != part.found:
            part.found = left.but(left_out=(*left.left_out, Partial.ERASED()))
    ordered = select(Job).where(Job.kind.in_((jobs.REVIEW, jobs.COMPARE)), Job.payload != "{}")
    for job in session.scalars(ordered).all():
        if isinstance(job, ComparisonJob):
            _from_comparison(session, job, is_it)
        else:
            _from_order(job, ReviewOrder.model_validate_json(job.payload), is_it)


def _from_comparison(session: Session, job: ComparisonJob, is_it: changes.IssueTest) -> None:
    order = ComparisonOrder.model_validate_json(job.payload)
    cause = order.part.cause
    if cause and changes.without_issues(cause, is_it) != cause:
        jobs.finish(job, JobState.CANCELLED)
        part = session.get_one(ComparisonPart, job.part_id)
        part.found = Comparison(old=part.old, new=part.new)
    else:
        _from_order(job, order, is_it)


def _from_order(job: Job, order: AnOrder, is_it: changes.IssueTest) -> None:
    kept = tuple(each for each in order.stored if not is_it(each.repository.lower(), each.number))
    if kept != order.stored:
        job.payload = order.but(stored=kept).model_dump_json()
        if job.state == JobState.RUNNING:
            jobs.postpone(job, 0, "It starts again, without a report that was erased.")
