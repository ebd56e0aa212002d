"""Which stored files the database names."""

import re
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Text, cast, select
from sqlalchemy.orm import Session

from bot.store.jobs import ENDED
from bot.store.tables import Investigation, Job

_HASH = re.compile(r'"sha256":"([0-9a-f]{64})"')


def named_in(json_texts: Iterable[str | None]) -> set[str]:
    return {found for text in json_texts for found in _HASH.findall(text or "")}


def of_investigations(session: Session, which: ColumnElement[bool]) -> set[str]:
    found: set[str] = set()
    for column in (Investigation.downloads, Investigation.case, Investigation.findings):
        query = select(cast(column, Text)).where(which).execution_options(yield_per=100)
        found |= named_in(session.scalars(query))
    return found


def of_jobs(session: Session) -> set[str]:
    query = select(Job.payload).where(Job.state.not_in(ENDED))
    return named_in(session.scalars(query.execution_options(yield_per=100)))
