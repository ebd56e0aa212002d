"""Chooses between a program as it was written and the same program ported to a release."""

from collections.abc import Callable
from dataclasses import dataclass

from workers.judge.decision import judge
from workers.model.case import Program
from workers.model.judgement import Expectation, Judgement, Match, Obstacle, Outcome, Rule
from workers.model.observation import Observation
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
