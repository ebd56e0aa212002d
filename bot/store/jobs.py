"""The queue. Whoever runs a job holds a lease on it, and a result counts only under that lease."""

import time
import uuid
from collections.abc import Iterable
from enum import IntEnum
from typing import Protocol, TypeVar

from sqlalchemy import ColumnElement, Select, bindparam, exists, insert, select
from sqlalchemy.orm import Session

from bot.store.tables import (
    ComparisonJob,
    ComparisonPart,
    Job,
    JobState,
    JobSubject,
    Table,
    ThreadJob,
)
from workers.model.order import ComparisonOrder, Stage
from workers.model.value import Value
from workers.queue.lanes import CHANGES_LANE

J = TypeVar("J", bound=Job)

LOOK, INTAKE, PUBLISH, REPLY, REACT = "look", "intake", "publish", "reply", "react"
REVIEW, POST_REVIEW, COMPARE = "review", "post-review", "compare"
ERASE, OUTBOX = "erase", "outbox"
LANES = {LOOK: LOOK, INTAKE: INTAKE, ERASE: ERASE}
LANES |= dict.fromkeys((PUBLISH, REPLY, REACT, POST_REVIEW), OUTBOX)
LANES |= {stage.value: stage.queue for stage in Stage}
LANES |= dict.fromkeys((REVIEW, COMPARE), CHANGES_LANE)
STAGES = tuple(stage.value for stage in Stage)
WORKER_KINDS = (*STAGES, REVIEW, COMPARE)
UNFINISHED = (JobState.WAITING, JobState.RUNNING)
ENDED = (JobState.DONE, JobState.CANCELLED)

_jobs = Table.metadata.tables[Job.__tablename__]
_earlier = _jobs.alias()
_BLOCKED = exists().where(
    _earlier.c.repository_id == _jobs.c.repository_id,
    _earlier.c.number == _jobs.c.number,
    _earlier.c.state.in_(UNFINISHED),
    # Written so that SQLite searches the issue's few jobs, and not the whole lane.
    _earlier.c.lane.concat("") == _jobs.c.lane,
    _earlier.c.id < _jobs.c.id,
)
# Built once, since building them would be most of what a delivery costs.
_INSERT = insert(_jobs)
_WAITING_TWIN = select(_jobs.c.id).filter_by(
    state=JobState.WAITING,
    **{name: bindparam(name) for name in ("repository_id", "number", "kind", "payload")},
)


class Priority(IntEnum):
    COMMAND = 0
    REPORT = 1
    WATCH = 2
    COMPARISON = 3


class IssueKey(Protocol):
    """Names an issue or a pull request."""

    @property
    def repository_id(self) -> int: ...
    @property
    def repository(self) -> str: ...
    @property
    def number(self) -> int: ...
    @property
    def is_pull_request(self) -> bool: ...


def add(
    session: Session,
    issue: IssueKey,
    kind: str,
    payload: Value | None = None,
    priority: int = Priority.REPORT,
    **columns: object,
) -> None:
    columns |= {"repository": issue.repository, "lane": LANES[kind], "priority": int(priority)}
    columns["subject"] = JobSubject.PULL_REQUEST if issue.is_pull_request else JobSubject.ISSUE
    session.connection().execute(_INSERT, _identity(issue, kind, payload) | columns)


def add_comparison(session: Session, part: ComparisonPart, order: ComparisonOrder) -> None:
    job = ComparisonJob(release=part.new, part_id=part.id, payload=order.model_dump_json())
    job.kind, job.lane, job.priority = COMPARE, LANES[COMPARE], int(Priority.COMPARISON)
    session.add(job)


def add_once(
    session: Session,
    issue: IssueKey,
    kind: str,
    payload: Value | None = None,
    priority: int = Priority.REPORT,
) -> None:
    """For work that reads the newest state when it starts: one waiting job does for many."""
    if not session.scalar(_WAITING_TWIN, _identity(issue, kind, payload)):
        add(session, issue, kind, payload, priority)


def unfinished(session: Session, issue: IssueKey, kinds: Iterable[str]) -> list[ThreadJob]:
    query = _of_issue(issue).where(Job.state.in_(UNFINISHED), Job.kind.in_(kinds))
    return list(session.scalars(query.order_by(Job.id)))


def of_kinds(session: Session, issue: IssueKey, kinds: Iterable[str]) -> list[ThreadJob]:
    """In any state."""
    return list(session.scalars(_of_issue(issue).where(Job.kind.in_(kinds)).order_by(Job.id)))


def drop_set_aside(session: Session, issue: IssueKey, kinds: Iterable[str]) -> None:
    query = _of_issue(issue).where(Job.state == JobState.SET_ASIDE, Job.kind.in_(kinds))
    for job in session.scalars(query):
        finish(job, JobState.CANCELLED)


def running(session: Session, lanes: Iterable[str]) -> list[Job]:
    query = select(Job).where(Job.state == JobState.RUNNING, Job.lane.in_(lanes))
    return list(session.scalars(query))


def next_due(session: Session, lane: str, *conditions: ColumnElement[bool]) -> Job | None:
    """Within a lane, the jobs of one issue run one at a time and in order."""
    query = select(Job).where(
        Job.state == JobState.WAITING, Job.lane == lane, Job.due_at <= time.time(), ~_BLOCKED
    )
    return session.scalar(query.where(*conditions).order_by(Job.priority, Job.id).limit(1))


def lease(job: Job, seconds: float) -> None:
    """The attempt is counted first, so a job that kills its runner is counted too."""
    job.state, job.lease, job.note = JobState.RUNNING, uuid.uuid4().hex, ""
    job.started_at = time.time()
    job.due_at = job.started_at + seconds
    job.attempts += 1


def held(session: Session, job: J) -> J | None:
    """The job's row, unless it was cancelled or given to another since `job` was leased."""
    row = session.get(type(job), job.id)
    return row if row and row.state == JobState.RUNNING and row.lease == job.lease else None


def finish(job: Job, state: JobState = JobState.DONE, note: str = "") -> None:
    job.state, job.note = state, note
    if state != JobState.SET_ASIDE:
        job.payload = "{}"


def retry(job: Job, seconds: float, note: str) -> None:
    job.state, job.due_at, job.note = JobState.WAITING, time.time() + seconds, note
    job.lane = LANES[job.kind]  # It may have run on the idle worker of another.


def postpone(job: Job, seconds: float, note: str) -> None:
    """Put a job back through no fault of its own: the attempt does not count."""
    retry(job, seconds, note)
    job.attempts -= 1
    job.postponements += 1


def _identity(issue: IssueKey, kind: str, payload: Value | None) -> dict[str, object]:
    return {
        "repository_id": issue.repository_id,
        "number": issue.number,
        "kind": str(kind),
        "payload": payload.model_dump_json() if payload else "{}",
    }


def _of_issue(issue: IssueKey) -> Select[ThreadJob]:
    return select(ThreadJob).filter_by(repository_id=issue.repository_id, number=issue.number)
