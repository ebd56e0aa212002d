"""What the jobs of issues and pull requests carry. Reviews and comparisons carry their orders."""

import hashlib

from bot.commands import Command
from workers.model.order import Order
from workers.model.value import Value


class SyncRequest(Value):
    """An event is only a hint to read the issue again."""

    start: bool = False
    """Investigate it even if the bot has never seen it."""
    comment_id: int | None = None
    """A comment known to be new, whatever its date says."""


class Intake(Value):
    title: str
    body: str
    comments: tuple[str, ...] = ()
    command: Command | None = None

    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"command"}).encode()).hexdigest()


class StageWork(Value):
    """One stage, for a worker."""

    order: Order
    chain: bool = True
    """The stages that follow this one are wanted too."""
    then: Command | None = None
    """A command that had to wait for a verdict."""
    new_releases: tuple[str, ...] = ()
    """Set when they alone are the reason to run."""


class Reply(Value):
    key: str
    """Goes in its marker, so that it is posted once."""
    text: str


class ReviewComment(Value):
    """Asks for the pull request's stored review to be posted."""

    is_news: bool
    """Without news, and unasked, it only replaces an earlier review."""
    command_id: int | None = None


class UnwantedFiles(Value):
    hashes: tuple[str, ...]


class Reaction(Value):
    comment_id: int
    content: str
