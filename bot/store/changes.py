"""The reviews of pull requests, and the comparisons of releases."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.store import repositories
from bot.store.jobs import IssueKey
from bot.store.tables import ComparisonPart, ReviewedPullRequest
from workers.model.changes import Comparison, merged
from workers.model.value import Value
from workers.reasons import count
from workers.reasons.reviews import Partial

V = TypeVar("V", bound=Value)
IssueTest = Callable[[str, int], bool]
"""Takes a repository's name in lower case, and an issue's number."""

_ISSUE_NAME = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]+)")


def pull_request(session: Session, pull: IssueKey) -> ReviewedPullRequest | None:
    query = select(ReviewedPullRequest).filter_by(
        repository_id=pull.repository_id, number=pull.number
    )
    return session.scalar(query)


def pull_requests(session: Session, limit: int, offset: int) -> list[ReviewedPullRequest]:
    query = select(ReviewedPullRequest).order_by(ReviewedPullRequest.updated_at.desc())
    return list(session.scalars(query.offset(offset).limit(limit)))


def pull_request_total(session: Session) -> int:
    return session.scalar(select(func.count(ReviewedPullRequest.id))) or 0


@dataclass(frozen=True)
class Compared:
    """All the parts of one comparison, so far."""

    parts: list[ComparisonPart]

    @property
    def found(self) -> Comparison:
        nothing = Comparison(old=self.parts[0].old, new=self.parts[0].new)
        if failed := sum(map(_has_failed, self.parts)):
            nothing = nothing.but(left_out=(Partial.PARTS_FAILED(parts=count(failed, "part")),))
        return merged([nothing, *(part.found for part in self.parts if part.found)])

    @property
    def left(self) -> int:
        return sum(part.found is None for part in self.parts)

    @property
    def seeks_causes(self) -> bool:
        return any(part.of_cause for part in self.parts)


def _has_failed(part: ComparisonPart) -> bool:
    """True if it was to run cases, and ended with only a reason why it ran none."""
    return bool(not part.of_cause and part.found and part.found.unchecked and not part.found.ran)


def comparison(session: Session, release: str) -> Compared | None:
    query = select(ComparisonPart).filter_by(new=release).order_by(ComparisonPart.id)
    parts = list(session.scalars(query))
    if session.info.get(repositories.PUBLIC_VIEW):
        public = repositories.public_names(session)
        for part in parts:
            session.expunge(part)  # So that the change is never written.
            if part.found:
                shown = without_issues(part.found, lambda name, _: name not in public)
                if shown != part.found:
                    part.found = shown.but(left_out=(*shown.left_out, Partial.PRIVATE()))
    return Compared(parts) if parts else None


def without_entries(found: V, unwanted: IssueTest) -> V:
    """Leave out each entry of its lists that names an unwanted issue."""

    def is_wanted(entry: object) -> bool:
        names = _ISSUE_NAME.findall(str(getattr(entry, "name", entry)))
        return not any(unwanted(name.lower(), int(number)) for name, number in names)

    lists = {field: value for field, value in found if isinstance(value, tuple)}
    return found.but(**{field: tuple(filter(is_wanted, value)) for field, value in lists.items()})


def without_issues(found: Comparison, unwanted: IssueTest) -> Comparison:
    kept = without_entries(found, unwanted)
    return kept.but(ran=found.ran - len(found.reproductions) + len(kept.reproductions))


def compared_releases(session: Session) -> list[str]:
    """Newest first."""
    query = select(ComparisonPart.new).group_by(ComparisonPart.new)
    return list(session.scalars(query.order_by(func.min(ComparisonPart.id).desc())))
