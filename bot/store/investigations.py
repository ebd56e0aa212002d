"""Reading and changing investigations, inside the caller's transaction."""

import time
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.github.values import Issue
from bot.store import facets
from bot.store.jobs import IssueKey
from bot.store.tables import Investigation, Retraction
from workers.model.findings import Findings
from workers.model.order import Stored


def find(session: Session, issue: IssueKey) -> Investigation | None:
    query = select(Investigation).filter_by(repository_id=issue.repository_id, number=issue.number)
    return session.scalar(query)


def track(session: Session, issue: Issue) -> Investigation:
    """The issue's investigation, made if need be, with what GitHub now says of the issue."""
    row = find(session, issue) or Investigation(
        repository_id=issue.repository_id, number=issue.number
    )
    row.repository, row.title, row.author = issue.repository, issue.title, issue.author
    row.url, row.open, row.locked = issue.url, issue.open, issue.locked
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


def reproductions(session: Session, repository_id: int | None = None) -> tuple[Stored, ...]:
    """Of open and closed issues, newest first, with only what it takes to run them again."""
    query = select(Investigation).filter_by(retracted=False).order_by(Investigation.id.desc())
    if repository_id is not None:  # Another repository that the bot serves may be private.
        query = query.filter_by(repository_id=repository_id)
    return tuple(
        Stored(repository=row.repository, number=row.number, case=row.case, findings=_bare(found))
        for row in session.scalars(query)
        if row.case and (found := row.findings) and found.verdict.reproduced
    )


def _bare(findings: Findings) -> Findings:
    small = findings.minimized
    return Findings(
        verdict=findings.verdict,
        target=findings.target,
        runs=tuple(run.but(log="", port_diff="") for run in findings.runs),
        program=findings.program,
        expectation=findings.expectation,
        minimized=small and small.but(regression_test=None, test_patch=None, graph_before=None),
        parts=tuple(part.but(findings=_bare(part.findings)) for part in findings.parts),
    )
