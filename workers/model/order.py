"""An Order: one stage of one investigation, as it is handed to a worker."""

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
    stage: Stage
    case: Case
    findings: Findings | None = None
    """What the earlier stages found. Every stage but the matrix needs it."""
    good: str | None = None
    bad: str | None = None
    """Releases that a maintainer gave in place of the boundary."""
    change: str | None = None
    """What to try or review: `#123`, `main`, a commit or the text of a diff."""
    pull_request: PullRequest | None = None
    """What GitHub says of `change`, where that is a pull request."""
    stored: tuple[Stored, ...] = ()
    """What a review or a comparison may run."""
    part: Part | None = None
