"""What an investigation can be found by, and the conditions that find it."""

import re

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from bot.store.tables import Facet, Investigation
from workers.model.findings import Findings
from workers.model.judgement import Outcome

VERSION = 3
"""Raise it when `_of` changes: the store then indexes its investigations again."""
LENGTH = 400
"""Keeps an index entry within PostgreSQL's limit, at four bytes a character."""
KEY, FAILS, TERM, AREA = "key", "fails", "term", "area"
NOT_LOCATED = "not located"

_ISSUE = re.compile(r"(?:https?://[^/]+/)?([\w.-]+/[\w.-]+)(?:#|/issues/)(\d{1,9})(?:[/?#].*)?")


def failing(version: str, target: str) -> str:
    return f"{version} {target}"


def index(session: Session, row: Investigation, keys: set[str] | None = None) -> None:
    """Without `keys`, the duplicate keys stay as they are."""
    old = delete(Facet).filter_by(investigation_id=row.id)
    session.execute(old.where(Facet.kind != KEY) if keys is None else old)
    found = {(KEY, key) for key in keys or ()}
    if row.retracted:
        found.add(("verdict", "retracted"))
    elif row.findings:
        found |= _of(row.findings)
        found |= {(TERM, text) for text in (row.case.symptom.messages if row.case else ())}
    session.add_all(
        Facet(kind=kind, value=value, investigation_id=row.id)
        for kind, value in {(kind, value[:LENGTH]) for kind, value in found if value}
    )


def _of(findings: Findings) -> set[tuple[str, str]]:
    found = {("verdict", findings.verdict.value)}
    found |= {("target", run.target) for run in findings.runs}
    found |= {("version", run.version) for run in findings.runs_with(Outcome.REPRODUCED)}
    for run in findings.runs:
        if run.outcome == Outcome.REPRODUCED:
            found |= {(FAILS, failing(run.version, run.target)), (TERM, run.summary)}
    if findings.culprit and (name := findings.culprit.pass_name):
        found |= {("pass", name), (TERM, name)}
    if findings.verdict.reproduced:
        found.add((AREA, findings.locations[0].file if findings.locations else NOT_LOCATED))
    found |= {(TERM, f"{place.file} {place.function or ''}") for place in findings.locations}
    if findings.minimized and (graph := findings.minimized.graph_after):
        found |= {(TERM, operator) for operator in graph.operators}
    if findings.bisection and (commit := findings.bisection.commit):
        found |= {(TERM, commit.sha), (TERM, commit.subject)}
    return found


def mentions(word: str) -> ColumnElement[bool]:
    """A word of a search: a reference to an issue, a number, or a part of a title or a term."""
    if issue := _ISSUE.fullmatch(word):
        in_repository = func.lower(Investigation.repository) == issue[1].lower()
        return in_repository & (Investigation.number == int(issue[2]))
    in_title, in_term = (
        text.icontains(word, autoescape=True) for text in (Investigation.title, Facet.value)
    )
    if number := re.fullmatch(r"#?([0-9]{1,9})", word):
        alone = rf"(^|[^\w.]){word}($|[^\w.]|\.$|\. )"
        in_title &= Investigation.title.regexp_match(alone)
        in_title |= Investigation.number == int(number[1])
        in_term &= Facet.value.regexp_match(alone)
    holders = select(Facet.investigation_id).where(Facet.kind == TERM, in_term)
    return in_title | Investigation.id.in_(holders)
