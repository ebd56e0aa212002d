"""Changes to an investigation, each inside the caller's transaction."""

import time
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.github.values import Issue
from bot.store import facets
from bot.store.jobs import IssueKey
from bot.store.tables import Investigation, Retraction
from workers.model.findings import Findings


def find(session: Session, issue: IssueKey) -> Investigation | None:
    query = select(Investigation).filter_by(repository_id=issue.repository_id, number=issue.number)
    return session.scalar(query)


def track(session: Session, issue: Issue) -> Investigation:
    """The issue's investigation, made if need be, with what GitHub now says of the issue."""
    row = find(session, issue) or Investigation(
        repository_id=issue.repository_id, number=issue.number
    )
    row.repository, row.title, row.author = issue.repository, issue.title, issue.author
    row.url, row.open = issue.url, issue.open and not issue.locked
    session.add(row)
    session.flush()
    return row


def conclude(session: Session, row: Investigation, findings: Findings, keys: Iterable[str]) -> None:
    row.findings, row.problem, row.retracted = findings, "", False
    row.updated_at = time.time()
    facets.index(session, row, set(keys))


def retract(session: Session, row: Investigation, login: str, reason: str) -> None:
    session.add(
        Retraction(investigation_id=row.id, login=login, reason=reason, findings=row.findings)
    )
    row.retracted, row.updated_at = True, time.time()
    facets.index(session, row, set())
