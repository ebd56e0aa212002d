"""What a search of TVM's history found."""

from typing import Literal

from pydantic import computed_field

from workers.model.changes import Effect
from workers.model.judgement import Outcome, Rule
from workers.model.value import Value
from workers.reasons import Sentence

MOST_RESUMPTIONS = 3


class Commit(Value):
    sha: str
    subject: str
    pull_request: int | None = None
    removes: bool = False
    """Its message says that it takes something away on purpose."""


class Suspect(Value):
    commit: Commit
    reason: Sentence


class Step(Value):
    """One build that the search ran."""

    label: Sentence
    """Such as `0.26.0rc0` or `a50ab73 reverted on 0.26.0`."""
    outcome: Outcome
    rule: Rule | None = None
    summary: Sentence = ""
    seconds: float = 0
    key: str = ""
    """Identifies the build and the script, so that a resumed search need not run them again."""
    ported: bool = False


class Bisection(Value):
    direction: Literal["broke", "fixed"]
    releases: tuple[str, str]
    """The boundary, narrowed by release candidates and post-releases."""
    steps: tuple[Step, ...] = ()
    commit: Commit | None = None
    """Only when two new runs that differ by this change alone confirmed it."""
    suspects: tuple[Suspect, ...] = ()
    evidence: Sentence = ""
    """How sure we are and why; or why the search ended at the releases."""
    confidence: float | None = None
    """Stated for a flaky case."""
    seconds: float = 0
    timeouts: int = 0
    """How many times in a row the search has run out of time. 0 once it has reached its end."""

    @property
    def resumes(self) -> bool:
        return 0 < self.timeouts <= MOST_RESUMPTIONS


class TriedPart(Value):
    """What a change does to one of several bugs in a report."""

    what: str
    result: Effect
    base: str | None = None


class TriedChange(Value):
    """What one change does to one case."""

    change: str
    """Such as `#123`, `main`, `a50ab73` or `fix.patch`."""
    sha: str | None = None
    effect: Effect
    summary: Sentence
    steps: tuple[Step, ...] = ()
    base: str | None = None
    """The release that it was tried on."""
    parts: tuple[TriedPart, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Outcome:
        """Whether the reported failure shows with the change."""
        return self.effect.outcome

    @property
    def result(self) -> Effect:
        """The `effect`, by the name that `try --json` gives it."""
        return self.effect


def with_tried(earlier: tuple[TriedChange, ...], tried: TriedChange) -> tuple[TriedChange, ...]:
    """A change that is tried again loses its older result."""
    return (*(other for other in earlier if other.change != tried.change), tried)
