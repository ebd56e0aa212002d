"""Run a program, port it if it needs that, and ask the judge."""

from dataclasses import dataclass
from typing import Any

from workers.judge import judge
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Judgement, Match, Obstacle, Outcome
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.porting import asks_for_the_api, port
from workers.reasons.judge import Seen
from workers.trials.lab import Lab

_NOT_THE_APIS_FAULT = (None, Obstacle.LIMIT, Obstacle.HARDWARE, Obstacle.NO_CHECK, Obstacle.INVALID)


@dataclass(frozen=True)
class Attempt:
    judgement: Judgement
    observation: Observation
    program: Program
    """What ran: the ported program, where porting was needed."""
    ported: bool


def trial_for(lab: Lab, program: Program, expectation: Expectation, **fields: Any) -> Trial:
    """Until a run has shown the failure, a trial looks for every kind."""
    known = expectation.kind if expectation.signatures else None
    seconds = lab.settings.hang_seconds if known == Kind.HANG else lab.settings.run_seconds
    defaults = {"seconds": seconds, "reference": known in (Kind.WRONG_RESULT, None)}
    defaults["second_opinion"] = known is None
    return Trial(program=program, **defaults | fields)


def attempt(
    lab: Lab,
    build: Build,
    program: Program,
    expectation: Expectation,
    *,
    cold: bool = False,
    **fields: Any,
) -> Attempt:
    def run(candidate: Program) -> Attempt:
        trial = trial_for(lab, candidate, expectation, **fields)
        observation = (lab.cold if cold else lab.warm)(build, trial)
        return Attempt(
            judge(observation, expectation), observation, candidate, candidate != program
        )

    ported = port(program, build.version)
    if ported == program:
        return run(program)
    # A cold run costs an import, so it takes the likelier one first.
    first, second = (ported, program) if cold else (program, ported)
    result = run(first)
    judgement = result.judgement
    # An error of the old API could pass for one that the report does not quote.
    unsure = judgement.match not in (None, Match.QUOTED) and not result.ported
    unsure &= not asks_for_the_api(program)
    unsure |= Seen.GETS_PAST.matches(judgement.summary)
    if judgement.obstacle in _NOT_THE_APIS_FAULT and not unsure:
        return result
    other = run(second)
    if unsure and judgement.signature and other.judgement.signature == judgement.signature:
        return result
    return other if other.ported or other.judgement.outcome != Outcome.INCONCLUSIVE else result
