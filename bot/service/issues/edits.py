"""When an author takes something out of a report, all that was made from the old text goes.

The old text is not stored, so the stored Case stands for it. An edit that only adds, or that
rewords what no Case holds, erases nothing.
"""

import re
from collections.abc import Iterable, Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.github.values import Comment
from bot.intake import Report, read_report
from bot.service.issues import erasure, mentions, runs
from bot.service.issues.downloading import OfflineDownloader
from bot.service.issues.intake_job import with_wording_of
from bot.service.payloads import Intake, StageWork
from bot.settings import Settings
from bot.store import Investigation, Retraction, Store, ThreadJob, facets, investigations, jobs
from workers.model.case import Case
from workers.model.findings import Findings

STOPPED = "That was stopped, because the report was edited."


def follow(
    store: Store,
    settings: Settings,
    before: Investigation,
    text: Intake,
    thread: list[Comment],
    *,
    announced: bool,
) -> None:
    """It downloads and starts nothing, so it is also for an issue that is closed or muted.

    `announced` is true if a webhook has said that the issue was edited.
    """
    replacement = before.replacement
    if not _words([replacement]) <= _words(c.body for c in thread if not c.by_bot):
        replacement = ""
    earlier = (text.but(comments=text.comments[:count]) for count in range(len(text.comments) + 1))
    only_added = any(each.digest() == before.report_digest for each in earlier)
    if only_added and replacement == before.replacement:
        return
    with store.read() as session:
        cases = list(_cases(session, before))
    if not (cases or before.replacement):
        return
    downloader = OfflineDownloader(settings, [before.downloads, *cases])
    fresh = read_report(Report(text.title, text.body, text.comments, replacement), downloader)
    # `backlog` keeps no digest and no list of downloads, so a script may be from that link.
    if downloader.missed_a_link and not (before.downloads or before.report_digest or announced):
        return
    present = _words([text.title, text.body, *text.comments, replacement])
    present |= _words(_taken_from_report(fresh))
    with store.write() as session:
        if not (row := investigations.find(session, before)):
            return
        held = (part for case in _cases(session, row) for part in _taken_from_report(case))
        if _words([*held, row.replacement]) <= present:
            _reword(session, row, fresh)
        else:
            _erase_results(session, row, fresh)
            row.replacement = replacement
        erasure.keep_downloads(session, row, downloader.downloads)


def _cases(session: Session, row: Investigation) -> Iterator[Case]:
    """A Case is in a job's order until its first verdict."""
    yield from filter(None, [row.case])
    yield from (work.order.case for _, work in _stages(session, row))


def _stages(session: Session, row: Investigation) -> Iterator[tuple[ThreadJob, StageWork]]:
    for job in jobs.of_kinds(session, row, jobs.STAGES):
        if job.state not in jobs.ENDED:
            yield job, StageWork.model_validate_json(job.payload)


def _taken_from_report(case: Case) -> Iterator[str]:
    """Our own sentences are left out, as they change between releases. What they quote is not."""
    symptom = case.symptom
    yield from (*symptom.messages, symptom.output, *symptom.functions)
    yield from (file.link or file.blob.sha256 for file in case.files)
    for program in case.programs:
        if program.origin != "template" or program.template:
            yield program.model_dump()["source"]  # This has no template's text.
        if program.origin == "report":
            yield from (*program.argv, *program.env.values())
    changes = (change for program in case.programs for change in program.changes)
    for sentence in (*case.missing, *case.readings, *changes):
        yield from re.findall(r"`([^`]+)`", sentence)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text)}


def _reword(session: Session, row: Investigation, fresh: Case) -> None:
    if row.case and (reworded := with_wording_of(row.case, fresh)) != row.case:
        row.case = reworded
        erasure.queue_removal(session, row, ())  # The database's journal has the old words.
    for job, work in _stages(session, row):
        order = work.order.but(case=with_wording_of(work.order.case, fresh))
        job.payload = work.but(order=order).model_dump_json()


def _erase_results(session: Session, row: Investigation, fresh: Case) -> None:
    unwanted = erasure.files_of(session, row)
    for job in jobs.unfinished(session, row, runs.RUN_KINDS):
        if job.command_id:
            runs.reply(session, row, job.command_id, STOPPED)
    unwanted |= erasure.erase_jobs(session, row, runs.RUN_KINDS)
    mentions.erase(session, row)
    for retraction in session.scalars(select(Retraction).filter_by(investigation_id=row.id)):
        retraction.findings = Findings(verdict=retraction.findings.verdict)
    row.case = Case(title=fresh.title)
    row.findings, row.problem, row.fingerprint, row.report_digest = None, "", "", ""
    facets.index(session, row, set())
    runs.publish(session, row)
    erasure.queue_removal(session, row, unwanted)
