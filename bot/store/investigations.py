"""Changes to an investigation, each inside the caller's transaction."""

import time
from collections.abc import Iterable

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from bot.github.values import Issue
from bot.store.jobs import IssueKey
from bot.store.tables import Facet, Investigation, Retraction
from workers.model.findings import Findings
from workers.model.judgement import Outcome

FACET_LENGTH = 400
"""Keeps an index entry within PostgreSQL's limit, at four bytes a character."""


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
    facets = {("verdict", findings.verdict.value)} | {("key", key) for key in keys}
    facets |= {("target", run.target) for run in findings.runs}
    facets |= {("version", run.version) for run in findings.runs_with(Outcome.REPRODUCED)}
    if findings.culprit and findings.culprit.pass_name:
        facets.add(("pass", findings.culprit.pass_name))
    _index(session, row, facets)


def retract(session: Session, row: Investigation, login: str, reason: str) -> None:
    session.add(
        Retraction(investigation_id=row.id, login=login, reason=reason, findings=row.findings)
    )
    row.retracted = True
    _index(session, row, {("verdict", "retracted")})


def _index(session: Session, row: Investigation, facets: set[tuple[str, str]]) -> None:
    row.updated_at = time.time()
    session.execute(delete(Facet).filter_by(investigation_id=row.id))
    session.add_all(
        Facet(kind=kind, value=value, investigation_id=row.id)
        for kind, value in {(kind, value[:FACET_LENGTH]) for kind, value in facets}
    )
