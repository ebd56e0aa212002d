"""Runs many tests in one trial, and goes on after the one that crashes it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from repro_templates.batches.results import RESULTS, STARTED
from workers.judge.failures import Failure, errors, of_ending, of_error, one_line
from workers.model.case import Program
from workers.model.changes import Ran, Status
from workers.model.judgement import Obstacle
from workers.model.observation import Observation, Raised
from workers.model.trial import Build, Trial
from workers.model.value import Value
from workers.reasons.changes import Tests
from workers.trials.lab import Lab

_OF_THE_WORKER = (Obstacle.HARDWARE, Obstacle.PACKAGE, Obstacle.FILE, Obstacle.LIMIT)


class _Line(Value):
    name: str
    status: Status | str
    detail: str
    raised: Raised | None
    cpu: float = 0
    """Seconds. The sandbox gives its clock, and `_last_lines` the time since the line before."""


def program(template: str, call: str, package: str = "batches") -> Program:
    source = f"from repro_templates.{package} import {template}\n\n{template}.{call}\n"
    return Program(source=source, origin="driver")


def run_batch(
    lab: Lab,
    build: Build,
    template: str,
    names: Sequence[str],
    files: Callable[[list[str]], Mapping[str, bytes]],
    seconds: float,
    quick: bool = False,
) -> dict[str, Ran]:
    """`template` is a module whose `main` takes the names.

    A test that is known to be `quick` fails if it uses up the time by itself.
    """
    results: dict[str, Ran] = {}
    while left := [name for name in names if name not in results]:
        main = program(template, f"main({left!r})")
        seen = lab.warm(build, Trial(program=main, files=dict(files(left)), seconds=seconds))
        lines, may_hang = _last_lines(seen), quick and len(left) == 1
        told = {name: _ran(lines[name], seen, may_hang) for name in lines if name in left}
        results |= told or dict.fromkeys(left, _never_started(seen))
    return results


def _last_lines(seen: Observation) -> dict[str, _Line]:
    lines, clock = {}, 0.0
    for text in seen.files.get(RESULTS, b"").splitlines():
        with suppress(ValidationError):
            line = _Line.model_validate_json(text)
            lines[line.name], clock = line.but(cpu=line.cpu - clock), line.cpu
    return lines


def _ran(line: _Line, seen: Observation, may_hang: bool) -> Ran:
    if line.status == STARTED:
        # The end of a whole batch's time says nothing of the test that was running.
        is_its_own = seen.ending == "signal" or (may_hang and seen.ending == "timeout")
        if is_its_own and (failure := of_ending(seen.but(flaw=None))):
            return _failed(failure)
        return Ran(status=Status.NOT_RUN, summary=Tests.SKIPPED(cause=seen.limit or seen.ending))
    if line.raised:
        return _failed(of_error(line.raised, Observation(ending="exit")))
    if line.status in (Status.PASSED, Status.FAILED):
        return Ran(status=Status(line.status), seconds=line.cpu)
    return Ran(status=Status.NOT_RUN, summary=Tests.SKIPPED(cause=one_line(line.detail)))


def _never_started(seen: Observation) -> Ran:
    """Where TVM or the template cannot even be imported, every test fails."""
    ended = [failure for failure in errors(seen) if not failure.caught]
    if ended and seen.ending != "timeout":
        return _failed(ended[0])
    return Ran(status=Status.NOT_RUN, summary=Tests.NOT_REACHED())


def _failed(failure: Failure) -> Ran:
    if failure.obstacle in _OF_THE_WORKER:
        return Ran(status=Status.NOT_RUN, summary=Tests.SKIPPED(cause=failure.summary))
    return Ran(status=Status.FAILED, summary=failure.summary, signature=failure.signature)
