"""Whether the parts that have no port are alive: each leaves the time in the database."""

import time

from sqlalchemy.orm import Session

from bot.store import marks

ALIVE_SECONDS = 5
SILENT_SECONDS = 60
PARTS = ("consumer", "scheduler")


def beat(session: Session, part: str) -> None:
    marks.put(session, f"alive:{part}", time.time())


def is_alive(session: Session, part: str) -> bool:
    return bool(time.time() - marks.get(session, f"alive:{part}", 0) < SILENT_SECONDS)


def summary(session: Session) -> dict[str, object]:
    workers = marks.get(session, "workers", {}) if is_alive(session, "consumer") else {}
    return {part: is_alive(session, part) for part in PARTS} | {"workers": workers}
