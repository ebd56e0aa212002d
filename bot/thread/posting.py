"""Writes to a thread.

Any write may have landed though it seemed to fail, so each of these first looks at the thread, and
writes only what is missing from it.
"""

import logging
from collections.abc import Iterable

from bot.github.client import GitHub
from bot.github.errors import Forbidden, Gone
from bot.github.labels import label_names
from bot.github.values import OWN_PREFIX, Comment, Issue

log = logging.getLogger(__name__)

REVIEW_MARKER = f"{OWN_PREFIX} review -->"


def own_comment(comments: Iterable[Comment], login: str, marker: str) -> Comment | None:
    """Anyone can paste a marker, so the author counts too."""
    own = (c for c in comments if c.author.lower() == login.lower())
    return next((c for c in own if c.body.startswith(marker)), None)


def has_reply(comments: Iterable[Comment], login: str, key: object) -> bool:
    return own_comment(comments, login, _reply_marker(key)) is not None


def reply_once(key: object, text: str, github: GitHub, issue: Issue) -> None:
    if not has_reply(github.comments(issue), github.login, key):
        github.create_comment(issue, f"{_reply_marker(key)}\n{text}")


def put_comment(body: str, posted: Comment | None, github: GitHub, issue: Issue) -> None:
    """Create the comment, or edit the one that is posted if its text differs."""
    if not posted:
        github.create_comment(issue, body)
    elif posted.body.split() != body.split():
        try:
            github.edit_comment(issue, posted.id, body)
        except Gone:  # It was deleted a moment ago.
            github.create_comment(issue, body)


def review_body(text: str, page_url: str | None) -> str:
    page = f" · [All of it]({page_url})" if page_url else ""
    return f"{REVIEW_MARKER}\n{text}\n\n<sub>`/repro review` runs it again{page}</sub>"


def put_label(status: str | None, prefix: str, github: GitHub, issue: Issue) -> None:
    """Give the issue the label of this status, and that of no other."""
    names = label_names(prefix)
    wanted = names.get(status or "")
    try:
        for label in issue.labels:
            if label in names.values() and label != wanted:
                github.remove_label(issue, label)
        if wanted and wanted not in issue.labels:
            github.add_label(issue, wanted)
    except Forbidden:  # Waiting for the right would hold up every later reply on this issue.
        log.warning(
            "The bot may not set this label. That takes the triage role, and a label that exists: "
            "`tvm-repro doctor --service` lists those to create."
        )


def _reply_marker(key: object) -> str:
    return f"{OWN_PREFIX} reply {key} -->"
