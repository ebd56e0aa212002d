"""For a script that only prints: is its output what the reporter pasted?"""

import math
import re

from workers.judge.failures import one_line
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Outcome, Signature
from workers.model.observation import Observation

OUTPUT = Signature(kind=Kind.WRONG_RESULT, type="output")
_NUMBER = re.compile(r"(?<![A-Za-z_\d])-?\d+\.?\d*(?:e[-+]?\d+)?")
# These differ from one machine and release to the next, whatever the bug does.
_INCIDENTAL = re.compile(r"\d\.\d+\.(?:\d|dev)|\d ?[mnu]?s\b|0x[\da-f]{6}|^\W*$|^\$ |^# from tvm")
_RENAMED = re.compile(r"(?<=tir)x|s(?=block)|,? ?s_tir=True|\(\)|(?<=out_)(?:sinfo|ty)|\s+")
_IR = re.compile(r"@[IRT]\.|def @")
_KEPT_LINES = 500

Line = tuple[str, list[float]]


def _lines(text: str) -> list[Line]:
    """Each line's words, and its numbers apart."""
    kept = [line[:2000] for line in text.splitlines()[-_KEPT_LINES:]]
    return [
        (_RENAMED.sub("", _RENAMED.sub("", _NUMBER.sub("#", line))), _numbers(line))
        for line in kept
        if not _INCIDENTAL.search(line)
    ]


def _numbers(line: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(line)]


def _same(first: Line, second: Line) -> bool:
    return first[0] == second[0] and all(
        a == b or (not a.is_integer() and math.isclose(a, b, rel_tol=1e-4))
        for a, b in zip(first[1], second[1], strict=False)
    )


def as_reported(observation: Observation, expectation: Expectation) -> bool:
    pasted, printed = _lines(expectation.symptom.output), _lines(observation.stdout)
    return bool(pasted) and all(any(_same(line, seen) for seen in printed) for line in pasted)


def judge_output(observation: Observation, expectation: Expectation) -> Judgement | None:
    pasted = expectation.symptom.output
    if expectation.kind != Kind.WRONG_RESULT or not observation.used_tvm:
        return None
    if as_reported(observation, expectation):
        summary = one_line(f"prints what was reported: {pasted}")
        return Judgement(outcome=Outcome.REPRODUCED, summary=summary, signature=OUTPUT)
    if OUTPUT not in expectation.signatures or not observation.stdout.strip():
        return None
    # A module in other words may only come from a newer printer; other numbers in it do not.
    words = [{line[0] for line in _lines(text)} for text in (pasted, observation.stdout)]
    if _IR.search(pasted) and not words[0] <= words[1]:
        return None
    summary = one_line(f"no longer prints what was reported: {observation.stdout}")
    return Judgement(outcome=Outcome.PASSED, summary=summary)
