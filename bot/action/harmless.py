"""The last check on Markdown that was rendered from a hostile result.

The renderer escapes every field that it shows. This parses what it made, so that a field which it
misses, or a link that it builds from a forged path, still cannot be posted.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.comment import MARKER

_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_TVM_LINK = re.compile(
    r"https://redirect\.github\.com/apache/tvm/(pull/\d+|commit/[0-9a-f]{7,40})"
    r"|https://github\.com/apache/tvm/blob/v[0-9][\w.%-]*/[\w./%-]+(#L\d+)?",
    re.ASCII,
)
_PLAIN_TAG = re.compile(r"<(/?)(details|summary|sub|b|code)>")
_MENTION_OR_LINK = re.compile(r"@|#\d|gh-\d|://|www\.", re.IGNORECASE)


def check_harmless(markdown: str, own_page: str | None) -> None:
    """Raise ValueError if it holds a mention, HTML such as a marker, or a link that is not ours."""
    markdown = markdown.removeprefix(f"{MARKER}\n")
    in_link, open_tags = False, list[str]()
    for token in _tokens(markdown):
        if token.type in ("link_open", "link_close"):
            in_link = token.type == "link_open"
            if in_link and not _is_ours(str(token.attrs["href"]), own_page):
                raise ValueError("it holds a link to another place")
        elif token.type == "image":
            raise ValueError("it holds an image")
        elif token.type in ("html_block", "html_inline"):
            words = _PLAIN_TAG.sub("", token.content)
            if re.search("[<&]", words) or _MENTION_OR_LINK.search(words):
                raise ValueError("it holds HTML")
            for closes, name in _PLAIN_TAG.findall(token.content):
                if not closes:
                    open_tags.append(name)
                elif not open_tags or open_tags.pop() != name:
                    raise ValueError("it holds a tag that closes nothing")
        elif token.type == "text" and not in_link and _MENTION_OR_LINK.search(token.content):
            raise ValueError("it holds a mention, a reference or an address")
    if open_tags:
        raise ValueError("it holds a tag that is never closed")


def _tokens(markdown: str) -> Iterator[Token]:
    for block in _MARKDOWN.parse(markdown):
        yield from block.children or [block]


def _is_ours(url: str, own_page: str | None) -> bool:
    climbs = ".." in re.split(r"[/\\#]", unquote(url))
    return url == own_page or (bool(_TVM_LINK.fullmatch(url)) and not climbs)
