"""Queries that only the pages make."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from sqlalchemy import Text, func, select, type_coerce
from sqlalchemy.orm import Session

from bot.store import repositories, terms
from bot.store.tables import Investigation, Retraction, ReviewedPullRequest


def investigation_id(session: Session, repository: str, number: int) -> int | None:
    """The repository may have been renamed since it had this name."""
    named = func.lower(Investigation.repository) == repository.lower()
    renamed = Investigation.repository_id == repositories.id_of(session, repository)
    query = select(Investigation.id).where(Investigation.number == number, named | renamed)
    return session.scalar(query.limit(1))


def standing(session: Session, retractions: Iterable[Retraction]) -> set[int]:
    """The ids of those retractions that no later run has dealt with."""
    withdrawn = [each.investigation_id for each in retractions if each.investigation.retracted]
    latest = select(func.max(Retraction.id)).where(Retraction.investigation_id.in_(withdrawn))
    return set(session.scalars(latest.group_by(Retraction.investigation_id)))


def reviews_matching(session: Session, search: str, limit: int) -> list[ReviewedPullRequest]:
    """Newest first. The database narrows them by their stored JSON, and `_has` decides."""
    if not (words := terms.words(search)):
        return []
    query = select(ReviewedPullRequest).order_by(ReviewedPullRequest.updated_at.desc())
    stored = type_coerce(ReviewedPullRequest.review, Text)
    for word in words:
        if word.number is None and (letters := re.findall("[A-Za-z]+", word.text)):
            part = max(letters, key=len)
            query = query.where(ReviewedPullRequest.title.icontains(part) | stored.icontains(part))
    with session.scalars(query.execution_options(yield_per=limit)) as rows:
        return list(islice((row for row in rows if _has(row, words)), limit))


def _has(row: ReviewedPullRequest, words: Sequence[terms.Word]) -> bool:
    review = terms.as_shown(terms.of_review(row.review)) if row.review else ""
    text = f"{row.title} {review}".lower()

    def has(word: terms.Word) -> bool:
        if word.number == row.number and word.repository in (None, row.repository.lower()):
            return True
        if word.repository:  # An issue that the review names.
            name = re.escape(f"{word.repository}#{word.number}")
            return bool(re.search(rf"{name}(?![0-9])", text))
        if word.number is not None and len(words) == 1:
            return word.text in terms.numbers(row.title)
        return word.text.lower() in text

    return all(map(has, words))
