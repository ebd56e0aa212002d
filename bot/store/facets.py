"""What an investigation can be found by, and the conditions that find it."""

import re
import textwrap
from collections.abc import Sequence
from itertools import chain

from sqlalchemy import ColumnElement, delete, func, select
from sqlalchemy.orm import Session

from bot.report_parts import is_unconfirmed, parts_of, status
from bot.store import terms
from bot.store.tables import Facet, Investigation
from workers.model.case import Case
from workers.model.findings import Findings, ReportPart
from workers.model.judgement import Outcome

VERSION = 4
"""Raise it when what is indexed changes: the store then indexes its investigations again."""
LENGTH = 400
"""Keeps an index entry within PostgreSQL's limit, at four bytes a character."""
MOST_TEXT = 40 * LENGTH
"""Characters of distinct words that a search finds one investigation by."""
KEY, FAILS, TERM, NUMBER, AREA = "key", "fails", "term", "number", "area"
NOT_LOCATED = "not located"


def failing(version: str, target: str) -> str:
    return f"{version} {target}"


def area_of(findings: Findings) -> str:
    """The file of TVM in which one bug lies. Empty if no bug of TVM's was shown."""
    if not findings.verdict.reproduced or is_unconfirmed(findings):
        return ""
    return findings.locations[0].file[:LENGTH] if findings.locations else NOT_LOCATED


def index(session: Session, row: Investigation, keys: set[str] | None = None) -> None:
    """Without `keys`, the duplicate keys stay as they are."""
    old = delete(Facet).filter_by(investigation_id=row.id)
    session.execute(old.where(Facet.kind != KEY) if keys is None else old)
    found = {(KEY, key) for key in keys or ()}
    if row.retracted:
        found.add(("verdict", "retracted"))
    elif row.findings:
        parts = parts_of(row.findings)
        found.add(("verdict", status(row.findings)))
        found.update(*(_filters(part.findings) for part in parts))
        found |= _terms(row.case or Case(), row.findings, parts)
    session.add_all(
        Facet(kind=kind, value=value, investigation_id=row.id)
        for kind, value in {(kind, value[:LENGTH]) for kind, value in found if value}
    )


def _filters(findings: Findings) -> set[tuple[str, str]]:
    found = {("target", run.target) for run in findings.runs}
    found |= {("version", run.version) for run in findings.runs_with(Outcome.REPRODUCED)}
    for run in findings.runs:
        if run.outcome == Outcome.REPRODUCED:
            found.add((FAILS, failing(run.version, run.target)))
    if findings.culprit and (name := findings.culprit.pass_name):
        found.add(("pass", name))
    return found | {(AREA, area_of(findings))}


def _terms(case: Case, findings: Findings, parts: Sequence[ReportPart]) -> set[tuple[str, str]]:
    """Many words share an entry, since a search reads every entry."""
    bugs = [part.findings for part in parts]
    texts = chain(
        (part.what for part in parts),
        *map(terms.of_findings, bugs),
        terms.of_tried(findings),
        terms.of_case(case),
        *map(terms.of_code_and_logs, bugs),
    )
    entries = textwrap.wrap(terms.as_shown(texts)[:MOST_TEXT], LENGTH, break_on_hyphens=False)
    facts = chain(*map(terms.headline_facts, bugs), case.symptom.messages)
    numbers = terms.numbers(" ".join(facts))
    return {(TERM, entry) for entry in entries} | {(NUMBER, number) for number in numbers}


def conditions(search: str) -> list[ColumnElement[bool]]:
    """An investigation must meet all of these to be found."""
    words = terms.words(search)
    return [_mentions(word, alone=len(words) == 1) for word in words]


def _mentions(word: terms.Word, alone: bool) -> ColumnElement[bool]:
    in_title = Investigation.title.icontains(word.text, autoescape=True)
    in_term = (Facet.kind == TERM) & Facet.value.icontains(word.text, autoescape=True)
    if word.number is not None:
        has_number = Investigation.number == word.number
        if word.repository:
            has_number &= func.lower(Investigation.repository) == word.repository
        if alone:  # Someone who looks for issue 3 does not want issue 31, or every log with a 3.
            in_title &= Investigation.title.regexp_match(
                rf"(^|[^\w.]){re.escape(word.text)}($|[^\w.]|\.$|\. )"
            )
            in_term = (Facet.kind == NUMBER) & (Facet.value == word.text)
        in_title |= has_number
    return in_title | Investigation.id.in_(select(Facet.investigation_id).where(in_term))
