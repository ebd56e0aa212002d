"""The reviews of pull requests, and the comparisons of releases."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.store.jobs import IssueKey
from bot.store.tables import ComparisonPart, PullRequest
from workers.model.changes import Comparison, merged


def pull_request(session: Session, pull: IssueKey) -> PullRequest | None:
    query = select(PullRequest).filter_by(repository_id=pull.repository_id, number=pull.number)
    return session.scalar(query)


def pull_requests(session: Session, limit: int, offset: int) -> list[PullRequest]:
    query = select(PullRequest).order_by(PullRequest.updated_at.desc())
    return list(session.scalars(query.offset(offset).limit(limit)))


def pull_request_total(session: Session) -> int:
    return session.scalar(select(func.count(PullRequest.id))) or 0


@dataclass(frozen=True)
class Compared:
    """All the parts of one comparison, so far."""

    parts: list[ComparisonPart]

    @property
    def found(self) -> Comparison:
        nothing = Comparison(old=self.parts[0].old, new=self.parts[0].new)
        return merged([nothing, *(part.found for part in self.parts if part.found)])

    @property
    def left(self) -> int:
        return sum(part.found is None for part in self.parts)

    @property
    def seeks_causes(self) -> bool:
        return any(part.of_cause for part in self.parts)


def comparison(session: Session, release: str) -> Compared | None:
    query = select(ComparisonPart).filter_by(new=release).order_by(ComparisonPart.id)
    return Compared(parts) if (parts := list(session.scalars(query))) else None


def compared_releases(session: Session) -> list[str]:
    """Newest first."""
    query = select(ComparisonPart.new).group_by(ComparisonPart.new)
    return list(session.scalars(query.order_by(func.min(ComparisonPart.id).desc())))
