"""Erases an issue that GitHub no longer has, or that the operator wants forgotten.

The rows go in the caller's transaction. A job then removes the files that nothing else names.
"""

import time
from collections.abc import Collection

from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session

from bot.downloads.downloader import forget_links
from bot.service.issues import mentions
from bot.service.payloads import UnwantedFiles
from bot.settings import Settings
from bot.store import (
    Investigation,
    JobState,
    Retraction,
    Store,
    changes,
    files,
    investigations,
    jobs,
    marks,
)
from bot.store.tables import Downloads, Facet
from workers.blobs import BlobStore
from workers.errors import Outage


def erase(session: Session, issue: jobs.IssueKey) -> set[str]:
    """Returns the hashes of the files that it named."""
    unwanted = erase_jobs(session, issue, set(jobs.LANES) - {jobs.ERASE})
    if row := investigations.find(session, issue):
        unwanted |= files_of(session, row)
        mentions.erase(session, row)
        for table in (Facet, Retraction):
            session.execute(delete(table).filter_by(investigation_id=row.id))
        session.delete(row)
    if pull := changes.pull_request(session, issue):
        session.delete(pull)
    queue_removal(session, issue, unwanted)
    return unwanted


def forget(store: Store, settings: Settings, issue: jobs.IssueKey) -> None:
    """Erase it now, and start nothing on it until someone gives a command."""
    with store.write() as session:
        marks.put(session, _forgotten(issue), True)
        unwanted = erase(session, issue)
    remove_files(store, settings, unwanted)


def is_forgotten(session: Session, issue: jobs.IssueKey) -> bool:
    return bool(marks.get(session, _forgotten(issue)))


def erase_jobs(session: Session, issue: jobs.IssueKey, kinds: Collection[str]) -> set[str]:
    """Returns the hashes of their files. The emptied rows stay, since quotas count them."""
    found = jobs.of_kinds(session, issue, kinds)
    unwanted = files.named_in(job.payload for job in found)
    for job in found:
        jobs.finish(job, JobState.DONE if job.state == JobState.DONE else JobState.CANCELLED)
    return unwanted


def files_of(session: Session, row: Investigation) -> set[str]:
    retracted = session.scalars(select(Retraction.findings).filter_by(investigation_id=row.id))
    values = (row.downloads, row.case, row.findings, *retracted)
    return files.named_in(value.model_dump_json() for value in values if value)


def keep_downloads(session: Session, row: Investigation, downloads: Downloads) -> None:
    """The files of links that the report no longer has are removed."""
    before = {file.blob.sha256 for file in row.downloads.files} if row.downloads else set()
    row.downloads = downloads
    if dropped := before - {file.blob.sha256 for file in downloads.files}:
        queue_removal(session, row, dropped)


def queue_removal(session: Session, issue: jobs.IssueKey, hashes: Collection[str]) -> None:
    jobs.add(session, issue, jobs.ERASE, UnwantedFiles(hashes=tuple(sorted(hashes))))


def remove_files(store: Store, settings: Settings, hashes: Collection[str]) -> None:
    """Spares a file that another issue has too. Raises Outage if it is to be tried later."""
    began, unwanted = time.time(), set(hashes)
    if unwanted:
        with store.read() as session:  # The long search must not hold up writers.
            unwanted -= files.of_investigations(session, true())
    if unwanted:
        with store.write() as session:
            # Intake may have downloaded the same file, and not yet stored its Case.
            if jobs.running(session, [jobs.INTAKE]):
                raise Outage("Its files are removed as soon as no report is being read.")
            unwanted -= files.of_investigations(session, Investigation.updated_at > began - 60)
            unwanted -= files.of_jobs(session)
            blobs = BlobStore(settings)
            forget_links(blobs, unwanted)
            blobs.remove(unwanted)
    store.empty_journal()


def _forgotten(issue: jobs.IssueKey) -> str:
    return f"forgotten:{issue.repository_id}#{issue.number}"
