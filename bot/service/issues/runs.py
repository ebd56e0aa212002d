"""The life of a run: start, one stage after another, end. Each step is part of one transaction.

A new run cancels the stages of the one before, and a cancelled job's result is never taken, so an
older result cannot overwrite a newer one.
"""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from bot import duplicates
from bot.commands import Command
from bot.comment.text import prose
from bot.service.payloads import Intake, Reply, StageWork
from bot.store import Investigation, IssueJob, Job, JobState, investigations, jobs, marks
from bot.store.jobs import Priority
from bot.thread import effects, retests
from repro_templates.compat import DEVICE_KINDS
from workers.engine import next_stage, resumes
from workers.model.bisection import with_tried
from workers.model.findings import Findings
from workers.model.order import Order, Stage

RUN_KINDS = (jobs.INTAKE, *jobs.STAGES)


def read(session: Session, row: Investigation, text: Intake, command_id: int | None = None) -> None:
    """Send the report to intake, in place of an older text that has not been read yet."""
    jobs.drop_set_aside(session, row, [jobs.INTAKE])
    for job in jobs.unfinished(session, row, [jobs.INTAKE]):
        if not job.command_id:
            jobs.finish(job, JobState.CANCELLED)
    row.report_digest = text.digest()
    priority = Priority.COMMAND if command_id else Priority.REPORT
    jobs.add(session, row, jobs.INTAKE, text, priority, command_id=command_id)


def enqueue(
    session: Session, row: Investigation, work: StageWork, priority: int, **columns: object
) -> None:
    order = work.order
    target = order.findings.target if order.findings else order.case.reported_target
    kinds = (name.partition(" ")[0] for name in (target, *order.case.targets))
    device = next((kind for kind in kinds if kind in DEVICE_KINDS), "")
    jobs.add(session, row, order.stage, work, priority, device=device, **columns)


def enqueue_command(
    session: Session, row: Investigation, command: Command, comment_id: int
) -> None:
    """One stage alone, on the Findings that stand."""
    assert row.case and row.findings
    if text := effects.nothing_to_work_on(command, row.findings):
        reply(session, row, comment_id, text)
        return
    order = effects.order_for(command, row.case, row.findings)
    enqueue(
        session, row, StageWork(order=order, chain=False), Priority.COMMAND, command_id=comment_id
    )


def reply(session: Session, issue: jobs.IssueKey, key: object, text: str) -> None:
    jobs.add(session, issue, jobs.REPLY, Reply(key=str(key), text=text), Priority.COMMAND)


def publish(session: Session, row: Investigation) -> None:
    if row.public:
        jobs.add_once(session, row, jobs.PUBLISH)


def cancel(session: Session, row: Investigation, kinds: Iterable[str], why: str = "") -> bool:
    """Whether there was anything to cancel. `why` is told to those who had asked for it."""
    # Else an operator could revive one, and its result would overwrite a newer one.
    jobs.drop_set_aside(session, row, RUN_KINDS)
    found = jobs.unfinished(session, row, kinds)
    for job in found:
        jobs.finish(job, JobState.CANCELLED)
        if job.command_id and why:
            reply(session, row, job.command_id, why)
    return bool(found)


def suspend(session: Session, row: Investigation) -> bool:
    """Stop, so that the next sync that may start work begins it again."""
    stopped = cancel(session, row, RUN_KINDS)
    if stopped:
        row.report_digest = row.fingerprint = ""
    return stopped


def finish_stage(session: Session, job: Job, seconds: float) -> None:
    jobs.finish(job)
    marks.increase(session, f"stage-seconds:{job.kind}", seconds)
    marks.increase(session, f"stage-count:{job.kind}")


def settle(session: Session, job: IssueJob, result: Findings, seconds: float) -> None:
    row, work = _investigation(session, job), StageWork.model_validate_json(job.payload)
    stage = work.order.stage
    finish_stage(session, job, seconds)
    is_news = True
    if stage != Stage.MATRIX:
        result = _merged(row.findings, work.order.findings, result)
    elif work.new_releases and row.findings:
        result, is_news = retests.combined(row.findings, result)
    if stage == Stage.MATRIX and is_news:
        marks.increase(session, f"verdict:{result.verdict}")
    row.case = work.order.case
    investigations.conclude(session, row, result, duplicates.keys(result))
    if not is_news:
        return
    if resumes(stage, result):
        # As a new job, behind those that have been waiting.
        again = work.but(order=work.order.but(findings=result))
        enqueue(session, row, again, job.priority, command_id=job.command_id)
        if not work.new_releases:
            publish(session, row)
        return
    if work.then and job.command_id:
        enqueue_command(session, row, work.then, job.command_id)
    _go_on(session, row, job, work, result)


def give_up(session: Session, job: IssueJob, sentence: str) -> None:
    """Say that a run has ended without its result, or go on without this stage."""
    if job.kind not in RUN_KINDS:
        return
    row = _investigation(session, job)
    work = StageWork.model_validate_json(job.payload) if job.kind in jobs.STAGES else None
    if work and work.chain and (findings := work.order.findings):
        if work.new_releases or next_stage(work.order.stage, findings):
            _go_on(session, row, job, work, findings)
            return
    elif work and (work.new_releases or not work.order.case.is_bug_report):
        return  # Nobody is waiting for this run, and it has brought no news.
    publish(session, row)
    if job.command_id:
        reply(session, row, job.command_id, prose(sentence))
    else:
        row.problem = sentence


def _go_on(
    session: Session, row: Investigation, job: IssueJob, work: StageWork, findings: Findings
) -> None:
    """Post, and start the next stage. What a release changed is posted once, at the end."""
    following = next_stage(work.order.stage, findings) if work.chain else None
    if not following or not work.new_releases:
        publish(session, row)
    if following:
        order = Order(stage=following, case=work.order.case, findings=findings)
        owed = None if work.then else job.command_id
        enqueue(session, row, work.but(order=order, then=None), job.priority, command_id=owed)
    elif not work.then:
        _announce(session, row, job, work, findings)


def _announce(
    session: Session, row: Investigation, job: IssueJob, work: StageWork, findings: Findings
) -> None:
    """An edit notifies nobody, so whoever is waiting for one gets a reply."""
    if job.command_id:
        reply(session, job, job.command_id, effects.outcome(work.order.stage, findings))
    elif work.new_releases and row.public:
        reply(session, job, *effects.release_news(findings, work.new_releases))


def _merged(current: Findings | None, given: Findings | None, result: Findings) -> Findings:
    """Stages in different lanes can overlap, so take from each only what it changed."""
    assert current and given
    changed = {name: new for name, new in result if new != getattr(given, name)}
    if "tried" in changed:  # another change may have been tried since this one was ordered
        changed["tried"] = with_tried(current.tried, result.tried[-1])
    if "parts" in changed and len(current.parts) == len(given.parts) == len(result.parts):
        changed["parts"] = tuple(
            now.but(findings=_merged(now.findings, then.findings, new.findings))
            for now, then, new in zip(current.parts, given.parts, result.parts, strict=True)
        )
    return current.but(**changed)


def _investigation(session: Session, job: IssueJob) -> Investigation:
    row = investigations.find(session, job)
    assert row
    return row
