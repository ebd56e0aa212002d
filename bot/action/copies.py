"""An issue of another repository is answered on a copy in this one's tracker."""

import re

from bot.comment.links import issue_url
from bot.comment.text import code, line
from bot.github.client import GitHub
from bot.github.values import OWN_PREFIX, Issue

_MARKER = re.compile(rf"{OWN_PREFIX} copy of ([\w.-]+/[\w.-]+) (\d+) -->")
_NOTIFYING = re.compile(r"[@#]|(?<=gh)-(?=\d)|://", re.IGNORECASE)


def original_of(issue: Issue, login: str) -> tuple[str, int] | None:
    """The repository, in lower case, and the number of the issue of which this is a copy."""
    found = _MARKER.match(issue.body) if issue.author.lower() == login.lower() else None
    return (found[1].lower(), int(found[2])) if found else None


def open_copy(origin: Issue, repository: str, github: GitHub) -> Issue:
    """Neither its title nor its link notifies anyone, or shows on the original."""
    for issue in github.issues(repository):  # An attempt that seemed to fail may have landed.
        if original_of(issue, github.login) == (origin.repository.lower(), origin.number):
            return issue
    title = line(_NOTIFYING.sub(" ", origin.title), 150)
    link = f"[issue {origin.number} of {code(origin.repository)}]"
    body = (
        f"{OWN_PREFIX} copy of {origin.repository} {origin.number} -->\n"
        f"The bot answers {link}({issue_url(origin.repository, origin.number)}) here, where its "
        "reporter is not notified. Close this issue to stop following that one."
    )
    return github.create_issue(repository, f"[{origin.repository} {origin.number}] {title}", body)
