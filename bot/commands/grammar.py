"""The commands, their forms, and what each takes."""

import re
from enum import StrEnum
from typing import NamedTuple

from bot.comment.text import code, prose, table
from workers.model.value import Value


class Action(StrEnum):
    RUN = "run"
    BISECT = "bisect"
    MINIMIZE = "minimize"
    CHECK = "check"
    TRY = "try"
    REVIEW = "review"
    CANCEL = "cancel"
    MUTE = "mute"
    UNMUTE = "unmute"
    WRONG = "wrong"
    HELP = "help"


class Posted(Value):
    """A comment of the thread that may hold a reproduction."""

    author: str
    body: str


class Command(Value):
    action: Action
    versions: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    good: str | None = None
    bad: str | None = None
    change: str | None = None
    """`#123`, `main`, a commit, or the text of a diff."""
    reason: str = ""
    replacement: str = ""
    """The rest of the comment, where it holds code or a link to run in place of the report's."""
    comment: int | None = None
    """The id of a comment whose script is to run in place of the report's."""
    posted: tuple[Posted, ...] = ()
    """From the thread, newest first: that comment, or else the ones to fall back on."""


class MalformedCommand(Value):
    cause: str
    form: str

    @property
    def reply(self) -> str:
        return f"{prose(self.cause)} Write {code(self.form)}."


class Usage(NamedTuple):
    form: str
    purpose: str
    options: tuple[str, ...] = ()


USAGE = {
    Action.RUN: Usage(
        "/repro [versions=A,B] [targets=A,B] [COMMENT_URL]",
        "Run it again. A code block or link in the same comment, or in the comment at that URL, "
        "replaces the script or model.",
        ("versions", "targets"),
    ),
    Action.BISECT: Usage(
        "/repro bisect [good=VERSION] [bad=VERSION]",
        "Find the commit and the guilty pass. Also `/bisect`.",
        ("good", "bad"),
    ),
    Action.MINIMIZE: Usage("/repro minimize", "Shrink the case. Also `/minimize`."),
    Action.CHECK: Usage("/repro check", "Run each node of the model, and list all its problems."),
    Action.TRY: Usage(
        "/repro try #N|main|COMMIT",
        "Check whether a pull request, main, a commit, or a diff in a code block fixes it.",
    ),
    Action.REVIEW: Usage("/repro review", "On a pull request: check what it fixes and breaks."),
    Action.CANCEL: Usage("/repro cancel", "Stop the work on this issue or pull request."),
    Action.MUTE: Usage("/repro mute", "Keep the bot quiet on this issue."),
    Action.UNMUTE: Usage("/repro unmute", "Let it speak again."),
    Action.WRONG: Usage("/repro wrong [reason]", "Retract the finding, and tell the operator."),
    Action.HELP: Usage("/repro help", "Show this list."),
}
ALIASES = {"/bisect": Action.BISECT, "/minimize": Action.MINIMIZE}

HELP = (
    table(["Command", "What it does"], [[code(u.form), u.purpose] for u in USAGE.values()])
    + "\n\nPut the command at the start of a line. Anyone with the triage role or higher may use"
    " all of them; the issue's author may use `/repro`, and a pull request's author"
    " `/repro review` and `/repro cancel`."
)

_PULL_REQUEST = re.compile(
    r"(?:#|apache/tvm#|https://github\.com/apache/tvm/pull/)?([1-9][0-9]{0,8})(?:/\w*)?"
)
_COMMIT = re.compile(r"(?:apache/tvm@|https://github\.com/apache/tvm/commit/)?([0-9a-f]{7,40})")


def change_named(word: str) -> str | None:
    """`#123`, `main` or a commit, from any usual way to name one of TVM's."""
    # Seven digits are a commit: TVM's pull requests have five.
    if match := _COMMIT.fullmatch(word.lower()):
        return match[1]
    if match := _PULL_REQUEST.fullmatch(word.lower()):
        return f"#{match[1]}"
    return "main" if word.lower() == "main" else None
