"""Periodic chores. When each is next due is kept in the database."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import delete, true
from sqlalchemy.exc import OperationalError

from bot.github.client import GitHub
from bot.github.errors import RateLimited
from bot.service import health
from bot.service.issues.new_releases import watch
from bot.service.issues.polling import catch_up
from bot.service.jobs.attempts import github_is_paused, pause_github
from bot.settings import Settings
from bot.store import Investigation, Job, Store, files, jobs, marks
from bot.store.tables import Delivery
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault

log = logging.getLogger(__name__)

TIDY_SECONDS = 3600
HISTORY_SECONDS = 7 * 24 * 3600
"""Longer than GitHub can redeliver, and than any quota looks back."""


class Scheduler:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._github = store, settings, GitHub(settings)
        polls = settings.poll_seconds if settings.polling else settings.catch_up_seconds
        self._chores: dict[str, tuple[float, Callable[[], None]]] = {
            "catch-up": (polls, self._catch_up),
            "watch": (settings.watch_seconds, lambda: watch(store, settings)),
            "tidy": (TIDY_SECONDS, lambda: tidy(store, settings)),
        }

    def run(self, stopping: threading.Event) -> None:
        pause = min(health.ALIVE_SECONDS, *(period for period, _ in self._chores.values()))
        starting = True
        while not stopping.is_set():
            try:
                for name, (period, chore) in self._chores.items():
                    if self._take_turn(name, period, starting):
                        self._do(name, period, chore)
                starting = False
            except OperationalError as error:
                log.warning("Waiting for the database: %s", str(error).partition("\n")[0])
            stopping.wait(pause)

    def _take_turn(self, name: str, period: float, starting: bool) -> bool:
        with self._store.write() as session:
            health.beat(session, "scheduler")
            due = starting or marks.get(session, f"due:{name}", 0) <= time.time()
            if due:
                marks.put(session, f"due:{name}", time.time() + period)
            return bool(due)

    def _do(self, name: str, period: float, chore: Callable[[], None]) -> None:
        try:
            chore()
        except Exception as error:
            expected = isinstance(error, BadInput | Fault | OperationalError)
            log.warning("The %s chore failed: %s", name, error, exc_info=not expected)
            with self._store.write() as session:
                soon = min(period, 6 * self._settings.retry_seconds)
                marks.put(session, f"due:{name}", time.time() + soon)
                if isinstance(error, RateLimited):
                    pause_github(session, error, 6 * self._settings.retry_seconds)

    def _catch_up(self) -> None:
        with self._store.read() as session:
            if github_is_paused(session):
                raise Fault("GitHub's rate limit is being waited out.")
        catch_up(self._store, self._settings, self._github)


def tidy(store: Store, settings: Settings) -> None:
    """Forget old jobs and deliveries, and evict the files that no open issue or job needs."""
    horizon = time.time() - HISTORY_SECONDS
    with store.write() as session:
        session.execute(delete(Delivery).where(Delivery.created_at < horizon))
        session.execute(delete(Job).where(Job.state.in_(jobs.ENDED), Job.created_at < horizon))
    with store.read() as session:
        needed = files.of_investigations(session, Investigation.open == true())
        needed |= files.of_jobs(session)
    BlobStore(settings).evict(needed)
