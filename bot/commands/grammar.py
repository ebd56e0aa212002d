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
    TRY = "try"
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
    """`#123` or `main`."""
    reason: str = ""
    replacement: str = ""
    """The rest of the comment, where it holds code or a link to run in place of the report's."""
    comment: int | None = None
    """The id of a comment whose script is to run in place of the report's."""
    posted: tuple[Posted, ...] = ()
    """From the thread, newest first: that comment, or else the ones to fall back on."""


class Malformed(Value):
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
    Action.TRY: Usage("/repro try #N|main", "Check whether a pull request, or main, fixes it."),
    Action.CANCEL: Usage("/repro cancel", "Stop the work on this issue."),
    Action.MUTE: Usage("/repro mute", "Keep the bot quiet on this issue."),
    Action.UNMUTE: Usage("/repro unmute", "Let it speak again."),
    Action.WRONG: Usage("/repro wrong [reason]", "Retract the finding, and tell the operator."),
    Action.HELP: Usage("/repro help", "Show this list."),
}
ALIASES = {"/bisect": Action.BISECT, "/minimize": Action.MINIMIZE}

HELP = (
    table(["Command", "What it does"], [[code(u.form), u.purpose] for u in USAGE.values()])
    + "\n\nPut the command at the start of a line. Anyone with the triage role or higher may use"
    " all of them; the issue's author may use `/repro`."
)

_PULL_REQUEST = re.compile(
    r"(?:#|apache/tvm#|https://github\.com/apache/tvm/pull/)?([1-9][0-9]{0,8})(?:/\w*)?"
)


def change_named(word: str) -> str | None:
    """`#123` or `main`, from any usual way to name one of TVM's."""
    if match := _PULL_REQUEST.fullmatch(word.lower()):
        return f"#{match[1]}"
    return "main" if word.lower() == "main" else None
