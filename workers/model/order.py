"""What a worker can be asked to do: a stage of an investigation, a review, or a comparison."""

from typing import Annotated, Literal

from pydantic import Field

from workers.model.case import Case
from workers.model.changes import Part, PullRequest
from workers.model.findings import Findings
from workers.model.value import Value
from workers.stages import Stage as Stage


class Stored(Value):
    """An issue's case, and what it was found to do."""

    repository: str
    number: int
    case: Case
    findings: Findings

    @property
    def name(self) -> str:
        return f"{self.repository}#{self.number}"


class Order(Value):
    """One stage of one investigation. Its result is Findings."""

    kind: Literal["stage"] = "stage"
    stage: Stage
    case: Case
    findings: Findings | None = None
    """What the earlier stages found. Every stage but the matrix needs it."""
    good: str | None = None
    bad: str | None = None
    """Releases that a maintainer gave in place of the boundary."""
    change: str | None = None
    """What to try: `#123`, `main`, a commit or the text of a diff."""
    pull_request: PullRequest | None = None
    """What GitHub says of `change`, where that is a pull request."""


class ReviewOrder(Value):
    """The review of a pull request. Its result is a Review."""

    kind: Literal["review"] = "review"
    pull_request: PullRequest
    stored: tuple[Stored, ...] = ()
    """The reproductions that it may run."""


class ComparisonOrder(Value):
    """One part of the comparison of two releases. Its result is a PartDone."""

    kind: Literal["compare"] = "compare"
    part: Part
    stored: tuple[Stored, ...] = ()
    """The reproductions that it may run."""


AnyOrder = Annotated[Order | ReviewOrder | ComparisonOrder, Field(discriminator="kind")]
