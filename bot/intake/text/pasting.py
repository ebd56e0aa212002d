"""Undo the damage that code suffers on its way into a report."""

import re
import textwrap

from bot.intake.text.characters import straighten
from bot.intake.text.code import Code
from bot.intake.text.transcripts import Shell, without_magics
from workers.reasons.intake import Repair


def as_python(text: str, shell: Shell) -> tuple[Code, tuple[str, ...]]:
    """The first reading of the text that parses, and the sentence for what that took."""
    plain = straighten(text)
    as_written = Code(plain)
    if as_written.parses:
        return as_written, ()
    first, _, rest = plain.partition("\n")
    readings = {
        text: "",  # its curly quotes are inside strings
        plain.expandtabs(4): "",
        without_magics(plain, shell): Repair.MAGICS(),
        f"{first.strip()}\n{textwrap.dedent(rest)}": Repair.INDENTATION(),
        _without_margin(plain, r" *\d+[:|]?(?: |\t|$)"): Repair.LINE_NUMBERS(),
        _without_margin(plain.rpartition(" @@\n")[2], r"\+"): Repair.FROM_DIFF(),
    }
    for source, change in readings.items():
        if source != plain and (code := Code(source)).is_program_text:
            return code, (change,) if change else ()
    return as_written, ()


def _without_margin(text: str, margin: str) -> str:
    found = [re.match(f"{margin}(.*)", line) for line in text.split("\n")]
    lines = [match[1] for match in found if match]
    whole = len(lines) == len(found) and any(line.lstrip().startswith("import ") for line in lines)
    return textwrap.dedent("\n".join(lines)) if whole else text
