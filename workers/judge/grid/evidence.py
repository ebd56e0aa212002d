"""What the judge is given, and how it asks for the runs that it lacks."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from packaging.version import InvalidVersion, Version

from workers.judge.attempts import Attempt, judge_program, trial_for
from workers.model.case import Case, Program
from workers.model.judgement import Expectation
from workers.model.observation import Observation
from workers.model.trial import Trial
from workers.model.value import Value
from workers.reasons import Sentence

Item = TypeVar("Item")
Result = TypeVar("Result")


class GridRelease(Value):
    version: str
    community: bool = False
    label: Sentence = ""
    """What the build is, where an operator added it."""


class Conditions(Value):
    """Where a report is tried, and with which limits."""

    releases: tuple[GridRelease, ...]
    """Oldest first."""
    devices: tuple[str, ...] = ()
    run_seconds: float
    hang_seconds: float


@dataclass(frozen=True)
class Request:
    """A run that the judge wants to see."""

    version: str
    trial: Trial
    purpose: str
    """A few words for whoever is waiting."""

    @cached_property
    def key(self) -> str:
        """Names the run in the record. How its program is described to people does not count."""
        words = {"program": {"description", "changes"}}
        trial = self.trial.model_dump_json(exclude=words, exclude_defaults=True)
        return f"{self.version} {hashlib.sha256(trial.encode()).hexdigest()[:16]}"


class MissingRuns(Exception):
    """Ends a step that cannot go on until these runs are in the record."""

    def __init__(self, *requests: Request) -> None:
        self.requests = requests


@dataclass(frozen=True)
class Evidence:
    """A report, and the runs of it that have been made so far."""

    case: Case
    conditions: Conditions
    record: Mapping[str, Observation]
    """By the key of each Request."""

    @cached_property
    def own(self) -> str | None:
        """The reporter's release, if it is among those tested."""
        tested = [release.version for release in self.conditions.releases]
        return own_release(tested, self.case.reported_version)

    def attempt(
        self, version: str, program: Program, expectation: Expectation, purpose: str, **fields: Any
    ) -> Attempt:
        """Judge a recorded run. Raises MissingRuns if it has not been made yet."""

        def observe(candidate: Program) -> Observation:
            trial = trial_for(candidate, expectation, self.conditions, **fields)
            request = Request(version, trial, purpose)
            if request.key not in self.record:
                raise MissingRuns(request)
            return self.record[request.key]

        return judge_program(program, version, expectation, observe)


def for_each(step: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but it asks for the missing runs of all items at once, to run side by side."""
    results, missing = [], list[Request]()
    for item in items:
        try:
            results.append(step(item))
        except MissingRuns as lack:
            missing += lack.requests
    if missing:
        raise MissingRuns(*missing)
    return results


def own_release(tested: list[str], stated: str | None) -> str | None:
    """The tested release that the reporter means: `0.27` is 0.27.0.post1 too."""
    try:
        wanted = Version(stated or "")
    except InvalidVersion:
        return None
    exact = [version for version in tested if Version(version) == wanted]
    final = not (wanted.is_prerelease or wanted.is_postrelease)
    same = [v for v in tested if final and Version(Version(v).base_version) == wanted]
    return next(iter(exact or same[::-1]), None)
