"""One attempt at a job, and what each way of failing means for the next."""

import logging
import time
from collections.abc import Callable

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from bot.github.client import GitHub
from bot.github.errors import Denied, GitHubDown, Gone, RateLimited
from bot.service.issues import comparisons, outbox, reviews, runs
from bot.service.issues.quotas import OverQuota
from bot.settings import Settings
from bot.store import (
    ComparisonJob,
    IssueJob,
    Job,
    JobState,
    PullRequestJob,
    Store,
    ThreadJob,
    jobs,
    marks,
)
from bot.thread.effects import OUR_FAULT
from workers.errors import BadInput, Fault, is_outage
from workers.queue.logs import redact

log = logging.getLogger(__name__)

LONGEST_WAIT = 900
LONGEST_OWN_WAIT = 60
"""For our own disk, database or package index, which it does no harm to ask again."""

Handler = Callable[[ThreadJob], None]


def claim(store: Store, lane: str, seconds: float, *conditions: ColumnElement[bool]) -> Job | None:
    with store.read() as session:
        paused = lane in (jobs.LOOK, jobs.OUTBOX) and github_is_paused(session)
        if paused or not jobs.next_due(session, lane, *conditions):
            return None
    with store.write() as session:
        if job := jobs.next_due(session, lane, *conditions):
            jobs.lease(job, seconds)
            session.refresh(job, ["payload"])
        return job


def attempt(job: Job, store: Store, settings: Settings, handler: Handler) -> None:
    assert isinstance(job, ThreadJob), "Only workers take the parts of a comparison."
    failure = None
    try:
        handler(job)
    except Exception as error:
        failure = error
        if not isinstance(error, BadInput | Fault | OverQuota | OperationalError):
            log.exception("The job failed.", extra=about(job))
    while True:
        try:
            with store.write() as session:
                if held := jobs.held(session, job):
                    end(session, held, settings, failure)
            return
        except OperationalError:
            time.sleep(1)  # The lease outlasts an outage: nobody can sweep it meanwhile.


def end(session: Session, job: Job, settings: Settings, failure: Exception | None) -> None:
    """At the defaults a failing job is tried again after 10, 20 and 40 s, then set aside."""
    note = redact(str(failure or ""), settings.secrets())[:2000]
    patience = min(settings.retry_seconds * 2 ** min(job.postponements, 20), LONGEST_WAIT)
    match failure:
        case None | Gone():
            jobs.finish(job, note=note)
        case RateLimited():
            jobs.postpone(job, pause_github(session, failure, 6 * settings.retry_seconds), note)
        case OverQuota():
            jobs.postpone(job, min(failure.seconds, LONGEST_WAIT), note)
        case GitHubDown() | Denied():
            jobs.postpone(job, patience, note)
        case _ if isinstance(failure, OperationalError) or is_outage(failure):
            jobs.postpone(job, min(patience, LONGEST_OWN_WAIT), note)
        case BadInput():
            _give_up(session, job, note)
            jobs.finish(job, note=note)
        case _ if job.attempts < settings.job_attempts:
            jobs.retry(job, settings.retry_seconds * 2 ** (job.attempts - 1), note)
        case _:
            jobs.finish(job, JobState.SET_ASIDE, note)
            _give_up(session, job, OUR_FAULT)
    level = logging.WARNING if failure else logging.INFO
    log.log(level, "The job is %s. %s", job.state, note, extra=about(job))


def _give_up(session: Session, job: Job, sentence: str) -> None:
    match job:
        case IssueJob():
            runs.give_up(session, job, sentence)
        case PullRequestJob():
            reviews.give_up(session, job, sentence)
        case ComparisonJob():
            comparisons.give_up(session, job, sentence)


def drain(store: Store, settings: Settings) -> int:
    """Send what is due now, with no consumer running. Returns how many jobs are left."""
    github = GitHub(settings)
    # Nothing renews these leases, so they are long.
    while job := claim(store, jobs.OUTBOX, settings.lease_seconds * 10):
        attempt(job, store, settings, lambda job: outbox.send(job, store, settings, github))
    return sum(job.lane == jobs.OUTBOX for job in store.queue(limit=100_000))


def cut_waits_short(store: Store, settings: Settings) -> None:
    """A restart is how an operator mends things, so no job should sit out a long wait after it."""
    soon = time.time() + settings.retry_seconds
    late = update(Job).where(Job.state == JobState.WAITING, Job.due_at > soon)
    with store.write() as session:
        session.execute(late.values(due_at=soon))


def revive(store: Store, ids: list[int]) -> int:
    """Give jobs that were set aside new attempts: those named, or all."""
    with store.write() as session:
        aside = {
            job.id: job for job in session.scalars(select(Job).filter_by(state=JobState.SET_ASIDE))
        }
        if unknown := [str(number) for number in ids if number not in aside]:
            raise BadInput(f"Not set aside: job {', '.join(unknown)}. See `tvm-repro jobs`.")
        for number in ids or aside:
            jobs.retry(aside[number], 0, "")
            aside[number].attempts = 0
        return len(ids or aside)


def pause_github(session: Session, limit: RateLimited, otherwise: float) -> float:
    """Every request waits, since pressing on risks a ban."""
    last = marks.get(session, marks.GITHUB_PAUSE_SECONDS, 0)
    in_a_row = time.time() < marks.get(session, marks.GITHUB_PAUSE, 0) + otherwise
    seconds = limit.pause(last if in_a_row else 0, otherwise)
    marks.put(session, marks.GITHUB_PAUSE, time.time() + seconds)
    marks.put(session, marks.GITHUB_PAUSE_SECONDS, seconds)
    return seconds


def github_is_paused(session: Session) -> bool:
    return bool(marks.get(session, marks.GITHUB_PAUSE, 0) > time.time())


def about(job: Job) -> dict[str, object]:
    return {"job": job.id, "kind": job.kind, "issue": job.about}
