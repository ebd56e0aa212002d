"""Reviews of pull requests: when one starts, and what becomes of its result."""

import logging
import time

from sqlalchemy.orm import Session

from bot.commands import Action, Command
from bot.comment import changes as comment
from bot.github.client import GitHub
from bot.github.values import Issue
from bot.service.issues import quotas, runs
from bot.service.issues.slash_commands import OVER_QUOTA, Request, acknowledge, new_commands
from bot.service.payloads import ReviewComment, SyncRequest, Work
from bot.settings import Settings
from bot.store import Job, JobState, Store, changes, jobs
from bot.store.jobs import Priority
from bot.store.tables import PullRequest
from workers.model.case import Case
from workers.model.changes import Review, Status
from workers.model.order import Order, Stage

log = logging.getLogger(__name__)

NOT_ALLOWED = "That takes the triage role or higher, or being the pull request's author."


def is_review(command: object) -> bool:
    return isinstance(command, Command) and command.action == Action.REVIEW


def is_followed(session: Session, pull: jobs.IssueKey) -> bool:
    return changes.pull_request(session, pull) is not None


def sync_pull_request(job: Job, store: Store, settings: Settings, github: GitHub) -> None:
    hint = SyncRequest.model_validate_json(job.payload)
    pull = github.issue(job.repository, job.number, pull_request=True)
    if pull.locked:
        return
    found = new_commands(pull, github.comments(pull), hint.comment_id, store, settings, github)
    requests = [request for request in found if is_review(request.command)]
    with store.read() as session:
        reviewed = row.head if (row := changes.pull_request(session, pull)) else None
    automatic = settings.auto_review and pull.open and (hint.start or reviewed)
    if not (requests or automatic or reviewed):
        return
    if (head := github.head_of(pull)) == reviewed and not requests:
        return
    stored = store.reproductions(pull.repository_id)
    with store.write() as session:
        asked = [r.comment.id for r in requests if _accept(session, settings, pull, r)]
        if not asked and head == reviewed:
            return
        # Whoever asked for the review that is cancelled here gets the newer one.
        for older in jobs.unfinished(session, pull, [Stage.REVIEW]):
            jobs.finish(older, JobState.CANCELLED)
            asked += [older.command_id] if older.command_id else []
        jobs.drop_set_aside(session, pull, [Stage.REVIEW])
        if asked or (automatic and _within_quota(session, settings, pull)):
            _follow(session, pull, head)
            order = Order(stage=Stage.REVIEW, case=Case(), change=f"#{pull.number}", stored=stored)
            jobs.add(
                session,
                pull,
                Stage.REVIEW,
                Work(order=order, chain=False),
                Priority.COMMAND if asked else Priority.WATCH,
                command_id=max(asked, default=None),
                charged_to=None if asked else pull.author,
            )


def settle(session: Session, job: Job, review: Review, seconds: float) -> None:
    runs.finish_stage(session, job, seconds)
    if row := changes.pull_request(session, job):
        row.review, row.updated_at = review, time.time()
    ran = any(test.after != Status.NOT_RUN for test in review.tests)
    payload = ReviewComment(
        text=comment.review(review),
        is_news=bool(ran or review.fixes or review.breaks or review.unfixed),
        command_id=job.command_id,
    )
    jobs.add(session, job, jobs.POST_REVIEW, payload, job.priority)


def _accept(session: Session, settings: Settings, pull: Issue, request: Request) -> bool:
    login, refusal = request.comment.author, None
    if not request.by_maintainer and login != pull.author:
        refusal = request.denial if request.by_maintainer is None else NOT_ALLOWED
    elif not request.by_maintainer and quotas.reruns_today(session, login) >= settings.rerun_quota:
        refusal = OVER_QUOTA.format(settings.rerun_quota)
    if acknowledge(session, pull, request, refusal) and refusal:
        runs.reply(session, pull, request.comment.id, refusal)
    return not refusal


def _within_quota(session: Session, settings: Settings, pull: Issue) -> bool:
    try:
        quotas.check_automatic_run(session, settings, pull.author)
    except quotas.OverQuota:  # Waiting would hold up a maintainer's command behind it.
        log.info("%s#%s is not reviewed: a daily quota is used up.", pull.repository, pull.number)
        return False
    return True


def _follow(session: Session, pull: Issue, head: str) -> None:
    row = changes.pull_request(session, pull) or PullRequest(
        repository_id=pull.repository_id, number=pull.number
    )
    row.repository, row.title, row.url = pull.repository, pull.title, pull.url
    row.head, row.updated_at = head, time.time()
    session.add(row)
