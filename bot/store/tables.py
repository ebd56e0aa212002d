"""Every table. Times are seconds since the epoch."""

import time
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import BigInteger, Double, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from bot.store.columns import Json, Prose
from workers.model.case import Case, CaseFile
from workers.model.changes import Comparison, Review
from workers.model.findings import Findings
from workers.model.value import Value


class Table(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: Prose, float: Double}


class RepositoryName(Table):
    """A repository's present or former name, in lower case, and whether it is private."""

    __tablename__ = "repository_names"

    name: Mapped[str] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(BigInteger)
    private: Mapped[bool] = mapped_column(default=True)
    read_at: Mapped[float] = mapped_column(default=0)
    """When GitHub said so."""


class Downloads(Value):
    """All that a report's links gave. Its Case keeps only the files that a program may open."""

    files: tuple[CaseFile, ...] = ()


class Investigation(Table):
    """All that is known of one issue. A repository's id outlives its name."""

    __tablename__ = "investigations"
    __table_args__ = (UniqueConstraint("repository_id", "number", name="one_per_issue"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(BigInteger)
    repository: Mapped[str]
    number: Mapped[int]
    title: Mapped[str] = mapped_column(default="")
    author: Mapped[str] = mapped_column(default="")
    url: Mapped[str] = mapped_column(default="")
    open: Mapped[bool] = mapped_column(default=True)
    locked: Mapped[bool] = mapped_column(default=False)

    report_digest: Mapped[str] = mapped_column(default="")
    """Of the text last sent to intake."""
    fingerprint: Mapped[str] = mapped_column(default="")
    """Of the Case that the reporter's own text last gave, before any command changed it."""
    replacement: Mapped[str] = mapped_column(default="")
    downloads: Mapped[Downloads | None] = mapped_column(Json(Downloads))
    case: Mapped[Case | None] = mapped_column(Json(Case))
    findings: Mapped[Findings | None] = mapped_column(Json(Findings))
    problem: Mapped[str] = mapped_column(default="")
    """Why the last run ended without Findings."""

    public: Mapped[bool] = mapped_column(default=False)
    """The bot may speak on the issue. A backlog run leaves this off unless told to post."""
    muted: Mapped[bool] = mapped_column(default=False)
    retracted: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[float] = mapped_column(default=time.time)
    updated_at: Mapped[float] = mapped_column(default=time.time)

    @property
    def is_pull_request(self) -> bool:
        return False

    @property
    def is_followed(self) -> bool:
        """Whether the bot may start work on it without being asked."""
        return self.open and not (self.locked or self.muted or self.retracted)


class Facet(Table):
    """One thing to find an investigation by: see `bot.store.facets`."""

    __tablename__ = "facets"

    kind: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str] = mapped_column(primary_key=True)
    investigation_id: Mapped[int] = mapped_column(
        ForeignKey("investigations.id"), primary_key=True, index=True
    )


class Retraction(Table):
    __tablename__ = "retractions"

    id: Mapped[int] = mapped_column(primary_key=True)
    investigation_id: Mapped[int] = mapped_column(ForeignKey("investigations.id"), index=True)
    login: Mapped[str]
    reason: Mapped[str]
    findings: Mapped[Findings] = mapped_column(Json(Findings))
    created_at: Mapped[float] = mapped_column(default=time.time)

    investigation: Mapped[Investigation] = relationship(lazy="joined")


class ReviewedPullRequest(Table):
    """One that has been sent to review."""

    __tablename__ = "pull_requests"
    __table_args__ = (UniqueConstraint("repository_id", "number", name="one_per_pull_request"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    repository_id: Mapped[int] = mapped_column(BigInteger)
    repository: Mapped[str]
    number: Mapped[int]
    title: Mapped[str]
    url: Mapped[str]
    head: Mapped[str]
    """The commit last sent to review. `review` may be of an earlier one."""
    review: Mapped[Review | None] = mapped_column(Json(Review))
    open: Mapped[bool] = mapped_column(default=True)
    updated_at: Mapped[float] = mapped_column(default=time.time)

    @property
    def is_pull_request(self) -> bool:
        return True


class ComparisonPart(Table):
    """One job's share of the comparison of two releases."""

    __tablename__ = "comparison_parts"

    id: Mapped[int] = mapped_column(primary_key=True)
    old: Mapped[str]
    new: Mapped[str] = mapped_column(index=True)
    of_cause: Mapped[bool] = mapped_column(default=False)
    found: Mapped[Comparison | None] = mapped_column(Json(Comparison))
    created_at: Mapped[float] = mapped_column(default=time.time)


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    SET_ASIDE = "set-aside"


class JobSubject(StrEnum):
    ISSUE = "issue"
    PULL_REQUEST = "pull-request"
    COMPARISON = "comparison"


class Job(Table):
    """One piece of work for the bot's consumer or for a worker. Its class says what it is about."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index("jobs_by_turn", "state", "lane", "priority", "id"),
        Index("jobs_by_age", "kind", "created_at"),
    )

    __mapper_args__ = {"polymorphic_on": "subject", "with_polymorphic": "*"}

    id: Mapped[int] = mapped_column(primary_key=True)
    subject: Mapped[str]
    kind: Mapped[str]
    lane: Mapped[str]
    priority: Mapped[int]
    device: Mapped[str] = mapped_column(default="")
    payload: Mapped[str] = mapped_column(default="{}", deferred=True)
    command_id: Mapped[int | None] = mapped_column(BigInteger)
    """The comment that asked for this, and is owed a reply."""
    charged_to: Mapped[str | None]
    """The login whose quota this run counts against."""

    state: Mapped[str] = mapped_column(default=JobState.WAITING)
    due_at: Mapped[float] = mapped_column(default=time.time)
    """When a waiting job may start, or a running job's lease ends."""
    lease: Mapped[str] = mapped_column(default="")
    attempts: Mapped[int] = mapped_column(default=0)
    postponements: Mapped[int] = mapped_column(default=0)
    note: Mapped[str] = mapped_column(default="")
    """Its progress, or why it last stopped."""
    created_at: Mapped[float] = mapped_column(default=time.time)
    started_at: Mapped[float | None]

    @property
    def about(self) -> str:
        """Its subject, as logs and `tvm-repro jobs` name it."""
        raise NotImplementedError


class ThreadJob(Job):
    """Work on an issue or a pull request, which GitHub numbers together."""

    __mapper_args__ = {"polymorphic_abstract": True}

    repository_id: Mapped[int] = mapped_column(BigInteger, nullable=True)
    repository: Mapped[str] = mapped_column(nullable=True)
    number: Mapped[int] = mapped_column(nullable=True)

    @property
    def about(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def is_pull_request(self) -> bool:
        return isinstance(self, PullRequestJob)


Index("jobs_by_issue", ThreadJob.repository_id, ThreadJob.number, Job.state)


class IssueJob(ThreadJob):
    __mapper_args__ = {"polymorphic_identity": JobSubject.ISSUE}


class PullRequestJob(ThreadJob):
    __mapper_args__ = {"polymorphic_identity": JobSubject.PULL_REQUEST}


class ComparisonJob(Job):
    """One part of the comparison of a new release with the one before it."""

    __mapper_args__ = {"polymorphic_identity": JobSubject.COMPARISON}

    release: Mapped[str] = mapped_column(nullable=True)
    part_id: Mapped[int] = mapped_column(nullable=True)

    @property
    def about(self) -> str:
        return f"release {self.release}"


class Delivery(Table):
    __tablename__ = "deliveries"

    guid: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[float] = mapped_column(default=time.time, index=True)


class HandledCommand(Table):
    """A comment whose command has been dealt with, so that none is obeyed twice."""

    __tablename__ = "commands"
    __table_args__ = (Index("commands_by_login", "login", "created_at"),)

    comment_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    login: Mapped[str]
    started_work: Mapped[bool]
    created_at: Mapped[float] = mapped_column(default=time.time)


class Mark(Table):
    """A small named value that must survive a restart: a cursor, a deadline or a total."""

    __tablename__ = "marks"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
