"""The threads that an event concerns, read from GitHub."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from bot.action import copies
from bot.action.event import Event
from bot.action.state import State, state_in
from bot.comment import MARKER
from bot.github.client import GitHub
from bot.github.errors import Gone
from bot.github.reports import fetch_report, report_of
from bot.github.values import Comment, Issue
from bot.intake import Report
from bot.settings import Settings
from bot.thread.posting import REVIEW_MARKER, own_comment
from workers.model.changes import PullRequest
from workers.settings import DAY

RECENT_SECONDS = 7 * DAY
"""An issue of another repository is taken up if it has changed within this time."""


@dataclass(frozen=True)
class Thread:
    origin: Issue
    """The issue or pull request that is worked on."""
    issue: Issue | None
    """Where the bot answers. For an issue of another repository, its copy, once there is one."""
    comments: list[Comment]
    posted: Comment | None
    """The bot's own comment."""
    subject: Report | PullRequest
    starts: bool
    """It is due for a run that nobody asked for, if its subject has changed."""

    @property
    def name(self) -> str:
        return name_of(self.origin)

    @property
    def state(self) -> State:
        return state_in(self.posted.body) if self.posted else State()

    @property
    def digest(self) -> str:
        """Changes whenever the subject does."""
        if isinstance(self.subject, PullRequest):
            return self.subject.head or ""
        text = json.dumps([self.subject.title, self.subject.body, self.subject.comments])
        return hashlib.sha256(text.encode()).hexdigest()[:20]


def name_of(origin: Issue) -> str:
    """The name of its result in the artifact."""
    return f"{origin.repository.replace('/', '-')}-{origin.number}"


def marker_on(issue: Issue) -> str:
    return REVIEW_MARKER if issue.is_pull_request else MARKER


class Threads:
    def __init__(self, event: Event, settings: Settings, github: GitHub) -> None:
        self._event, self._github = event, github
        own = event.repository.lower()
        self._watched = [name for name in settings.repositories if name.lower() != own]

    def of_event(self) -> Iterator[Thread]:
        """The one that the event names, or the pull requests whose head it names."""
        event, github = self._event, self._github
        numbers = [event.number] if event.number else []
        if event.head:
            numbers = github.pull_requests_at(event.repository, event.branch, event.head)
        for number in numbers:
            with suppress(Gone):
                issue = github.issue(event.repository, number, pull_request=True)
                if not issue.locked:
                    yield self._read(self._origin_of(issue), issue, event.starts)

    def scheduled(self, wanted: Callable[[Issue], bool] = lambda origin: True) -> Iterator[Thread]:
        """The open issues that may have a finding, and the recent ones of watched repositories."""
        state = "all" if self._watched else "open"
        copied = {}
        for issue in self._github.issues(self._event.repository, state=state):
            if original := copies.original_of(issue, self._github.login):
                copied[original] = issue
            elif issue.open and issue.comment_count and not issue.locked and wanted(issue):
                with suppress(Gone):
                    yield self._read(issue, issue, starts=False)
        for origin in (each for name in self._watched for each in self._github.issues(name)):
            copy = copied.get((origin.repository.lower(), origin.number))
            recent = origin.updated_at > time.time() - RECENT_SECONDS
            if wanted(origin) and (copy.open and not copy.locked if copy else recent):
                with suppress(Gone):
                    yield self._read(origin, copy, starts=recent)

    def _origin_of(self, issue: Issue) -> Issue:
        original = copies.original_of(issue, self._github.login)
        return self._github.issue(*original) if original else issue

    def _read(self, origin: Issue, issue: Issue | None, starts: bool) -> Thread:
        github = self._github
        comments = github.comments(issue) if issue else []
        subject: Report | PullRequest
        if origin.is_pull_request:
            subject = github.pull_request(origin.repository, origin.number)
        elif origin is issue:
            subject = report_of(origin, comments)
        else:
            subject = fetch_report(github, origin)
        posted = own_comment(comments, github.login, marker_on(origin))
        return Thread(origin, issue, comments, posted, subject, starts)
