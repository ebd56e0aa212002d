"""Strangers' text as Markdown that stays text.

GitHub looks for mentions, references and links in the rendered text, after escapes are undone,
and everywhere but in code. So escaping stops markup, and only code stops a ping.
"""

import html
import re
from collections.abc import Sequence
from itertools import groupby

MARKER = "<!-- tvm-repro:v1 -->"
_INVISIBLE = "\u200b"
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_CODE_SPAN = re.compile(r"`([^`]+)`")
_LINKABLE = re.compile(r"@|#\d|gh-\d|://|www\.|[0-9a-f]{40}", re.IGNORECASE)
_WORD = re.compile(r"([^\s(]\S*[^\s.,:;)]|\S)")
_MARKUP = re.compile(r"[\\*_\[\]<>&~$#]")
_OPENING = re.compile(r"^(\d*)([-+=:/]|[.)](?= |$))")
"""What would make a line a list item, a rule or a slash command."""


def printable(text: str) -> str:
    """The text without terminal escapes, direction marks and characters that cannot be encoded."""
    return _UNPRINTABLE.sub("", _TERMINAL_ESCAPE.sub("", text))


def line(text: str, limit: int = 600) -> str:
    """One printable line of at most `limit` characters."""
    text = " ".join(printable(text).split())
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def spans(sentence: str, limit: int = 2000) -> list[tuple[str, bool]]:
    """The pieces of a sentence, each with whether backticks mark it as code."""
    shown = line(sentence, limit)
    cut_inside_code = shown.endswith("…") and shown.count("`") % 2 == 1
    pieces = _CODE_SPAN.split(shown + "`" * cut_inside_code)
    return [(piece, index % 2 == 1) for index, piece in enumerate(pieces) if piece]


def code(text: str, limit: int = 200) -> str:
    content = _unmarked(line(text, limit)).replace("`", "'")
    return f"`{content or ' '}`"


def prose(sentence: str, limit: int = 600) -> str:
    """A plain sentence. Backticks make code, and so does any word that GitHub would link."""
    pieces = [
        (word, is_code or bool(_LINKABLE.search(word)))
        for piece, is_code in spans(sentence, limit)
        for word in _WORD.split(piece)
        if word
    ]
    # Neighbouring code spans are joined, since their backticks would run together.
    markdown = "".join(
        code(joined, limit) if is_code else _MARKUP.sub(r"\\\g<0>", joined.replace("`", "'"))
        for is_code, group in groupby(pieces, key=lambda piece: piece[1])
        if (joined := "".join(word for word, _ in group))
    )
    return _OPENING.sub(r"\1\\\2", markdown)


def block(text: str, language: str = "text") -> str:
    # GitHub's parser counts a fence only up to 255, so a long run could close any fence.
    content = re.sub("`{100}", r"\g<0>" + _INVISIBLE, _unmarked(printable(text))).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", content))])
    return f"{fence}{language}\n{content}\n{fence}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are Markdown. Bars are escaped, since one ends a cell even in code."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |" for cells in lines
    )


def fold(summary: str, *parts: str) -> str:
    """A closed section, or nothing if it has no parts.

    GitHub reads the summary as HTML. Strangers' text may be in it only between backticks.
    """
    title = "".join(
        f"<code>{html.escape(piece)}</code>" if is_code else html.escape(piece, quote=False)
        for piece, is_code in spans(summary)
    )
    body = paragraphs(*parts)
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def _unmarked(text: str) -> str:
    return text.replace("<!-- tvm-repro", f"<!--{_INVISIBLE} tvm-repro")
