"""The intake job: download what the report links to, and start a run if the Case is new."""

from bot.commands import Action
from bot.downloads import Downloader
from bot.downloads.limits import Unavailable
from bot.intake import Report, read_report
from bot.service.issues import quotas, runs
from bot.service.payloads import Intake, StageWork
from bot.settings import Settings
from bot.store import Store, ThreadJob, investigations, jobs
from bot.thread import effects
from workers.blobs import BlobStore
from workers.model.case import Case, CaseFile
from workers.model.order import Order, Stage


class RememberingDownloader(Downloader):
    """A link that has died since it was last read must not turn a finding into `needs-info`."""

    def __init__(self, settings: Settings, before: Case | None) -> None:
        super().__init__(BlobStore(settings), links=settings.links, fetch=settings.fetch)
        self._known = before.files if before else ()

    def download(self, url: str) -> list[CaseFile]:
        try:
            return super().download(url)
        except Unavailable:
            kept = [file for file in self._known if file.link == url]
            if kept and all(self.blobs.has(file.blob) for file in kept):
                return kept
            raise


def read(job: ThreadJob, store: Store, settings: Settings) -> None:
    text = Intake.model_validate_json(job.payload)
    command, before = text.command, store.find(job)
    assert before
    if not command:
        with store.read() as session:
            quotas.check_automatic_run(session, settings, before.author)
    downloader = RememberingDownloader(settings, before.case)

    def case_with(replacement: str) -> Case:
        report = Report(text.title, text.body, text.comments, replacement, before.url)
        return read_report(report, downloader)

    case = case_with("")
    fingerprint = case.fingerprint()
    unchanged = fingerprint == before.fingerprint
    if unchanged and not command:
        return
    replacement, posted_by = "", ""
    if command:
        was_tried = before.findings is not None
        replacement, posted_by = effects.replacement_for(command, case, was_tried, downloader)
    # An upgrade clears the fingerprint. A command by itself does not change the report.
    unchanged |= bool(command) and not before.fingerprint
    if not replacement and unchanged and before.replacement:
        # A replacement lasts until the reporter changes their own case.
        replacement, posted_by = before.replacement, before.case.posted_by if before.case else ""
    if replacement:
        case = case_with(replacement).but(posted_by=posted_by)
    if command:
        case = effects.as_commanded(case, command.versions, command.targets)
    with store.write() as session:
        row, held = investigations.find(session, job), jobs.held(session, job)
        if not (row and held):
            return
        jobs.finish(held)
        row.fingerprint, row.replacement = fingerprint, replacement
        runs.cancel(session, row, jobs.STAGES, effects.SUPERSEDED)
        then = command if command and command.action != Action.RUN else None
        runs.enqueue(
            session,
            row,
            StageWork(order=Order(stage=Stage.MATRIX, case=case), then=then),
            job.priority,
            command_id=job.command_id,
            charged_to=None if command else row.author,
        )
