"""Runs many tests in one trial, and goes on after the one that crashes it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pydantic import ValidationError

from repro_templates.batch import RESULTS, STARTED
from workers.judge.decision import errors
from workers.judge.failures import Failure, of_ending, of_error, one_line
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


def program(template: str, call: str) -> Program:
    source = f"from repro_templates import {template}\n\n{template}.{call}\n"
    return Program(source=source, origin="driver")


def run_batch(
    lab: Lab,
    build: Build,
    template: str,
    names: Sequence[str],
    files: Callable[[list[str]], Mapping[str, bytes]],
    seconds: float,
) -> dict[str, Ran]:
    """`template` is a module whose `main` takes the names."""
    results: dict[str, Ran] = {}
    while left := [name for name in names if name not in results]:
        main = program(template, f"main({left!r})")
        seen = lab.warm(build, Trial(program=main, files=dict(files(left)), seconds=seconds))
        told = {name: _ran(line, seen) for name, line in _last_lines(seen).items() if name in left}
        results |= told or dict.fromkeys(left, _never_started(seen))
    return results


def _last_lines(seen: Observation) -> dict[str, _Line]:
    lines = {}
    for text in seen.files.get(RESULTS, b"").splitlines():
        with suppress(ValidationError):
            line = _Line.model_validate_json(text)
            lines[line.name] = line
    return lines


def _ran(line: _Line, seen: Observation) -> Ran:
    if line.status == STARTED:
        # The time is the whole batch's, so its end says nothing of the test that was running.
        if seen.ending == "signal" and (crash := of_ending(seen.but(flaw=None))):
            return _failed(crash)
        return Ran(status=Status.NOT_RUN, summary=Tests.SKIPPED(cause=seen.limit or seen.ending))
    if line.raised:
        return _failed(of_error(line.raised, Observation(ending="exit")))
    if line.status in (Status.PASSED, Status.FAILED):
        return Ran(status=Status(line.status))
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
