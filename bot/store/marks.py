"""Small named values that survive a restart."""

import json
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.store.tables import Mark

BEGAN = "began"
"""When the service first ran. Older issues and commands are not its to answer unasked."""
INDEX_VERSION = "index-version"
GITHUB_PAUSE = "github-paused-until"
GITHUB_PAUSE_SECONDS = "github-paused-for"


def get(session: Session, name: str, default: Any = None) -> Any:
    mark = session.get(Mark, name)
    return json.loads(mark.value) if mark else default


def put(session: Session, name: str, value: object) -> None:
    session.merge(Mark(name=name, value=json.dumps(value)))


def increase(session: Session, name: str, amount: float = 1) -> None:
    put(session, name, get(session, name, 0) + amount)


def under(session: Session, prefix: str) -> dict[str, Any]:
    found = session.scalars(select(Mark).where(Mark.name.startswith(prefix, autoescape=True)))
    return {mark.name.removeprefix(prefix): json.loads(mark.value) for mark in found}
