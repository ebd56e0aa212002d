"""The values that travel through Redis."""

from typing import Literal

from workers.model.changes import PartDone, Review
from workers.model.findings import Findings
from workers.model.order import AnyOrder
from workers.model.value import Value

OrderResult = Findings | Review | PartDone


class Assignment(Value):
    lease: str
    lease_seconds: float
    order: AnyOrder
    new_releases: tuple[str, ...] = ()
    """Those that the worker's catalog may not have heard of."""


class Ticket(Value):
    state: Literal["offered", "running", "done", "refused", "failed", "blocked", "returned"]
    """The last four are bad input, a fault of ours, an outage, and a worker's clean stop."""
    note: str = ""
    result: OrderResult | None = None
    seconds: float = 0

    @property
    def ended(self) -> bool:
        return self.state not in ("offered", "running")


class Advert(Value):
    name: str
    lane: str
    devices: tuple[str, ...] = ()


OFFERED = Ticket(state="offered")
