"""For a script that only prints: is its output what the reporter pasted?

A line is compared by its values. Other words around the same values are a change of format.
"""

import math
import re
from typing import NamedTuple

from workers.judge.failures import Failure, one_line
from workers.model.case import BETWEEN_OUTPUTS, Kind
from workers.model.judgement import Expectation, Judgement, Rule, Signature, Wrong
from workers.model.observation import Observation
from workers.reasons import quoted
from workers.reasons.judge import Seen
from workers.tvm_api.printing import in_one_spelling

OUTPUT = Signature(kind=Kind.WRONG_RESULT, type=Wrong.OUTPUT)
_VALUE = re.compile(
    r"(?<![A-Za-z_\d])(?:-?0x[\da-f]+\.?[\da-f]*p[-+]?\d+|-?\d+\.?\d*(?:e[-+]?\d+)?"
    r"|(?:-?inf|nan|True|False|bool|(?:u?int|b?float)\d+)\b)"
)
# These differ from one machine and release to the next, whatever the bug does.
_INCIDENTAL = re.compile(
    r"\d\.\d+\.(?:\d|dev)|\d ?[mnuµ]?s(ec\w*)?\b|0x[\da-f]{6,}\b(?!p)"
    r"|^\W*$|^\$ |^# (from tvm|Metadata)"
)
_CODE = re.compile(r"\b[IRT]\.\w|\w\.\w+\(|%\w+ =|def @|;$")
_CODE_SKELETON = re.compile(r"[\w.]+(?=\()|<<|>>|[<>=!]=|[-+*/%<>&|^?]|\b(?:if|else|for)\b")
_PRINTERS_CHOICE = re.compile(r"\bout_dtype=[^,)]*|/\*.*?\*/")
_STRING = re.compile(r'(?<!metadata\[)"([A-Za-z][\w.]{0,60})"')
# How a number or a dtype prints depends on the versions of NumPy and of TVM.
_WRAPPED = re.compile(
    r"\b(?:np|T)\.(?:u?int|float)\d+\((-?[\w.+-]+)\)"
    r"|\b(?:dtype|DataType|PrimType)\(['\"]?(\w+)['\"]?\)"
    r"|(?:\b(?:np|torch|T)\.|['\"])(bool|b?float\d+|u?int\d+)\b['\"]?(?!\()"
)
_KEPT_LINES = 500


class Line(NamedTuple):
    words: str
    values: list[float | str]
    is_code: bool


def _value(text: str) -> float | str:
    if "0x" in text:
        return float.fromhex(text)
    return float(text) if text.lstrip("-")[0].isdigit() else text


def _line(text: str) -> Line:
    text = _WRAPPED.sub(lambda found: max(found.groups("")), text.strip("`"))
    strings = []
    if is_code := bool(_CODE.search(text)):
        text = _PRINTERS_CHOICE.sub("", in_one_spelling(text))
        strings, text = _STRING.findall(text), _STRING.sub("", text)
    rest = _VALUE.sub("", text)
    words = "".join(_CODE_SKELETON.findall(rest) if is_code else rest.replace(",", "").split())
    return Line(words, [*map(_value, _VALUE.findall(text)), *strings], is_code)


def _lines(text: str) -> list[Line]:
    kept = (line[:2000].strip() for line in text.splitlines()[-_KEPT_LINES:])
    return [_line(line) for line in kept if not _INCIDENTAL.search(line)]


def _close(a: float | str, b: float | str) -> bool:
    inexact = isinstance(a, float) and isinstance(b, float) and not a.is_integer()
    return a == b or (inexact and math.isclose(float(a), float(b), rel_tol=1e-4))


def _same(first: Line, second: Line) -> bool:
    alike = first.words == second.words and len(first.values) == len(second.values)
    return alike and all(map(_close, first.values, second.values))


def _pasted(printed: list[Line], expectation: Expectation) -> str:
    """The last block that looks like this script's output. An input comes before its result."""
    shapes = {line.words for line in printed}
    blocks = expectation.symptom.output.split(BETWEEN_OUTPUTS)[::-1]
    return next((b for b in blocks if any(line.words in shapes for line in _lines(b))), "")


def as_reported(observation: Observation, expectation: Expectation) -> bool:
    printed = _lines(observation.stdout)
    pasted = _lines(_pasted(printed, expectation))
    if not (pasted and printed and observation.used_tvm):
        return False
    # Lines of progress are printed whether or not the script then gets any further.
    whole = any(line.is_code or _same(line, printed[-1]) for line in pasted)
    return whole and all(any(_same(line, seen) for seen in printed) for line in pasted)


def print_alike(one: Observation, other: Observation) -> bool:
    """True if two runs printed the same values."""
    first, second = _lines(one.stdout), _lines(other.stdout)
    return len(first) == len(second) and all(map(_same, first, second))


def output_finding(observation: Observation, expectation: Expectation) -> Failure:
    pasted = _pasted(_lines(observation.stdout), expectation)
    return Failure(OUTPUT, Seen.SAME_OUTPUT(output=quoted(one_line(pasted))))


def judge_output(observation: Observation, expectation: Expectation) -> Judgement | None:
    """It passes only where a pasted line comes again with other values in it."""
    if as_reported(observation, expectation):
        summary = output_finding(observation, expectation).summary
        return Judgement.reproduced(Rule.FAILS, summary, OUTPUT)
    printed = _lines(observation.stdout)
    pasted = _lines(_pasted(printed, expectation))
    gone = [line for line in pasted if not any(_same(line, seen) for seen in printed)]

    def has_other_values(line: Line, seen: Line) -> bool:
        # A printer that shows one attribute more or less changes the count.
        comparable = not line.is_code or len(line.values) == len(seen.values)
        return line.words == seen.words and comparable

    if OUTPUT in expectation.signatures and any(
        has_other_values(line, seen) for line in gone for seen in printed
    ):
        summary = Seen.OTHER_VALUES(output=quoted(one_line(observation.stdout)))
        return Judgement.passed(Rule.OTHER_OUTPUT, summary)
    return None
