"""The consumer's dealings with workers: hand out stages, and take back what comes of them.

The queue stays in the database. Redis gets only as many jobs as there are workers free, so
priorities hold, and losing Redis loses only what was running.
"""

import logging
import time
from collections import Counter

from sqlalchemy import ColumnElement, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from bot.service.issues import comparisons, reviews, runs
from bot.service.jobs.attempts import about, claim, end
from bot.service.payloads import StageWork
from bot.settings import Settings
from bot.store import ComparisonJob, IssueJob, Job, JobState, PullRequestJob, Store, jobs
from workers.errors import BadInput, Fault, Outage
from workers.model.changes import PartDone, Review
from workers.model.findings import Findings
from workers.model.order import AnyOrder, ComparisonOrder, ReviewOrder
from workers.queue import broker
from workers.queue.lanes import CHANGES_LANE, WORKER_LANES, queue_name
from workers.queue.messages import OFFERED, Advert, Assignment, Ticket
from workers.queue.tickets import Tickets

log = logging.getLogger(__name__)

_FAILURES: dict[str, type[Exception]] = {"refused": BadInput, "blocked": Outage}
_IS_PART = Job.kind == jobs.COMPARE


class Dispatcher:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self.tickets = Tickets(settings.broker_url)
        self._celery = broker.open_broker(settings.broker_url)

    def collect(self, job: Job) -> None:
        """Bring a running job's lease, or its end, into line with its ticket."""
        ticket, expires_at = self.tickets.read(job.lease)
        if ticket == OFFERED and job.due_at < time.time():
            ticket = self.tickets.revoke(job.lease)
            if ticket and not ticket.ended:
                ticket = Ticket(state="returned", note="No worker took it.")
        if ticket and ticket.ended:
            self._take(job, ticket)
            self.tickets.revoke(job.lease)
        elif ticket and ticket.state == "running":
            beat_is_old = expires_at - job.due_at > self._settings.lease_seconds / 4
            if beat_is_old or ticket.note != job.note:
                with self._store.write() as session:
                    if held := jobs.held(session, job):
                        held.due_at, held.note = expires_at, ticket.note

    def revoke_cancelled(self) -> None:
        """Stop the workers whose jobs were cancelled, or put back in the queue."""
        taken_back = Job.state.in_((JobState.CANCELLED, JobState.WAITING))
        query = select(Job).where(taken_back, Job.lane.in_(WORKER_LANES), Job.lease != "")
        with self._store.read() as session:
            cancelled = list(session.scalars(query))
        for job in cancelled:
            self.tickets.revoke(job.lease)
            with self._store.write() as session:
                session.get_one(Job, job.id).lease = ""

    def hand_out(self) -> None:
        """To every lane, since any of them may take a part of a comparison."""
        workers = self.tickets.workers()
        with self._store.read() as session:
            running = jobs.running(session, WORKER_LANES)
        for lane in WORKER_LANES:
            its_workers = [worker for worker in workers if worker.lane == lane]
            self._fill(lane, its_workers, [job for job in running if job.lane == lane])

    def _fill(self, lane: str, workers: list[Advert], running: list[Job]) -> None:
        capacity = Counter(device for worker in workers for device in worker.devices)
        devices = list(capacity)
        parts = [job for job in running if isinstance(job, ComparisonJob)]
        busy = [job.device for job in running if job not in parts]
        for device in devices:
            for _ in range(capacity[device] - busy.count(device)):
                if self._offer(lane, device, self._claim(lane, Job.device == device)):
                    busy.append(device)
        # Where no worker has the device, any worker can at least compile for it.
        for _ in range(len(workers) - len(busy)):
            if self._offer(lane, "", self._claim(lane, Job.device.not_in(devices) & ~_IS_PART)):
                busy.append("")
        self._lend(lane, max(0, len(workers) - len(busy)), parts)

    def _lend(self, lane: str, idle: int, parts: list[ComparisonJob]) -> None:
        """A comparison has the workers of every lane, for as long as nothing else wants them."""
        for job in sorted(parts, key=lambda job: job.started_at or 0)[idle:]:
            with self._store.write() as session:
                if held := jobs.held(session, job):
                    jobs.postpone(held, 0, "It gave way to other work.")
            self.tickets.revoke(job.lease)
        for _ in range(idle - len(parts)):
            if part := self._claim(CHANGES_LANE, _IS_PART):
                with self._store.write() as session:
                    session.get_one(Job, part.id).lane = lane
                self._offer(lane, "", part)

    def _claim(self, lane: str, wanted: ColumnElement[bool]) -> Job | None:
        return claim(self._store, lane, self._settings.lease_seconds, wanted)

    def _offer(self, lane: str, device: str, job: Job | None) -> bool:
        if job:
            self.tickets.offer(job.lease)
            broker.send(self._celery, queue_name(lane, device), self._assignment(job))
            log.info("Sent to the %s queue.", queue_name(lane, device), extra=about(job))
        return job is not None

    def _assignment(self, job: Job) -> Assignment:
        order: AnyOrder
        if isinstance(job, ComparisonJob):
            order = ComparisonOrder.model_validate_json(job.payload)
            releases: tuple[str, ...] = (job.release,)
        elif isinstance(job, PullRequestJob):
            order, releases = ReviewOrder.model_validate_json(job.payload), ()
        else:
            work = StageWork.model_validate_json(job.payload)
            order, releases = work.order, work.new_releases
        seconds = self._settings.lease_seconds
        return Assignment(
            lease=job.lease, lease_seconds=seconds, order=order, new_releases=releases
        )

    def _take(self, job: Job, ticket: Ticket) -> None:
        failure = _FAILURES.get(ticket.state, Fault)(ticket.note)
        if ticket.state == "done":
            try:
                with self._store.write() as session:
                    if held := jobs.held(session, job):
                        settle(session, held, ticket)
                found = ticket.result.verdict if isinstance(ticket.result, Findings) else "done"
                seconds = {"seconds": round(ticket.seconds, 1)}
                log.info("Result: %s.", found, extra=about(job) | seconds)
                return
            except OperationalError:
                raise
            except Exception as error:  # One unusable result must not hold up the others.
                log.exception("The result could not be kept.", extra=about(job))
                failure = Fault(f"The result could not be kept: {error}")
        with self._store.write() as session:
            held = jobs.held(session, job)
            if held and ticket.state == "returned":
                jobs.postpone(held, 0, ticket.note)
            elif held:
                end(session, held, self._settings, failure)


def settle(session: Session, job: Job, ticket: Ticket) -> None:
    """Keep a worker's result, and queue what follows from it."""
    match job, ticket.result:
        case IssueJob() as stage, Findings() as findings:
            runs.settle(session, stage, findings, ticket.seconds)
        case PullRequestJob() as pull, Review() as review:
            reviews.settle(session, pull, review, ticket.seconds)
        case ComparisonJob() as part, PartDone() as done:
            comparisons.settle(session, part, done, ticket.seconds)
        case _:
            raise Fault(f"It is not the result of a {job.kind} job.")
