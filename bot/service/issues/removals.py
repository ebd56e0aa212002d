"""Finds the stored issues that were deleted or transferred. No listing of GitHub's shows them."""

import logging
from contextlib import suppress

from sqlalchemy import select

from bot.github.client import GitHub
from bot.github.errors import Absent
from bot.service.issues import erasure, visibility
from bot.store import Investigation, Store, jobs, marks
from workers.errors import BadInput

log = logging.getLogger(__name__)

_LAST_CHECKED = "removals-checked-to"


def confirm(store: Store, github: GitHub, issue: jobs.IssueKey) -> bool:
    """Erase an issue that GitHub called absent, unless it is its repository that is.

    A lost permission or a repository's name in other hands must not cost every stored issue.
    """
    with suppress(BadInput):
        if visibility.read(store, github, issue.repository, fresh=True).id == issue.repository_id:
            with store.write() as session:
                erasure.erase(session, issue)
            log.info("%s#%s was deleted or transferred: erased.", issue.repository, issue.number)
            return True
    return False


def check_some(store: Store, github: GitHub, count: int) -> None:
    """Ask GitHub for the next few stored issues. They take turns, newest first."""
    with store.read() as session:
        had_its_turn = Investigation.id >= marks.get(session, _LAST_CHECKED, 0)
        query = select(Investigation).order_by(had_its_turn, Investigation.id.desc())
        rows = session.scalars(query.limit(count)).all()
    for row in rows:
        with store.write() as session:  # First, so that one that always fails holds up no other.
            marks.put(session, _LAST_CHECKED, row.id)
        with suppress(BadInput):
            try:
                github.issue(row.repository, row.number)
            except Absent:
                confirm(store, github, row)
