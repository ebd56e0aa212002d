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
_TEMPLATE_HEADING = re.compile(r"### (\w+ behavior|Environment|Steps to reproduce|Triage)")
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
    """Put each fence on a line of its own, close one left open, and drop HTML comments."""
    fence, in_comment = "", False
    for line in _without_unclosed_comments(text).split("\n"):
        if fence and _TEMPLATE_HEADING.fullmatch(line.strip()):
            yield fence
            fence, line = "", line.strip()
        if not fence:
            line, in_comment = _uncommented(line, in_comment)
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


def _without_unclosed_comments(text: str) -> str:
    """A `<!--` hides nothing unless its own `-->` follows. That of a diagnostic is not one."""
    parts = text.split("<!--")
    closed = ["<!--" * bool(re.search(r"-->(?! ?\S{1,300}:\d)", part)) + part for part in parts[1:]]
    return "".join([parts[0], *closed])


def _uncommented(line: str, in_comment: bool) -> tuple[str, bool]:
    kept = []
    for part in re.split(r"(<!--|-->)", line):
        if part == ("-->" if in_comment else "<!--"):
            in_comment = not in_comment
        elif not in_comment:
            kept.append(part)
    return "".join(kept), in_comment


def _unfenced(lines: list[str]) -> Block:
    lines = [_unwrap(_TAG.sub("", line)) for line in lines]
    # Three quotes are a common slip for three backticks.
    marks = [n for n, line in enumerate(lines[:-1]) if re.fullmatch("'''(python)?", line)]
    if len(marks) == 2 and lines[marks[0] + 1].startswith(("import ", "from ")):
        lines[marks[0]] = lines[marks[1]] = ""
    return Block("\n".join(lines))


def _unwrap(line: str) -> str:
    """Drop a quote's mark, and the single backticks around a script."""
    line = re.sub(r"^ {0,3}>( |$)", "", line)
    if re.match(r"`(import|from) [^`]*;[^`]*`$", line):
        return line.strip("`")
    if line.count("`") == 1 or (line.count("``") == 1 and line.count("`") == 2):
        return re.sub(r"^[^`]{0,80}?`+(?=import |from )|^`+(python$)?|`+$", "", line)
    return line
