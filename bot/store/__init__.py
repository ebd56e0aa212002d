"""The database: the truth about every investigation and every piece of unfinished work."""

from bot.store.store import Store
from bot.store.tables import Investigation, Job, JobState, Retraction

__all__ = ["Investigation", "Job", "JobState", "Retraction", "Store"]
