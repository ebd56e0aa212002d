"""Verify a delivery, and store it with its job. Nothing here waits for GitHub or Redis."""

import asyncio
import hashlib
import hmac
import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from pydantic import AliasChoices, BaseModel, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from bot import commands
from bot.github.values import OWN_PREFIX, Repository
from bot.service.issues import reviews
from bot.service.payloads import SyncRequest
from bot.settings import Settings
from bot.store import Store, investigations, jobs, marks, repositories
from bot.store.tables import Delivery
from bot.thread.requests import works_on_pull_request
from workers.errors import BadInput

STARTING = ("opened", "edited", "reopened")
FOLLOWED = {
    "issues": (*STARTING, "closed", "locked", "unlocked", "deleted", "transferred"),
    "issue_comment": ("created", "edited", "deleted"),
    "pull_request": ("opened", "reopened", "synchronize", "closed"),
    "repository": ("privatized", "publicized", "deleted"),
}


class _DeliveredRepository(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    full_name: str = Field(max_length=200)
    private: bool = False


class _RepositoryEvent(BaseModel):
    action: str
    origin: _DeliveredRepository = Field(alias="repository")

    def now_private(self) -> Repository | None:
        """Deliveries can be late, so one may hide a repository, but none can show it again."""
        if self.origin.private:
            return Repository(id=self.origin.id, name=self.origin.full_name, private=True)
        return None


class _DeliveredIssue(BaseModel):
    number: int = Field(gt=0, lt=2**31)
    pull_request: Any = None


class _DeliveredUser(BaseModel):
    type: str = ""


class _DeliveredComment(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    body: str | None = None
    user: _DeliveredUser | None = None


class IssueEvent(_RepositoryEvent):
    issue: _DeliveredIssue = Field(validation_alias=AliasChoices("issue", "pull_request"))
    comment: _DeliveredComment | None = None
    pull_request: Any = None

    @property
    def is_pull_request(self) -> bool:
        return bool(self.pull_request or self.issue.pull_request)

    @property
    def repository_id(self) -> int:
        return self.origin.id

    @property
    def repository(self) -> str:
        return self.origin.full_name

    @property
    def number(self) -> int:
        return self.issue.number


@dataclass(eq=False)
class Arrival:
    guid: str
    event: IssueEvent | None = None
    """None for an event about a release or a whole repository."""
    hint: SyncRequest | None = None
    chore: str = ""
    """The scheduler's chore that the event makes due."""
    now_private: Repository | None = None
    is_command: bool = False
    result: str = "not-stored"


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def decode(body: bytes) -> dict[str, Any]:
    """From either content type. The header is not signed, so the body decides."""
    try:
        is_form = body.startswith(b"payload=")
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
    except (ValueError, KeyError, RecursionError):
        payload = None
    if not isinstance(payload, dict):
        raise BadInput("The body is not a JSON object, nor a form with one as its `payload`.")
    return payload


def interpret(name: str, guid: str, payload: dict[str, Any]) -> Arrival | None:
    """None for a delivery that is of no interest."""
    if name == "release" and payload.get("action") == "published":
        release = payload.get("release")
        is_final = isinstance(release, dict) and not release.get("prerelease")
        return Arrival(guid, chore="watch") if is_final else None
    if payload.get("action") not in FOLLOWED.get(name, ()):
        return None
    try:
        if name == "repository":
            now_private = _RepositoryEvent.model_validate(payload).now_private()
            return Arrival(guid, chore="catch-up", now_private=now_private)
        event = IssueEvent.model_validate(payload)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise BadInput(f"The {name} event has no valid `{field}`.") from None
    if name == "pull_request":
        hint = SyncRequest(start=event.action != "closed")
        return Arrival(guid, event, hint, now_private=event.now_private())
    parsed = commands.parse(event.comment.body) if event.comment else None
    if _by_a_bot(event.comment) or (event.is_pull_request and not works_on_pull_request(parsed)):
        return None
    command = event.comment if parsed else None
    hint = SyncRequest(
        start=name == "issues" and event.action in STARTING,
        comment_id=command.id if command and event.action == "created" else None,
    )
    return Arrival(guid, event, hint, now_private=event.now_private(), is_command=bool(command))


class Inbox:
    """Deliveries that arrive together share a transaction, and so one wait for the database."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._waiting: list[Arrival] = []
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[None] | None = None
        """The transaction that those who are waiting will be in."""

    async def put(self, arrival: Arrival) -> str:
        """Once it is committed: queued, duplicate or ignored. Otherwise not-stored."""
        self._waiting.append(arrival)
        if self._next is None:
            self._next = asyncio.create_task(self._store_waiting())
        await asyncio.shield(self._next)
        return arrival.result

    async def _store_waiting(self) -> None:
        async with self._turn:
            batch, self._waiting, self._next = self._waiting, [], None
            with suppress(OperationalError):
                await asyncio.to_thread(self._commit, batch)

    def _commit(self, batch: list[Arrival]) -> None:
        with self._store.write() as session:
            guids = [arrival.guid for arrival in batch]
            known = set(session.scalars(select(Delivery.guid).where(Delivery.guid.in_(guids))))
            seen = set(known)
            results = [self._keep(session, arrival, seen) for arrival in batch]
            session.add_all(Delivery(guid=guid) for guid in seen - known)
        for arrival, result in zip(batch, results, strict=True):
            arrival.result = result

    def _keep(self, session: Session, arrival: Arrival, seen: set[str]) -> str:
        event, hint = arrival.event, arrival.hint
        if arrival.now_private:
            repositories.note(session, arrival.now_private)
        if not (event and hint):
            marks.put(session, f"due:{arrival.chore}", 0)
            return "queued"
        if not _is_served(session, self._settings, event):
            return "ignored"
        if event.is_pull_request:
            wanted = self._settings.auto_review or reviews.is_followed(session, event)
        else:
            wanted = hint.start or investigations.find(session, event) is not None
        if not (wanted or arrival.is_command):
            return "ignored"
        if arrival.guid in seen:
            return "duplicate"
        if arrival.guid:
            seen.add(arrival.guid)
        priority = jobs.Priority.COMMAND if arrival.is_command else jobs.Priority.REPORT
        jobs.add_once(session, event, jobs.LOOK, hint, priority)
        return "queued"


def _by_a_bot(comment: _DeliveredComment | None) -> bool:
    if not comment:
        return False
    is_app = comment.user is not None and comment.user.type == "Bot"
    return is_app or (comment.body or "").startswith(OWN_PREFIX)


def _is_served(session: Session, settings: Settings, event: IssueEvent) -> bool:
    """By name; or by id, for a repository renamed since the operator named it."""
    names = [name.lower() for name in settings.repositories]
    return event.repository.lower() in names or any(
        repositories.id_of(session, name) == event.repository_id for name in names
    )
