"""Read an issue afresh and do what its present state calls for.

Deliveries come late, twice or never, so none is believed: each only brings the bot here.
"""

from sqlalchemy.orm import Session

from bot.github.client import GitHub
from bot.github.errors import Absent, Gone, pull_request_access
from bot.github.reports import report_of
from bot.service.issues import edits, erasure, removals, reviews, runs, visibility
from bot.service.issues.slash_commands import CommandHandler, new_commands
from bot.service.payloads import Intake, SyncRequest
from bot.settings import Settings
from bot.store import Investigation, PullRequestJob, Store, ThreadJob, investigations


def sync_issue(job: ThreadJob, store: Store, settings: Settings, github: GitHub) -> None:
    hint = SyncRequest.model_validate_json(job.payload)
    visibility.read(store, github, job.repository)
    if isinstance(job, PullRequestJob):
        with pull_request_access():
            reviews.sync_pull_request(job, store, settings, github)
        return
    try:
        issue = github.issue(job.repository, job.number)
        comments = github.comments(issue)
    except Gone as error:
        if not (isinstance(error, Absent) and removals.confirm(store, github, job)):
            with store.write() as session:
                if row := investigations.find(session, job):
                    runs.suspend(session, row)
        raise
    report = report_of(issue, comments)
    text = Intake(title=report.title, body=report.body, comments=report.comments)
    if before := store.find(issue):
        edits.follow(store, settings, before, text, comments, announced=hint.start)
    requests = (
        []
        if issue.locked
        else new_commands(issue, comments, hint.comment_id, store, settings, github)
    )
    with store.write() as session:
        known = investigations.find(session, issue)
        starts = hint.start and issue.open and not erasure.is_forgotten(session, issue)
        if not (known or requests or starts):
            return
        back = known is not None and (known.locked or not known.open)
        row = investigations.track(session, issue)
        if issue.locked:
            runs.suspend(session, row)
            return
        for request in requests:
            CommandHandler(session, row, settings, text, request).obey()
        row.public |= starts
        if row.public and row.is_followed:
            _follow_text(session, row, text, converge=hint.start or back)


def _follow_text(session: Session, row: Investigation, text: Intake, converge: bool) -> None:
    if converge and (row.findings or row.problem):
        runs.publish(session, row)
    if text.digest() != row.report_digest:
        runs.read(session, row, text)
