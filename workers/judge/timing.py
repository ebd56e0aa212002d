"""How long a run took, and whether that is a slow build's time or a fast one's."""

import math
import re

from workers.model.case import Kind
from workers.model.judgement import Judgement, Obstacle, Outcome, Rule, Signature
from workers.model.observation import Observation

_DURATION = re.compile(r"(?<![\w.])(\d+)(?:\.(\d+))? ?(ns|[uµ]s|ms|s|secs?|seconds)\b")
_UNITS = {"n": 1e-9, "u": 1e-6, "µ": 1e-6, "m": 1e-3, "s": 1.0}


def durations(text: str) -> list[float]:
    """In seconds. One printed as zero is as long as it could have been."""
    return [
        max(float(f"{whole}.{part}"), 0.5 * 10 ** -len(part)) * _UNITS[unit[0]]
        for whole, part, unit in _DURATION.findall(text[:20_000])
        if len(whole + part) < 30
    ]


def seconds_of(observation: Observation, pasted: list[float]) -> float:
    """By the script's own timings, or else the compiled code's, or else the whole script's."""
    printed = durations(observation.stdout)
    if pasted and len(printed) == len(pasted):  # the one that the report is about
        return printed[pasted.index(max(pasted))]
    return max(sum(printed) or sum(observation.timings) or observation.seconds, 1e-9)


def has_ended(judgement: Judgement) -> bool:
    return judgement.outcome == Outcome.PASSED or judgement.obstacle == Obstacle.NO_CHECK


def ruling(summary: str, slow: bool, fast: bool) -> Judgement:
    if slow:
        return Judgement.reproduced(Rule.TIMED, summary, Signature(kind=Kind.SLOW))
    if fast:
        return Judgement.passed(Rule.TIMED, summary)
    return Judgement.inconclusive(Rule.TIMED, summary, Obstacle.NO_CHECK)


def between(summary: str, seconds: float, fast: float, slow: float) -> Judgement:
    """On a scale of ratios from `fast` to `slow`, the middle third belongs to neither."""
    share = math.log(seconds / fast) / math.log(slow / fast)
    return ruling(summary, slow=share >= 2 / 3, fast=share <= 1 / 3)
