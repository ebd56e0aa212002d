"""What a failed request means for the job that made it."""

from collections.abc import Iterator
from contextlib import contextmanager

from workers.errors import BadInput, Outage


class GitHubDown(Outage):
    """A server error or a network fault. A write may have landed all the same."""


class RateLimited(GitHubDown):
    def __init__(self, seconds: float | None) -> None:
        wait = f"in {seconds:.0f} s" if seconds is not None else "in a few minutes"
        super().__init__(
            f"GitHub's rate limit is reached. Try again {wait}; "
            "without TVM_REPRO_GITHUB_TOKEN the limit is 60 requests an hour."
        )
        self.seconds = seconds

    def pause(self, last: float = 0, least: float = 60) -> float:
        """As long as GitHub says; or else twice the pause that did not help, up to an hour."""
        return max(least, min(2 * last, 3600)) if self.seconds is None else self.seconds


class Denied(BadInput):
    """The credential is wrong or lacks a permission. Only the operator can mend that."""


class Forbidden(Denied):
    """The credential is good, and may not do this."""


class Gone(BadInput):
    """Deleted, transferred, locked or hidden: asking again will not help."""


class Absent(Gone):
    """GitHub says that it is not there: it was deleted or moved, or its repository is hidden."""


@contextmanager
def pull_request_access() -> Iterator[None]:
    """The bot works without it, so a job does not wait for it to be granted."""
    try:
        yield
    except Forbidden as error:
        raise Gone(f"Reviews need the permission Pull requests: write. {error}") from None
