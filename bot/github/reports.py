"""An issue and its thread, as intake wants them."""

from collections.abc import Iterable

from bot import commands
from bot.github.client import GitHub
from bot.github.values import Comment, Issue
from bot.intake import Report


def report_of(issue: Issue, comments: Iterable[Comment]) -> Report:
    """Only the reporter's own comments count, and of those none that is a command."""
    own = (c.body for c in comments if c.author and c.author == issue.author and not c.by_bot)
    later = tuple(body for body in own if commands.parse(body) is None)
    return Report(title=issue.title, body=issue.body, comments=later, link=issue.url)


def fetch_report(github: GitHub, issue: Issue) -> Report:
    return report_of(issue, github.comments(issue) if issue.comment_count else ())
