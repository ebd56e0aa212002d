"""Reviews of pull requests: when one starts or stops, and what becomes of its result."""

import logging
import time

from sqlalchemy.orm import Session

from bot.commands import Action
from bot.comment.text import prose
from bot.github.client import GitHub
from bot.github.values import Issue
from bot.service.issues import erasure, quotas, runs
from bot.service.issues.slash_commands import acknowledge, new_commands
from bot.service.payloads import ReviewComment, SyncRequest
from bot.settings import Settings
from bot.store import JobState, PullRequestJob, Store, changes, jobs, tables
from bot.store.jobs import Priority
from bot.thread import effects, permissions
from bot.thread.requests import CommandRequest, works_on_pull_request
from workers.model.changes import Review
from workers.model.order import ReviewOrder

log = logging.getLogger(__name__)

CLOSED = "The review was stopped, because the pull request was closed."
PRIVATE = (
    "Workers hold no GitHub credential, so they fetch a private repository's pull requests only "
    "from `TVM_REPRO_TVM_GIT`. The bot's operator can set that to a mirror of this repository."
)


def is_followed(session: Session, pull: jobs.IssueKey) -> bool:
    return changes.pull_request(session, pull) is not None


def sync_pull_request(
    job: PullRequestJob, store: Store, settings: Settings, github: GitHub
) -> None:
    hint = SyncRequest.model_validate_json(job.payload)
    pull = github.issue(job.repository, job.number, pull_request=True)
    with store.write() as session:
        row = changes.pull_request(session, pull)
        reviewed = _track(session, row, pull) if row else None
        starts = hint.start and not erasure.is_forgotten(session, pull)
    if pull.locked:
        return
    found = new_commands(pull, github.comments(pull), hint.comment_id, store, settings, github)
    requests = [request for request in found if works_on_pull_request(request.command)]
    automatic = settings.auto_review and pull.open and bool(starts or row)
    if not (requests or automatic or (row and pull.open)):
        return
    described = github.pull_request(pull.repository, pull.number)
    is_new = pull.open and described.head != reviewed
    if not (requests or is_new):
        return
    order = ReviewOrder(pull_request=described, stored=store.reproductions(pull.repository_id))
    with store.write() as session:
        if is_new:
            # Whoever asked for the review of an older head gets this one.
            asked = _stop(session, pull)
            if asked or (automatic and _within_quota(session, settings, pull)):
                _start(session, pull, order, max(asked, default=None))
        for request in requests:
            _obey(session, settings, pull, order, request)


def settle(session: Session, job: PullRequestJob, review: Review, seconds: float) -> None:
    runs.finish_stage(session, job, seconds)
    if row := changes.pull_request(session, job):
        row.review, row.updated_at = review, time.time()
    wish = ReviewComment(is_news=effects.is_news(review), command_id=job.command_id)
    jobs.add(session, job, jobs.POST_REVIEW, wish, job.priority)


def give_up(session: Session, job: PullRequestJob, sentence: str) -> None:
    if job.kind == jobs.REVIEW and job.command_id:
        is_private = not ReviewOrder.model_validate_json(job.payload).pull_request.clone_url
        text = f"{sentence} {PRIVATE}" if is_private else sentence
        runs.reply(session, job, job.command_id, prose(text))


def _track(session: Session, row: tables.ReviewedPullRequest, pull: Issue) -> str | None:
    """Keep what GitHub now says. Returns the head that needs no further review, if there is one."""
    was_open = row.open
    row.repository, row.title, row.url, row.open = pull.repository, pull.title, pull.url, pull.open
    # A review that was asked for after the closing goes on.
    if pull.locked or (was_open and not pull.open):
        for command_id in _stop(session, pull):
            runs.reply(session, pull, command_id, CLOSED)
    if pull.open and not was_open and not jobs.unfinished(session, pull, [jobs.REVIEW]):
        return row.review.sha if row.review else None
    return row.head


def _obey(
    session: Session, settings: Settings, pull: Issue, order: ReviewOrder, request: CommandRequest
) -> None:
    cancels = request.action == Action.CANCEL
    stops_one = cancels and bool(jobs.unfinished(session, pull, [jobs.REVIEW]))
    refusal = permissions.refusal_on_pull_request(
        request,
        pull.author,
        stops_a_review=stops_one,
        reruns=quotas.reruns_today(session, request.comment.author),
        quota=settings.rerun_quota,
    )
    if not acknowledge(session, pull, request, refusal):
        return
    if refusal:
        runs.reply(session, pull, request.comment.id, refusal)
    elif cancels:
        for command_id in _stop(session, pull):
            runs.reply(session, pull, command_id, effects.CANCELLED)
        answer = effects.STOPPED if stops_one else effects.NOTHING_TO_STOP
        runs.reply(session, pull, request.comment.id, answer)
    else:
        _stop(session, pull)
        _start(session, pull, order, request.comment.id)


def _stop(session: Session, pull: Issue) -> list[int]:
    """Cancel its reviews. Returns the ids of the comments that had asked for them."""
    jobs.drop_set_aside(session, pull, [jobs.REVIEW])
    stopped = jobs.unfinished(session, pull, [jobs.REVIEW])
    for job in stopped:
        jobs.finish(job, JobState.CANCELLED)
    return [job.command_id for job in stopped if job.command_id]


def _start(session: Session, pull: Issue, order: ReviewOrder, command_id: int | None) -> None:
    row = changes.pull_request(session, pull) or tables.ReviewedPullRequest(
        repository_id=pull.repository_id, number=pull.number
    )
    row.repository, row.title, row.url, row.open = pull.repository, pull.title, pull.url, pull.open
    row.head, row.updated_at = order.pull_request.head or "", time.time()
    session.add(row)
    priority, payer = (Priority.COMMAND, None) if command_id else (Priority.WATCH, pull.author)
    jobs.add(session, pull, jobs.REVIEW, order, priority, command_id=command_id, charged_to=payer)


def _within_quota(session: Session, settings: Settings, pull: Issue) -> bool:
    try:
        quotas.check_automatic_run(session, settings, pull.author)
    except quotas.OverQuota:  # Waiting would hold up a maintainer's command behind it.
        log.info("%s#%s is not reviewed: a daily quota is used up.", pull.repository, pull.number)
        return False
    return True
