"""Chooses between a program as it was written and the same program ported to a release."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from workers.judge.rules import judge
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Judgement, Match, Obstacle, Outcome, Rule
from workers.model.observation import Observation
from workers.model.trial import Trial
from workers.porting import asks_for_the_api, port

_PORTING_CANNOT_HELP = (
    None,
    Obstacle.LIMIT,
    Obstacle.HARDWARE,
    Obstacle.NO_CHECK,
    Obstacle.INVALID,
)


@dataclass(frozen=True)
class Attempt:
    """One run of a program, and what the judge made of it."""

    judgement: Judgement
    observation: Observation
    program: Program
    """What ran: the ported program, where porting was needed."""
    ported: bool


class TimeLimits(Protocol):
    @property
    def run_seconds(self) -> float: ...
    @property
    def hang_seconds(self) -> float: ...


def trial_for(program: Program, expected: Expectation, limits: TimeLimits, **fields: Any) -> Trial:
    """A trial that looks for the expected kind of failure, or for every kind if none is known.

    `fields` are those of Trial, and override the choices made here.
    """
    known = expected.kind if expected.signatures else None
    defaults = {
        "seconds": limits.hang_seconds if known == Kind.HANG else limits.run_seconds,
        "reference": known in (Kind.WRONG_RESULT, None),
        "second_opinion": known is None,
    }
    return Trial(program=program, **defaults | fields)


def judge_program(
    program: Program,
    version: str,
    expectation: Expectation,
    observe: Callable[[Program], Observation],
    *,
    ported_first: bool = False,
) -> Attempt:
    """Judge the program on a release, and its port too if the first run does not settle it."""

    def attempt(candidate: Program) -> Attempt:
        seen = observe(candidate)
        return Attempt(judge(seen, expectation), seen, candidate, candidate != program)

    ported = port(program, version)
    if ported == program:
        return attempt(program)
    first = attempt(ported if ported_first else program)
    unsure = _may_come_of_an_old_api(first)
    if first.judgement.obstacle in _PORTING_CANNOT_HELP and not unsure:
        return first
    second = attempt(program if ported_first else ported)
    signature = first.judgement.signature
    if unsure and signature and second.judgement.signature == signature:
        return first
    return second if second.ported or second.judgement.outcome != Outcome.INCONCLUSIVE else first


def _may_come_of_an_old_api(attempt: Attempt) -> bool:
    """A renamed API can stop a script early, or raise an error that the report does not quote."""
    if attempt.judgement.rule == Rule.GOT_PAST:
        return True
    unquoted = attempt.judgement.match not in (None, Match.QUOTED)
    return unquoted and not attempt.ported and not asks_for_the_api(attempt.program)
