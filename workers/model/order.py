"""An Order: one stage of one investigation, as it is handed to a worker."""

from workers.model.case import Case
from workers.model.findings import Findings
from workers.model.value import Value
from workers.stages import Stage as Stage


class Order(Value):
    stage: Stage
    case: Case
    findings: Findings | None = None
    """What the earlier stages found. Every stage but the matrix needs it."""
    good: str | None = None
    bad: str | None = None
    """Releases that a maintainer gave in place of the boundary."""
    change: str | None = None
    """What to try: `#123` or `main`."""
