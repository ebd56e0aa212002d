"""Runs many tests in one trial, and goes on after a test that crashes it."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from repro_templates.batches.results import RESULTS, STARTED
from workers.judge.effects import ran_out_of_memory
from workers.judge.failures import Failure, errors, of_ending, of_error, one_line
from workers.model.case import Kind, Program
from workers.model.changes import Status
from workers.model.judgement import Judgement, Obstacle, Outcome, Rule
from workers.model.observation import Observation, Raised
from workers.model.trial import Build, Trial
from workers.model.value import Value
from workers.reasons.changes import Tests
from workers.trials.runner import Runner

_OF_THE_WORKER = (Obstacle.HARDWARE, Obstacle.PACKAGE, Obstacle.FILE, Obstacle.LIMIT)
# NumPy ends a failed comparison with the values, and pytest with its own account of them.
_ARRAY_DUMP = re.compile(
    r"(?:^ *(?:ACTUAL|x): |^[^\n]{0,30}ismatch\w* (?:are )?at ind|\b(?:array|tensor)\(\[).*",
    re.MULTILINE | re.DOTALL,
)
_STATUSES = {Outcome.PASSED: Status.PASSED, Outcome.REPRODUCED: Status.FAILED}


class Ran(Judgement):
    """What one test did on one build. Any failure of a test counts as reproduced."""

    seconds: float = 0
    """Of CPU time, where it ran to its end."""

    @property
    def status(self) -> Status:
        return _STATUSES.get(self.outcome, Status.NOT_RUN)

    @property
    def is_lasting(self) -> bool:
        """True if the test ran and met no limit, so that its result may be cached."""
        hangs = self.signature and self.signature.kind == Kind.HANG
        return self.status != Status.NOT_RUN and not hangs and not ran_out_of_memory(self.signature)


def not_run(summary: str) -> Ran:
    return Ran.inconclusive(Rule.LIMIT, summary, Obstacle.LIMIT)


class _Line(Value):
    name: str
    status: Status | str
    detail: str
    raised: Raised | None
    cpu: float = 0
    """The CPU time that the whole batch had used when it wrote this line."""


def program(template: str, call: str, package: str = "batches") -> Program:
    source = f"from repro_templates.{package} import {template}\n\n{template}.{call}\n"
    return Program(source=source, origin="driver")


@dataclass(frozen=True)
class Batches:
    runner: Runner
    template: str
    """A module whose `main` takes the names of tests."""
    files: Callable[[Sequence[str]], Mapping[str, bytes]]
    seconds: Callable[[int], float]
    """The time limit for so many tests."""
    quick: bool = False
    """The tests are known to be quick, so one fails if it meets a limit when it runs alone."""

    def run(self, build: Build, names: Sequence[str]) -> dict[str, Ran]:
        """A test has no result if the runner's budget was used up before it ended."""
        results: dict[str, Ran] = {}
        budget = self.runner.budget
        while not budget.used_up and (left := [name for name in names if name not in results]):
            seconds = min(self.seconds(len(left)), budget.left)
            main = program(self.template, f"main({left!r})")
            trial = Trial(program=main, files=dict(self.files(left)), seconds=seconds)
            seen = self.runner.observe(build, trial)
            lines = {name: line for name, line in _last_lines(seen).items() if name in left}
            cut_short = seen.ending == "timeout" and seconds < self.seconds(len(left))
            for name, (line, cpu) in lines.items():
                if line.status != STARTED:
                    results[name] = _ended(line, cpu)
                elif self.quick and len(left) > 1 and seen.ending in ("timeout", "limit"):
                    results |= self.run(build, [name])  # Only alone can it be blamed for a limit.
                elif not cut_short:
                    results[name] = _interrupted(seen, self.quick)
            if cut_short:
                break
            if not lines:
                results |= dict.fromkeys(left, _never_started(seen))
        return results


def _last_lines(seen: Observation) -> dict[str, tuple[_Line, float]]:
    """The last line of each test, and the CPU time since the line before it."""
    lines, clock = {}, 0.0
    for text in seen.files.get(RESULTS, b"").splitlines():
        with suppress(ValidationError):
            line = _Line.model_validate_json(text)
            lines[line.name], clock = (line, line.cpu - clock), line.cpu
    return lines


def _ended(line: _Line, seconds: float) -> Ran:
    if line.raised:
        raised = line.raised.but(message=_ARRAY_DUMP.sub("", line.raised.message))
        return _failed(of_error(raised, Observation(ending="exit")))
    if line.status == Status.PASSED:
        return Ran.passed(Rule.CHECK_HOLDS, "").but(seconds=seconds)
    if line.status == Status.FAILED:
        return Ran(outcome=Outcome.REPRODUCED, rule=Rule.FAILS, summary="")
    return not_run(Tests.SKIPPED(cause=one_line(line.detail)))


def _interrupted(seen: Observation, blame_limits: bool) -> Ran:
    """The result of the test that was running when its batch ended."""
    if (seen.ending == "signal" or blame_limits) and (failure := of_ending(seen.but(flaw=None))):
        return _failed(failure)
    return not_run(Tests.SKIPPED(cause=seen.limit or seen.ending))


def _never_started(seen: Observation) -> Ran:
    """Where TVM or the template cannot even be imported, every test fails."""
    ended = [failure for failure in errors(seen) if not failure.caught]
    if ended and seen.ending != "timeout":
        return _failed(ended[0])
    return not_run(Tests.NOT_REACHED())


def _failed(failure: Failure) -> Ran:
    ran = Ran.reproduced(Rule.FAILS, failure.summary, failure.signature)
    if failure.obstacle in _OF_THE_WORKER and not ran_out_of_memory(ran.signature):
        return not_run(Tests.SKIPPED(cause=failure.summary))
    return ran
