"""Run a program, port it if it needs that, and ask the judge."""

from typing import Any

from workers.judge.attempts import Attempt as Attempt
from workers.judge.attempts import judge_program
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.trials.lab import Lab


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
    def observe(candidate: Program) -> Observation:
        trial = trial_for(lab, candidate, expectation, **fields)
        return (lab.cold if cold else lab.warm)(build, trial)

    # A cold run costs an import, so it takes the likelier one first.
    return judge_program(program, build.version, expectation, observe, ported_first=cold)
