"""What a search of TVM's history found."""

from typing import Literal

from workers.model.judgement import Outcome
from workers.model.value import Value


class Commit(Value):
    sha: str
    subject: str
    pull_request: int | None = None


class Suspect(Value):
    commit: Commit
    reason: str


class Step(Value):
    """One build that the search ran."""

    label: str
    """Such as `0.26.0rc0` or `a50ab73 reverted on 0.26.0`."""
    outcome: Outcome
    summary: str = ""
    seconds: float = 0


class Bisection(Value):
    direction: Literal["broke", "fixed"]
    releases: tuple[str, str]
    """The boundary, narrowed by release candidates and post-releases."""
    steps: tuple[Step, ...] = ()
    commit: Commit | None = None
    """Only when two cold runs that differ by this change alone confirmed it."""
    suspects: tuple[Suspect, ...] = ()
    evidence: str = ""
    """How sure we are and why; or why the search ended at the releases."""
    confidence: float | None = None
    """Stated for a flaky case."""
    seconds: float = 0


class TriedChange(Value):
    """A pull request, or main, laid over a release."""

    change: str
    """`#123` or `main`."""
    sha: str | None = None
    outcome: Outcome
    summary: str
    steps: tuple[Step, ...] = ()
