"""Find code among other lines: in prose with no fence, or in a fence beside its output."""

import re
import textwrap
from collections.abc import Iterator

from bot.intake.text.code import Code

_STATEMENT = re.compile(
    r"import [\w.]+( as \w+)? *($|[,;#])|from [\w.]+ import |@[\w.]+(\(|$)"
    r"|(async )?def \w+ ?\(|class \w+ *[(:]"
    r"|(for|while|with|if|elif|except) .*(: *(#.*)?|[(,\\])$|(try|else|except|finally):"
    r"|(for|if) .*: \S.*\)$|(assert|del|raise) "
    r"|[(\[]?[A-Za-z_*][\w.,*\[\]\"':()]*(, ?[\w.*()]+)* *(: [^=]{1,200})?[-+*/|]?= *[^= ]"
    r"|[A-Za-z_][\w.]*(\[[^\]]{0,80}\][\w.]*)?\(|print \("
)
_NEUTRAL = re.compile(r"$|#(?!#+ )|[!%][a-z%]|\.\.\.( *#.*)?$|\"\"\"|'''")
_TOKEN = re.compile(r'"""|\'\'\'|\\.|["\'#()\[\]{}]')
_FRAME = re.compile(r' *(File "|File \S+:\d+|\S+\.py:\d+:|Cell In)')


def split(text: str) -> Iterator[tuple[bool, str]]:
    """Stretches of the text in order, each with whether it is written like Python."""
    lines = text.split("\n")
    done = position = 0
    while position < len(lines):
        after_frame = position and _FRAME.match(lines[position - 1])
        if after_frame or not _STATEMENT.match(lines[position].lstrip()[:400]):
            position += 1
            continue
        end = _end_of_code(lines, position)
        yield False, "\n".join(lines[done:position])
        yield True, textwrap.dedent("\n".join(lines[position:end]))
        done = position = end
    yield False, "\n".join(lines[done:])


def _end_of_code(lines: list[str], start: int) -> int:
    margin = _indent(lines[start])
    end = position = _end_of_statement(lines, start)
    while position < len(lines):
        line = lines[position]
        bare = line.lstrip()[:400]
        if bare and _indent(line) < margin:
            break
        if _NEUTRAL.match(bare):
            position = _end_of_statement(lines, position)
        elif _indent(line) > margin and not _FRAME.match(line):
            end = position = _end_of_statement(lines, position)
        elif _STATEMENT.match(bare) or _parses_as_a_statement(bare):
            following = _end_of_statement(lines, position)
            if _is_sentence(lines[position:following]):
                break
            end = position = following
        else:
            break
    return end


def _parses_as_a_statement(line: str) -> bool:
    """Inside code, whatever Python takes for a statement goes on with it."""
    return Code(line).is_program_text


def _is_sentence(lines: list[str]) -> bool:
    """Such as `from_onnx(model) fails here.`, which only starts like a statement."""
    line = lines[0].strip()
    if len(lines) > 1 or line.startswith("@") or re.search(r":( *#.*)?$|\.\.\.|<\w", line):
        return bool(re.match(r"(for|while|with|if) [\w ,]*:$", line)) and not (
            Code(f"{line} pass").parses
        )
    return not line.startswith(("el", "except", "finally", "try")) and not Code(line).parses


def _end_of_statement(lines: list[str], start: int) -> int:
    """The line after the one on which brackets and strings are closed again."""
    depth, quote = 0, ""
    for position in range(start, len(lines)):
        if position > start and not quote and lines[position].startswith(("### ", "Traceback")):
            return position
        for token in _TOKEN.findall(lines[position]):
            if quote:
                quote = "" if token.startswith(quote) else quote
            elif token == "#":
                break
            elif token[0] in "\"'":
                quote = token
            else:
                depth += (token in "([{") - (token in ")]}")
        quote = quote if len(quote) == 3 else ""
        if depth <= 0 and not quote and not lines[position].endswith("\\"):
            return position + 1
    return len(lines)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
