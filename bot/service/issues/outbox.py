"""Everything that the service writes to GitHub."""

import logging

from bot import comment
from bot.comment.changes import review as review_text
from bot.github.client import GitHub
from bot.github.errors import Gone, pull_request_access
from bot.github.values import Issue
from bot.report_parts import status
from bot.service.payloads import Reaction, Reply, ReviewComment
from bot.settings import Settings
from bot.store import Investigation, Store, ThreadJob, changes, jobs
from bot.thread import effects, posting
from workers.model.findings import Verdict
from workers.model.order import Stage

log = logging.getLogger(__name__)

EDITED = "The report was edited, so the finding for its earlier text is withdrawn."


def send(job: ThreadJob, store: Store, settings: Settings, github: GitHub) -> None:
    if settings.shadow:
        log.info("Shadow mode: not posted.", extra={"job": job.id, "kind": job.kind})
    elif job.is_pull_request:
        with pull_request_access():
            _write(job, job, store, settings, github)
    elif row := store.find(job):  # The row has the repository's present name.
        _write(job, row, store, settings, github)


def _write(
    job: ThreadJob, row: jobs.IssueKey, store: Store, settings: Settings, github: GitHub
) -> None:
    if job.kind == jobs.REACT:
        reaction = Reaction.model_validate_json(job.payload)
        github.react(row.repository, reaction.comment_id, reaction.content)
    else:
        issue = github.issue(row.repository, row.number, pull_request=job.is_pull_request)
        if issue.locked or issue.repository_id != row.repository_id:
            raise Gone("The issue is locked, or another repository has taken this one's name.")
        if job.kind == jobs.PUBLISH:
            _converge(store, settings, github, issue)
        elif job.kind == jobs.POST_REVIEW:
            wish = ReviewComment.model_validate_json(job.payload)
            _post_review(wish, store, settings, github, issue)
        else:
            reply = Reply.model_validate_json(job.payload)
            posting.reply_once(reply.key, reply.text, github, issue)


def comment_for(row: Investigation, store: Store, settings: Settings) -> str | None:
    """What the comment should say now. None while there is nothing to say."""
    page = f"{settings.public_url}/investigations/{row.id}" if settings.public_url else None
    if row.retracted:
        return comment.retracted(store.retractions(row.id, limit=1)[0].reason, page)
    if not (row.case and row.findings) or row.findings.verdict == Verdict.NOT_A_BUG_REPORT:
        return comment.notice(row.problem) if row.problem else None
    with store.read() as session:
        stages = jobs.unfinished(session, row, jobs.STAGES)
    pending = next((Stage(j.kind) for j in stages if j.priority != jobs.Priority.WATCH), None)
    findings = row.findings
    if row.problem:
        findings = findings.but(notes=(*findings.notes, row.problem))
    alike = [duplicate for duplicate, _ in store.duplicates_of(row)]
    return comment.render(row.case, findings, pending=pending, page_url=page, duplicates=alike)


def _converge(store: Store, settings: Settings, github: GitHub, issue: Issue) -> None:
    posted = posting.own_comment(github.comments(issue), github.login, comment.MARKER)
    # Read last, so that what is written is as new as can be.
    if not (row := store.find(issue)):
        return
    body = comment_for(row, store, settings)
    if posted and not body and row.case:
        body = comment.notice(effects.NOT_A_BUG if row.findings else EDITED)
    if body:
        posting.put_comment(body, posted, github, issue)
    if settings.labels:
        state = status(row.findings) if row.findings and not row.retracted else None
        posting.put_label(state, settings.label_prefix, github, issue)


def _post_review(
    wish: ReviewComment, store: Store, settings: Settings, github: GitHub, pull: Issue
) -> None:
    posted = posting.own_comment(github.comments(pull), github.login, posting.REVIEW_MARKER)
    with store.read() as session:
        row = changes.pull_request(session, pull)
    if not (row and row.review):
        return
    text = review_text(row.review)
    page = f"{settings.public_url}/reviews/{row.id}" if settings.public_url else None
    if posted or wish.is_news or wish.command_id:
        posting.put_comment(posting.review_body(text, page), posted, github, pull)
    if posted and wish.command_id:  # An edit notifies nobody.
        headline = text.partition("\n")[0]
        posting.reply_once(wish.command_id, headline, github, pull)
