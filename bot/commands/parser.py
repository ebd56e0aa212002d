"""Find the command in a comment: the first line of plain, top-level text that starts with one."""

import difflib
import re
import shlex
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.commands.grammar import ALIASES, USAGE, Action, Command, MalformedCommand, change_named
from bot.comment.text import line as one_line
from workers.reasons import quoted

MOST_VALUES = 16
LONGEST_LINE = 1000
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_START = re.compile(rf"\s*(/repro|{'|'.join(ALIASES)})(?:\s+|$)", re.IGNORECASE | re.ASCII)
_COMMENT_URL = re.compile(r"(?:^|\s)<?https?://\S+#issuecomment-([0-9]{1,18})>?(?=\s|$)", re.I)
_VERSION = re.compile(r"[0-9][0-9a-z.+]{0,39}")
_TARGET = re.compile(r"[a-z][a-z0-9_ =.+-]{0,199}")
_CONTAINER = re.compile(r"<(/?)(?:details|blockquote|pre|code|div|table|sub|sup|kbd|a)[\s>]", re.I)


class _Mistake(Exception):
    pass


def parse(comment_body: str | None) -> Command | MalformedCommand | None:
    lines = re.split(r"\r\n?|\n", (comment_body or "").removeprefix("\ufeff"))
    if not any(map(_START.match, lines)):
        return None
    tokens = _MARKDOWN.parse("\n".join(_numbered(n, line) for n, line in enumerate(lines)))
    for number in _plain_lines(tokens):
        if start := _START.match(lines[number]):
            parsed = _command(start[1].lower(), lines[number][start.end() :].strip(), _diff(tokens))
            if isinstance(parsed, Command) and parsed.action == Action.RUN:
                return parsed.but(replacement=_replacement(lines, number, tokens))
            return parsed
    return None


def _numbered(number: int, line: str) -> str:
    """Markdown keeps no line numbers inside a paragraph, so each candidate carries its own."""
    start = _START.match(line)
    return f"{line[: start.start(1)]}/repro{number} {line[start.end() :]}" if start else line


def _plain_lines(tokens: list[Token]) -> Iterator[int]:
    """The candidates that stand outside quotes, lists, code, links and HTML."""
    open_tags = 0
    for index, token in enumerate(tokens):
        in_paragraph = token.level == 1 and tokens[index - 1].type == "paragraph_open"
        starts_line = True
        for part in token.children or [token]:
            if part.type.startswith("html"):
                for closing in _CONTAINER.findall(part.content):
                    open_tags = max(0, open_tags + (-1 if closing else 1))
            elif in_paragraph and starts_line and not open_tags and not part.level:
                match = re.match(r"/repro([0-9]{1,9})(?: |$)", part.content)
                first, end = token.map or (0, 0)
                if part.type == "text" and match and first <= int(match[1]) < end:
                    yield int(match[1])
            starts_line = part.type.endswith("break")


def _replacement(lines: list[str], command_line: int, tokens: list[Token]) -> str:
    dropped = {command_line}
    for token in tokens:
        if token.type == "blockquote_open" and token.map:
            dropped.update(range(*token.map))
    rest = "\n".join(line for number, line in enumerate(lines) if number not in dropped)
    has_code = any(
        token.type in ("fence", "code_block") and token.map and token.map[0] not in dropped
        for token in tokens
    )
    return rest.strip("\n") if has_code or re.search("https?://", rest) else ""


def _diff(tokens: list[Token]) -> str:
    """The first code block that holds one, unless it is quoted from someone else."""
    blocks = (token.content for token in tokens if token.type == "fence" and not token.level)
    return next((text for text in blocks if re.search(r"^\+\+\+ .*\n@@ ", text, re.MULTILINE)), "")


def _command(name: str, arguments: str, diff: str) -> Command | MalformedCommand:
    action = ALIASES.get(name, Action.RUN)
    first, rest = [*arguments.split(maxsplit=1), "", ""][:2]
    if name not in ALIASES and first.lower() in USAGE:
        action, arguments = Action(first.lower()), rest
    elif name not in ALIASES and first and "=" not in arguments and not _COMMENT_URL.match(first):
        guesses = difflib.get_close_matches(first.lower()[:40], list(USAGE), n=1)
        form = USAGE[Action(guesses[0]) if guesses else Action.RUN].form
        return MalformedCommand(
            cause=f"{_quoted(first)} is not a command; see `/repro help`.", form=form
        )
    if action == Action.TRY and diff and not arguments:
        return Command(action=action, change=diff)
    try:
        return Command.model_validate({"action": action, **_arguments(action, arguments)})
    except _Mistake as mistake:
        return MalformedCommand(cause=str(mistake), form=USAGE[action].form)


def _arguments(action: Action, text: str) -> dict[str, object]:
    if action == Action.WRONG:
        return {"reason": one_line(text, LONGEST_LINE)}
    if len(text) > LONGEST_LINE:
        raise _Mistake(f"The command is longer than {LONGEST_LINE} characters.")
    if action == Action.TRY:
        if not text:
            raise _Mistake("Nothing to try was named, and no code block holds a diff.")
        if not (change := change_named(re.sub(r"^#\s+", "#", text))):
            raise _Mistake(
                f"{_quoted(text)} is neither a pull request or commit of TVM's nor `main`."
            )
        return {"change": change}
    if action == Action.RUN and (url := _COMMENT_URL.search(text)):
        return {"comment": int(url[1]), **_options(action, text.replace(url[0], " ", 1))}
    return _options(action, text)


def _options(action: Action, text: str) -> dict[str, object]:
    try:
        words = shlex.split(re.sub(r" ?([=,]) ?", r"\1", " ".join(text.lower().split())))
    except ValueError as error:
        raise _Mistake("A quotation mark is not closed, or a backslash ends the line.") from error
    options: dict[str, object] = {}
    for word in words:
        name, _, value = word.partition("=")
        if name not in USAGE[action].options:
            raise _Mistake(f"{_quoted(name or word)} is not an option of this command.")
        if name in options:
            raise _Mistake(f"`{name}` is given twice.")
        values = _values(name, value)
        if name in ("good", "bad") and len(values) > 1:
            raise _Mistake(f"`{name}` takes one version.")
        options[name] = values[0] if name in ("good", "bad") else values
    if "good" in options and options["good"] == options.get("bad"):
        raise _Mistake("`good` and `bad` are the same version.")
    return options


def _values(name: str, text: str) -> tuple[str, ...]:
    values = [value for value in text.split(",") if value]
    if not values:
        raise _Mistake(f"`{name}` has no value.")
    if len(values) > MOST_VALUES:
        raise _Mistake(f"`{name}` takes at most {MOST_VALUES} values.")
    if name == "targets":
        pattern, what = _TARGET, "a target, such as `llvm` or `cuda`"
    else:
        pattern, what = _VERSION, "a release, such as `0.26.0`"
        values = [re.sub(r"^v(?=[0-9])", "", value) for value in values]
    for value in values:
        if not pattern.fullmatch(value):
            raise _Mistake(f"{_quoted(value)} is not {what}.")
    return tuple(dict.fromkeys(values))


def _quoted(word: str) -> str:
    return quoted(one_line(word, 60))
