"""Daily allowances, so that nobody can fill the queue or make the bot chatter."""

import time

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from bot.settings import Settings
from bot.store import Job, jobs
from bot.store.tables import HandledCommand
from workers.model.order import Stage

DAY = 24 * 3600


class OverQuota(Exception):
    def __init__(self, whose: str, seconds: float) -> None:
        super().__init__(f"Waiting for {whose} daily quota.")
        self.seconds = seconds


def check_automatic_run(session: Session, settings: Settings, author: str) -> None:
    """Raises OverQuota, with the time until a counted run is a day old."""
    now = time.time()
    runs = Job.kind.in_((Stage.MATRIX, jobs.REVIEW))
    today = select(Job.created_at).where(runs, Job.created_at > now - DAY)
    for whose, counted, quota in (
        ("the author's", Job.charged_to == author, settings.author_quota),
        ("the bot's", Job.charged_to.is_not(None), settings.daily_quota),
    ):
        newest_first = today.where(counted).order_by(Job.created_at.desc())
        if last_allowed := session.scalar(newest_first.offset(quota - 1).limit(1)):
            raise OverQuota(whose, last_allowed + DAY - now)


def reruns_today(session: Session, login: str) -> int:
    return _commands_today(session, login, started_work=True)


def idle_answers_today(session: Session, login: str) -> int:
    return _commands_today(session, login, started_work=False)


def _commands_today(session: Session, login: str, started_work: bool) -> int:
    query = select(func.count()).where(
        HandledCommand.login == login,
        HandledCommand.started_work == started_work,
        HandledCommand.created_at > time.time() - DAY,
    )
    return session.scalar(query) or 0
