"""Verify a delivery, and store it with its job. Nothing here waits for GitHub or Redis."""

import hashlib
import hmac
import json
from typing import Any
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy.orm import Session

from bot import commands
from bot.github.values import OWN_PREFIX
from bot.service.payloads import Look
from bot.settings import Settings
from bot.store import Store, investigations, jobs, marks
from bot.store.tables import Delivery
from workers.errors import BadInput

STARTING = ("opened", "edited", "reopened")
FOLLOWED = {
    "issues": (*STARTING, "closed", "locked", "unlocked", "deleted", "transferred"),
    "issue_comment": ("created", "edited", "deleted"),
}


class _Repository(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    full_name: str = Field(max_length=200)


class _Issue(BaseModel):
    number: int = Field(gt=0, lt=2**31)
    pull_request: Any = None


class _User(BaseModel):
    type: str = ""


class _Comment(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    body: str | None = None
    user: _User | None = None


class IssueEvent(BaseModel):
    action: str
    origin: _Repository = Field(alias="repository")
    issue: _Issue
    comment: _Comment | None = None

    @property
    def repository_id(self) -> int:
        return self.origin.id

    @property
    def repository(self) -> str:
        return self.origin.full_name

    @property
    def number(self) -> int:
        return self.issue.number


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


def accept(store: Store, settings: Settings, name: str, guid: str, payload: dict[str, Any]) -> str:
    """What became of the delivery: queued, duplicate or ignored."""
    if name == "release" and payload.get("action") == "published":
        release = payload.get("release")
        if isinstance(release, dict) and not release.get("prerelease"):
            with store.write() as session:
                marks.put(session, "due:watch", 0)
            return "queued"
    if payload.get("action") not in FOLLOWED.get(name, ()):
        return "ignored"
    try:
        event = IssueEvent.model_validate(payload)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise BadInput(f"The {name} event has no valid `{field}`.") from None
    if event.issue.pull_request or _by_a_bot(event.comment):
        return "ignored"
    command = event.comment if event.comment and commands.parse(event.comment.body) else None
    hint = Look(
        start=name == "issues" and event.action in STARTING,
        comment_id=command.id if command and event.action == "created" else None,
    )
    with store.write() as session:
        if not _is_served(session, settings, event):
            return "ignored"
        if not (hint.start or command or investigations.find(session, event)):
            return "ignored"
        if guid:
            if session.get(Delivery, guid) is not None:
                return "duplicate"
            session.add(Delivery(guid=guid))
        priority = jobs.Priority.COMMAND if command else jobs.Priority.REPORT
        jobs.add_once(session, event, jobs.LOOK, hint, priority)
    return "queued"


def _by_a_bot(comment: _Comment | None) -> bool:
    if not comment:
        return False
    is_app = comment.user is not None and comment.user.type == "Bot"
    return is_app or (comment.body or "").startswith(OWN_PREFIX)


def _is_served(session: Session, settings: Settings, event: IssueEvent) -> bool:
    """By name; or by id, for a repository renamed since the operator named it."""
    names = [name.lower() for name in settings.repositories]
    return event.repository.lower() in names or any(
        marks.get(session, f"repository:{name}") == event.repository_id for name in names
    )
