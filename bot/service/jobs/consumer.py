"""The bot's own consumer: one loop that renews leases, sweeps lapsed ones and starts jobs."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from kombu.exceptions import OperationalError as BrokerError
from redis import RedisError
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from bot.github.client import GitHub
from bot.service import health
from bot.service.issues import erasure, intake_job, outbox, sync
from bot.service.jobs.attempts import Handler, attempt, claim, end
from bot.service.jobs.dispatch import Dispatcher
from bot.service.payloads import UnwantedFiles
from bot.settings import Settings
from bot.store import Job, JobState, Store, jobs, marks
from workers.errors import Fault
from workers.queue.lanes import WORKER_LANES

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
THREADS = {jobs.LOOK: 1, jobs.OUTBOX: 1, jobs.INTAKE: 3, jobs.ERASE: 1}
"""A lane with a GitHub client has one thread, which also keeps writes apart."""
LOST = "Its lease ran out: the process that ran it died, or Redis lost it."


def handlers(
    store: Store, settings: Settings, reader: GitHub, writer: GitHub
) -> dict[str, Handler]:
    """What does the jobs of each of the consumer's own lanes."""
    return {
        jobs.LOOK: lambda job: sync.sync_issue(job, store, settings, reader),
        jobs.OUTBOX: lambda job: outbox.send(job, store, settings, writer),
        jobs.INTAKE: lambda job: intake_job.read(job, store, settings),
        jobs.ERASE: lambda job: erasure.remove_files(
            store, settings, UnwantedFiles.model_validate_json(job.payload).hashes
        ),
    }


class Consumer:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._dispatcher = Dispatcher(store, settings)
        self._clients = GitHub(settings), GitHub(settings)
        self._handlers = handlers(store, settings, *self._clients)
        self._in_hand: dict[str, Job] = {}
        self._wake = threading.Event()
        self._reported_at = 0.0

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._wake.clear()
            # Apart, so that commands and comments go on while Redis is away.
            if all([_survive(self._own_work), _survive(self._workers_work)]):
                self._wake.wait(TICK_SECONDS)
            else:
                stopping.wait(1)
        self._hand_back()

    def _own_work(self) -> None:
        seconds = self._settings.lease_seconds
        for job in list(self._in_hand.values()):
            if job.due_at - time.time() < seconds * 0.75:
                with self._store.write() as session:
                    if held := jobs.held(session, job):
                        held.due_at = time.time() + seconds
                job.due_at = time.time() + seconds
        now, spared = time.time(), set(self._in_hand)
        self._sweep([job for job in self._running(THREADS) if job.lease not in spared], now)
        busy = Counter(job.lane for job in list(self._in_hand.values()))
        for lane in self._lanes_with_work(THREADS):
            if busy[lane] < THREADS[lane] and (claimed := claim(self._store, lane, seconds)):
                self._in_hand[claimed.lease] = claimed
                threading.Thread(target=self._attempt, args=[claimed], daemon=True).start()

    def _workers_work(self) -> None:
        self._dispatcher.revoke_cancelled()
        now, running = time.time(), self._running(WORKER_LANES)
        for job in running:
            self._dispatcher.collect(job)
        self._sweep(running, now)
        if self._lanes_with_work(WORKER_LANES):
            self._dispatcher.hand_out()
        self._report()

    def _attempt(self, job: Job) -> None:
        try:
            attempt(job, self._store, self._settings, self._handlers[job.lane])
        finally:
            del self._in_hand[job.lease]
            self._wake.set()

    def _running(self, lanes: Iterable[str]) -> list[Job]:
        with self._store.read() as session:
            return jobs.running(session, lanes)

    def _sweep(self, running: Iterable[Job], now: float) -> None:
        for job in running:
            if job.due_at < now:
                with self._store.write() as session:
                    if (held := jobs.held(session, job)) and held.due_at < now:
                        end(session, held, self._settings, Fault(LOST))

    def _lanes_with_work(self, lanes: Iterable[str]) -> list[str]:
        due = select(Job.lane).where(
            Job.state == JobState.WAITING, Job.lane.in_(lanes), Job.due_at <= time.time()
        )
        with self._store.read() as session:
            return list(session.scalars(due.distinct()))

    def _report(self) -> None:
        if time.time() - self._reported_at < health.ALIVE_SECONDS:
            return
        workers = Counter(worker.lane for worker in self._dispatcher.tickets.workers())
        left = [n for client in self._clients if (n := client.api.remaining) is not None]
        with self._store.write() as session:
            health.beat(session, "consumer")
            marks.put(session, "workers", workers)
            if left:
                marks.put(session, "github-remaining", min(left))
        self._reported_at = time.time()

    def _hand_back(self) -> None:
        """A clean stop costs a job no attempt. A write still on its way gets time to land."""
        with suppress(OperationalError), self._store.write() as session:
            for job in list(self._in_hand.values()):
                if held := jobs.held(session, job):
                    jobs.postpone(held, self._settings.retry_seconds, "The consumer was stopped.")


def _survive(step: Callable[[], None]) -> bool:
    try:
        step()
    except (OperationalError, RedisError, BrokerError) as error:
        log.warning("Waiting for the database or Redis: %s", str(error).partition("\n")[0])
        return False
    return True
