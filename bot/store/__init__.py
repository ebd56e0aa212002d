"""The database: the truth about every investigation and every piece of unfinished work."""

from bot.store.store import Store
from bot.store.tables import (
    ComparisonJob,
    Investigation,
    IssueJob,
    Job,
    JobState,
    PullRequestJob,
    Retraction,
    ThreadJob,
)

__all__ = [
    "ComparisonJob",
    "Investigation",
    "IssueJob",
    "Job",
    "JobState",
    "PullRequestJob",
    "Retraction",
    "Store",
    "ThreadJob",
]
