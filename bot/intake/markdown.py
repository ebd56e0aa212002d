"""Cut Markdown into its fenced blocks and the text between them."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

# Lists, HTML and indented code are off: a fence inside them counts however it is indented, and
# indentation outside a fence is kept for the search for unfenced code.
_PARSER = MarkdownIt("zero").enable(["fence", "blockquote"]).disable(["inline", "text_join"])
_LANGUAGE = re.compile(r"[\w+#.-]*( +(title=|\{).*)?|\{.*\}|\w+:\S+|[\w+]+ [\w./-]+\.py")
_PRE = re.compile(r"<pre\b[^<>]{0,200}>(?:\s?<code\b[^<>]{0,200}>)?|(?:</code>\s?)?</pre>")
_TAG = re.compile(r"</?(details|summary|code|p|br|b|div)\b[^<>\n]{0,200}>")


@dataclass(frozen=True)
class Block:
    text: str
    language: str | None = None
    """None outside a fence."""


def blocks(text: str) -> Iterator[Block]:
    lines = list(_mend_fences(_fence_pre(text)))
    position = 0
    for token in _PARSER.parse("\n".join(lines) + "\n"):
        if token.type == "fence" and token.map:
            yield _unfenced(lines[position : token.map[0]])
            yield Block(token.content, token.info.strip().lower().partition(" ")[0])
            position = token.map[1]
    yield _unfenced(lines[position:])


def _fence_pre(text: str) -> str:
    parts = _PRE.split(text)
    parts[1::2] = [f"\n```\n{html.unescape(part)}\n```\n" for part in parts[1::2]]
    return "".join(parts)


def _mend_fences(text: str) -> Iterator[str]:
    """Give a line of its own to a fence that shares one with code or prose."""
    fence = ""
    for line in text.split("\n"):
        found = re.search(r"`{3,}|^ *~{3,}(?=[a-z]*$)", line)
        marks = found[0].strip() if found else ""
        if not found or not marks.startswith(fence):
            yield line
            continue
        before, after = line[: found.start()], line[found.end() :]
        margin = before if not before.strip("> \t") else ""
        if not fence and "```" in after:
            inline = after.partition("```")
            whole_line = before == margin and not inline[2].strip("` ")
            yield from ("```", inline[0], "```") if whole_line else (re.sub("`+", "`", line),)
            continue
        if before != margin:
            yield before
        if fence:
            yield margin + marks
            yield after
        elif _LANGUAGE.fullmatch(after.strip()):
            yield margin + marks + after
        else:
            yield margin + marks
            yield margin + re.sub(r"^ *(python3?|py) ", "", after).lstrip()
        fence = "" if fence else marks


def _unfenced(lines: list[str]) -> Block:
    first, *commented = "\n".join(lines).split("<!--")
    text = _TAG.sub("", first + "".join(part.partition("-->")[2] for part in commented))
    return Block("\n".join(map(_unwrap, text.split("\n"))))


def _unwrap(line: str) -> str:
    """Drop a quote's mark, and the single backticks around a script."""
    line = re.sub(r"^ {0,3}>( |$)", "", line)
    if re.match(r"`(import|from) [^`]*;[^`]*`$", line):
        return line.strip("`")
    if line.count("`") == 1 or (line.count("``") == 1 and line.count("`") == 2):
        return re.sub(r"^[^`]{0,80}?`+(?=import |from )|^`+(python$)?|`+$", "", line)
    return line
