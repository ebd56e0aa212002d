"""The last check on Markdown that was rendered from a hostile result.

The renderer escapes every field that it shows. This reads the page that its Markdown makes, so
that a field which it misses, or a link that it builds from a forged path, still cannot be posted.
"""

import re
from html.parser import HTMLParser
from urllib.parse import unquote

from markdown_it import MarkdownIt

from bot.comment import MARKER

_MARKDOWN = MarkdownIt("commonmark").enable("table")
_TVM_LINK = re.compile(
    r"https://redirect\.github\.com/apache/tvm/(pull/\d+|commit/[0-9a-f]{7,40})"
    r"|https://github\.com/apache/tvm/blob/v[0-9][\w.%-]*/[\w./%~-]+(#L\d+)?",
    re.ASCII,
)
_TAGS = {
    *("p", "a", "strong", "b", "em", "sub", "code", "pre", "blockquote", "ul", "ol", "li"),
    *("details", "summary", "table", "thead", "tbody", "tr", "th", "td", "h3", "h4"),
}
_ATTRIBUTES = {("a", "href"), ("code", "class"), ("ol", "start"), ("details", "open")}
_MENTION_OR_LINK = re.compile(r"@|#\d|gh-\d|://|www\.", re.IGNORECASE)


def check_harmless(markdown: str, own_page: str | None) -> None:
    """Raise ValueError if it holds a mention, a marker, stray HTML, or a link that is not ours."""
    checker = _PageChecker(own_page)
    checker.feed(_MARKDOWN.render(markdown.removeprefix(f"{MARKER}\n")))
    if checker.open_tags or checker.rawdata:
        raise ValueError("it holds a tag that is never closed")


class _PageChecker(HTMLParser):
    def __init__(self, own_page: str | None) -> None:
        super().__init__()
        self._own_page = own_page
        self.open_tags: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in _TAGS or any((tag, name) not in _ATTRIBUTES for name, _ in attrs):
            raise ValueError("it holds HTML that the bot does not write")
        if tag == "a" and not (attrs and all(self._is_ours(url or "") for _, url in attrs)):
            raise ValueError("it holds a link to another place")
        self.open_tags.append(tag)

    def handle_endtag(self, tag: str) -> None:
        if not self.open_tags or self.open_tags.pop() != tag:
            raise ValueError("it holds a tag that closes nothing")

    def handle_data(self, data: str) -> None:
        if not {"a", "code"} & {*self.open_tags} and _MENTION_OR_LINK.search(data):
            raise ValueError("it holds a mention, a reference or an address")

    def handle_comment(self, data: str) -> None:
        raise ValueError("it holds hidden text, such as a marker")

    handle_pi = unknown_decl = handle_comment

    def handle_decl(self, decl: str) -> None:
        self.handle_comment(decl)

    def _is_ours(self, url: str) -> bool:
        climbs = ".." in re.split(r"[/\\#]", unquote(url))
        return url == self._own_page or (bool(_TVM_LINK.fullmatch(url)) and not climbs)
