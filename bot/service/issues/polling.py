"""Find what webhooks did not bring. In polling mode that is everything."""

import logging
import time

from bot.github.client import GitHub
from bot.service.issues import removals, visibility
from bot.service.payloads import SyncRequest
from bot.settings import Settings
from bot.store import Store, investigations, jobs, marks
from workers.errors import BadInput

log = logging.getLogger(__name__)

OVERLAP_SECONDS = 120
"""GitHub's clock is not ours, and its lists can lag."""
KEPT_SECONDS = 3 * 24 * 3600
"""How long GitHub keeps deliveries."""
CHECKS_AN_HOUR, LEAST_CHECKS = 600, 10
"""Of whether a stored issue still exists. Each is one of GitHub's 5,000 requests an hour."""


def begin(store: Store, settings: Settings) -> None:
    """Note when service of each repository began. Its older issues are for `backlog`."""
    now = int(time.time())
    with store.write() as session:
        marks.put(session, marks.BEGAN, marks.get(session, marks.BEGAN, now))
        for name in (f"cursor:{repository.lower()}" for repository in settings.repositories):
            marks.put(
                session, name, marks.get(session, name, {"began": now, "at": now, "seen": []})
            )


def sync_changed_issues(store: Store, github: GitHub, repository: str) -> None:
    name, now = repository.lower(), time.time()
    visibility.read(store, github, repository, fresh=True)
    with store.read() as session:
        cursor = marks.get(session, f"cursor:{name}")
    since = max(cursor["began"], cursor["at"] - OVERLAP_SECONDS)
    changed = list(github.issues(repository, state="all", since=since, pull_requests=True))
    with store.write() as session:
        for issue in reversed(changed):
            if [issue.number, issue.updated_at] not in cursor["seen"]:
                row = investigations.find(session, issue)
                hint = SyncRequest(
                    start=issue.created_at >= cursor["began"] and not (row and row.public),
                )
                jobs.add_once(session, issue, jobs.LOOK, hint)
        # Times are whole seconds, so an issue changed just now could change again unnoticed.
        seen = [[issue.number, issue.updated_at] for issue in changed if issue.updated_at < now - 2]
        marks.put(session, f"cursor:{name}", cursor | {"at": now, "seen": seen})


def ask_for_redeliveries(store: Store, github: GitHub) -> None:
    """Only an App can. It adds edits of old issues, which a listing cannot tell from comments."""
    if not github.app:
        return
    now = time.time()
    with store.read() as session:
        last = marks.get(session, "redelivered-at") or marks.get(session, marks.BEGAN, now)
    since = max(last - OVERLAP_SECONDS, now - KEPT_SECONDS)
    for _guid, attempt in github.app.failed_deliveries(since):
        github.app.redeliver(attempt)
    with store.write() as session:
        marks.put(session, "redelivered-at", now)


def catch_up(store: Store, settings: Settings, github: GitHub) -> None:
    for repository in settings.repositories:
        try:
            sync_changed_issues(store, github, repository)
        except BadInput as error:  # One lost repository must not hold up the others.
            log.warning("Cannot catch up on %s: %s", repository, error)
    visibility.read_unserved(store, github, settings.repositories)
    if not settings.polling:
        ask_for_redeliveries(store, github)
    seconds = settings.poll_seconds if settings.polling else settings.catch_up_seconds
    removals.check_some(store, github, max(LEAST_CHECKS, int(seconds * CHECKS_AN_HOUR / 3600)))
