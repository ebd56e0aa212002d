"""The intake job: download what the report links to, and start a run if the Case is new."""

from bot.commands import Action
from bot.intake import Report, read_report
from bot.service.issues import erasure, quotas, runs
from bot.service.issues.downloading import RememberingDownloader
from bot.service.payloads import Intake, StageWork
from bot.settings import Settings
from bot.store import Store, ThreadJob, investigations, jobs
from bot.thread import effects
from workers.model.case import Case
from workers.model.order import Order, Stage

_ANY_TITLE = "[Bug]"
_CLAIM = (
    *("kind", "error_type", "messages", "recalled", "signal"),
    *("output", "functions", "from_report"),
)
"""The fields of a Symptom that say what failed. The others only help to choose among failures."""


def with_wording_of(case: Case, other: Case) -> Case:
    """The same programs and the same claimed failure, under the other's title and phrases."""
    symptom = other.symptom.but(**{name: getattr(case.symptom, name) for name in _CLAIM})
    return case.but(title=other.title, called_regression=other.called_regression, symptom=symptom)


def read(job: ThreadJob, store: Store, settings: Settings) -> None:
    text = Intake.model_validate_json(job.payload)
    command, before = text.command, store.find(job)
    if not before:
        return
    if not command:
        with store.read() as session:
            quotas.check_automatic_run(session, settings, before.author)
    downloader = RememberingDownloader(settings, [before.downloads, before.case])

    def case_with(replacement: str, title: str = text.title) -> Case:
        report = Report(title, text.body, text.comments, replacement, before.url)
        return read_report(report, downloader)

    case = case_with("")
    # The words of a title are no reason to run again, unless they change the programs or the claim.
    fingerprint = with_wording_of(case, case_with("", _ANY_TITLE)).fingerprint()
    unchanged = before.fingerprint in (fingerprint, case.fingerprint())  # The second is backlog's.
    if unchanged and not command:
        with store.write() as session:
            if (row := investigations.find(session, job)) and jobs.held(session, job):
                erasure.keep_downloads(session, row, downloader.downloads)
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
        if not (row and held):  # The text was edited or erased while its links were fetched.
            erasure.queue_removal(
                session, job, [file.blob.sha256 for file in downloader.downloads.files]
            )
            return
        jobs.finish(held)
        erasure.keep_downloads(session, row, downloader.downloads)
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
