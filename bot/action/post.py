"""`action post`: bring each thread into line with its plan, and with the result of its task."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from bot.action import copies
from bot.action.event import Event, connect, read_event
from bot.action.plan import ThreadPlan, plan_for_event, plan_for_schedule
from bot.action.results import read_result, result_file
from bot.action.threads import Threads, marker_on, name_of
from bot.action.update import Update, update_for
from bot.github.client import GitHub
from bot.github.errors import GitHubDown, Gone, RateLimited
from bot.github.values import Issue
from bot.settings import Settings
from bot.thread import posting
from workers.errors import BadInput, Fault
from workers.versions.catalog import Catalog

LONGEST_PAUSE = 300
T = TypeVar("T")


def post(folder: Path, progress: Callable[[str], None]) -> None:
    """Raises BadInput at the end if a result was refused. Its task is treated as failed."""
    event = read_event()
    settings, github = connect()
    matrix: tuple[str, ...] = ()
    with suppress(Fault):  # Without it, the next scheduled run tests the issue again.
        matrix = tuple(release.version for release in Catalog(settings).default_matrix())
    refused = []
    for plan in _retried(settings, lambda: list(_plans(event, folder, matrix, settings, github))):
        name = plan.thread.name
        try:
            update = update_for(plan, read_result(folder, name), event, matrix)
        except Exception as error:  # Forged Findings can break the renderer in any way.
            # Only the class is given, since the text may quote the result.
            refused.append(f"{name} ({type(error).__name__})")
            update = update_for(plan, None, event, matrix)
        if settings.shadow:
            progress(f"{name}: nothing is posted in shadow mode")
            continue
        with suppress(Gone):  # The issue has been locked or deleted meanwhile.
            _write(update, plan, event, settings, github)
        progress(f"{name}: {'the comment is current' if update.body else 'no comment to write'}")
    if refused:
        raise BadInput(f"These results are not valid, and were not used: {', '.join(refused)}.")


def _plans(
    event: Event, folder: Path, matrix: tuple[str, ...], settings: Settings, github: GitHub
) -> Iterator[ThreadPlan]:
    """The folder never adds a thread: on a schedule it only spares reading the others."""
    threads = Threads(event, settings, github)
    if event.scheduled:
        for thread in threads.scheduled(lambda each: result_file(folder, name_of(each)).exists()):
            yield plan_for_schedule(thread, matrix)
    else:
        for thread in threads.of_event():
            yield plan_for_event(thread, event, settings, github)


def _write(
    update: Update, plan: ThreadPlan, event: Event, settings: Settings, github: GitHub
) -> None:
    issue = plan.thread.issue
    if not issue:
        if not update.body:
            return
        issue = _retried(
            settings, partial(copies.open_copy, plan.thread.origin, event.repository, github)
        )
    writes: list[Callable[[], None]] = []
    if update.body:
        writes.append(partial(_put, update.body, issue, github))
    for comment_id, content in update.reactions.items():
        writes.append(partial(github.react, issue.repository, comment_id, content))
    for key, text in update.replies.items():
        writes.append(partial(posting.reply_once, key, text, github, issue))
    if update.body and settings.labels and not issue.is_pull_request:
        status = None if update.state.retracted else update.state.status
        writes.append(partial(posting.put_label, status, settings.label_prefix, github, issue))
    for write in writes:
        with suppress(Gone):  # A command may have been deleted.
            _retried(settings, write)


def _put(body: str, issue: Issue, github: GitHub) -> None:
    posted = posting.own_comment(github.comments(issue), github.login, marker_on(issue))
    posting.put_comment(body, posted, github, issue)


def _retried(settings: Settings, step: Callable[[], T]) -> T:
    """There is no queue to try again later, so a short outage or rate limit is waited for."""
    for attempt in range(settings.job_attempts - 1):
        try:
            return step()
        except GitHubDown as error:
            pause = settings.retry_seconds * 2**attempt
            if isinstance(error, RateLimited):
                pause = error.pause()
            if pause > LONGEST_PAUSE:
                raise
            time.sleep(pause)
    return step()
