"""A Report, and the forms in which one is saved to a file."""

import re
import textwrap
from dataclasses import dataclass

from bot.intake.text.characters import tidy

_MAIL_OPENING = re.compile(r"^\S+ opened a new (?:issue|pull request),? #\d+:.*\nURL: \S+$", re.M)
_MAIL_FOOTER = re.compile(r"^-{2,}\nThis is an automated message from", re.M)
_MAIL_SUBJECT = re.compile(
    r"^(Subject: )?(\[(I|PR)\] |\[GitHub\] \[[\w-]+\] \S+ opened a new [a-z ]+,? #\d+: )| \[tvm\]$"
)
_TITLE = re.compile(
    r"(?:---\n(?:\w+:.*\n)*?)?title:[ \t]+(.*)\n(?:[\w-]+:.*\n)*-{2,3}$"  # front matter, and `gh`
    r"| {0,3}(?:#|Title:) +(.*)|(.+)\n={3,}$|(?:#+ +|\*\*)?(\[[\w -]+\](?!\().*?)(?:\*\*)?$",
    re.MULTILINE,
)
_WRAPPED = re.compile(r"(`{3,})(?:markdown|md)\n(.*)\n\1", re.DOTALL)


@dataclass(frozen=True)
class Report:
    title: str
    body: str
    comments: tuple[str, ...] = ()
    """The reporter's own later comments, oldest first."""
    replacement: str = ""
    """A `/repro` comment, whose code or link replaces the script or the model."""
    link: str = ""
    """The address of the issue."""


def parse_report(text: str) -> Report:
    """Read a saved report: Markdown under a `# title`, or a message from TVM's mailing list."""
    text = tidy(text)
    if opening := _MAIL_OPENING.search(text):
        subject = text[: opening.start()].partition("\n")[0]
        body = _MAIL_FOOTER.split(text[opening.end() :])[0]
        return Report(_MAIL_SUBJECT.sub("", subject), textwrap.dedent(body).strip("\n"))
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[2]
    elif all(re.match(r">( |$)", line) for line in text.split("\n")):
        text = re.sub(r"(?m)^> ?", "", text)
    text = textwrap.dedent(text)
    if title := _TITLE.match(text):
        words = re.sub(r"""^(["'])(.*)\1$""", r"\2", title[1] or "") or title[title.lastindex or 0]
        return Report(words, text[title.end() :].strip("\n"))
    return Report("", text)
