"""What a link may cost, and how one is refused."""

from collections.abc import Sequence
from dataclasses import dataclass

MEGABYTE = 1 << 20


@dataclass(frozen=True)
class Limits:
    size: int = 1024 * MEGABYTE
    """Of one download once decoded, and of all that one archive unpacks to."""
    seconds: float = 120
    redirects: int = 8
    members: int = 500
    links: int = 12
    pauses: Sequence[float] = (1, 3, 9)
    """Seconds before each further try, when a host is unavailable."""

    @property
    def too_large(self) -> str:
        return f"it is larger than the limit of {self.size / MEGABYTE:g} MB"


class Unavailable(Exception):
    """A link gave nothing usable. Both parts are clauses, written for the reporter."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy or "attach the file to the issue as a zip, or give a public link to it"


SEND_SMALLER = "send a smaller model that still fails, or a script that builds it"
TRY_LATER = "try again later, which on an issue takes the comment `/repro`"
