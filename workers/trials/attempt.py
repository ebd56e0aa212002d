"""Run a program, port it if it needs that, and ask the judge."""

import re
from dataclasses import dataclass
from typing import Any

from workers.judge import judge
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.porting import port
from workers.trials.lab import Lab

_ASKS_FOR_THE_API = re.compile(r"\b(has|get)attr\(tvm\b")


@dataclass(frozen=True)
class Attempt:
    judgement: Judgement
    observation: Observation
    program: Program
    """What ran: the ported program, where porting was needed."""
    ported: bool


def trial_for(lab: Lab, program: Program, expectation: Expectation, **fields: Any) -> Trial:
    kind = expectation.kind
    seconds = lab.settings.hang_seconds if kind == Kind.HANG else lab.settings.run_seconds
    defaults = {"seconds": seconds, "reference": kind in (Kind.WRONG_RESULT, None)}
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
    # A cold run costs an import, and an error of the old API could pass for a vague claim.
    vague = expectation.vague and expectation.kind in (Kind.EXCEPTION, None)
    ported_first = cold or (vague and not _ASKS_FOR_THE_API.search(program.source))
    first, second = (ported, program) if ported_first else (program, ported)
    result = run(first)
    obstacle = result.judgement.obstacle
    if obstacle in (None, Obstacle.LIMIT, Obstacle.HARDWARE, Obstacle.NO_CHECK):
        return result
    other = run(second)
    return other if other.ported or other.judgement.outcome != Outcome.INCONCLUSIVE else result
