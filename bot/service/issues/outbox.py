"""Everything that the bot writes to GitHub.

Any write may have landed though it seemed to fail, so each job first looks at the thread, and
writes only what is missing from it.
"""

import logging
from collections.abc import Iterable

from bot import comment, duplicates
from bot.comment.changes import review as review_text
from bot.duplicates import Duplicate
from bot.github.client import GitHub
from bot.github.errors import Forbidden, Gone, pull_request_access
from bot.github.values import OWN_PREFIX, Comment, Issue
from bot.service.payloads import Reaction, Reply, ReviewComment
from bot.settings import Settings
from bot.store import Investigation, Store, ThreadJob, changes, jobs
from workers.model.findings import Findings, Verdict
from workers.model.order import Stage

log = logging.getLogger(__name__)

REVIEW_MARKER = f"{OWN_PREFIX} review -->"
MOST_DUPLICATES = 5
NOT_A_BUG = "This no longer reads as a bug report, so the earlier finding is withdrawn."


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
            _reply_once(Reply.model_validate_json(job.payload), github, issue)


def has_reply(comments: Iterable[Comment], login: str, key: object) -> bool:
    return _ours(comments, login, _reply_marker(key)) is not None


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
    alike = _duplicates(row, findings, store)
    return comment.render(row.case, findings, pending=pending, page_url=page, duplicates=alike)


def _reply_once(reply: Reply, github: GitHub, issue: Issue) -> None:
    if not has_reply(github.comments(issue), github.login, reply.key):
        github.create_comment(issue, f"{_reply_marker(reply.key)}\n{reply.text}")


def _converge(store: Store, settings: Settings, github: GitHub, issue: Issue) -> None:
    posted = _ours(github.comments(issue), github.login, comment.MARKER)
    # Read last, so that what is written is as new as can be.
    if not (row := store.find(issue)):
        return
    body = comment_for(row, store, settings)
    if posted and not body and row.findings:
        body = comment.notice(NOT_A_BUG)
    if body:
        _put(body, posted, github, issue)
    if settings.labels:
        try:
            _label(row, settings.label_prefix, github, issue)
        except Forbidden:  # Waiting for the right would hold up every later reply on this issue.
            log.warning(
                "The bot may not label. Give it the triage role, or unset TVM_REPRO_LABELS."
            )


def _post_review(
    wish: ReviewComment, store: Store, settings: Settings, github: GitHub, pull: Issue
) -> None:
    posted = _ours(github.comments(pull), github.login, REVIEW_MARKER)
    with store.read() as session:
        row = changes.pull_request(session, pull)
    if not (row and row.review):
        return
    text = review_text(row.review)
    page = f" · [All of it]({settings.public_url}/reviews/{row.id})" if settings.public_url else ""
    footer = f"<sub>`/repro review` runs it again{page}</sub>"
    if posted or wish.is_news or wish.command_id:
        _put(f"{REVIEW_MARKER}\n{text}\n\n{footer}", posted, github, pull)
    if posted and wish.command_id:  # An edit notifies nobody.
        headline = text.partition("\n")[0]
        _reply_once(Reply(key=str(wish.command_id), text=headline), github, pull)


def _put(body: str, posted: Comment | None, github: GitHub, issue: Issue) -> None:
    if not posted:
        github.create_comment(issue, body)
    elif posted.body.split() != body.split():
        try:
            github.edit_comment(issue, posted.id, body)
        except Gone:  # It was deleted a moment ago.
            github.create_comment(issue, body)


def _label(row: Investigation, prefix: str, github: GitHub, issue: Issue) -> None:
    names: dict[Verdict, str] = {
        v: prefix + v.value for v in Verdict if v != Verdict.NOT_A_BUG_REPORT
    }
    wanted = names.get(row.findings.verdict) if row.findings and not row.retracted else None
    for label in issue.labels:
        if label in names.values() and label != wanted:
            github.remove_label(issue, label)
    if wanted and wanted not in issue.labels:
        github.add_label(issue, wanted)


def _duplicates(row: Investigation, findings: Findings, store: Store) -> list[Duplicate]:
    """Only from the same repository: another one that the bot serves may be private."""
    found: dict[int, Duplicate] = {}
    for key in sorted(duplicates.keys(findings)):
        for other in store.sharing([key]):
            if other.repository_id == row.repository_id and other.id != row.id:
                reason = duplicates.reason(key)
                duplicate = Duplicate(repository=row.repository, number=other.number, reason=reason)
                found.setdefault(other.number, duplicate)
    return [found[number] for number in sorted(found)[:MOST_DUPLICATES]]


def _ours(comments: Iterable[Comment], login: str, marker: str) -> Comment | None:
    """Anyone can paste a marker, so the author counts too."""
    own = (c for c in comments if c.author.lower() == login.lower())
    return next((c for c in own if c.body.startswith(marker)), None)


def _reply_marker(key: object) -> str:
    return f"{OWN_PREFIX} reply {key} -->"
