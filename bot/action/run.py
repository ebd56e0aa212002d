"""`action run`: do the task of each thread that the event concerns, and save the results."""

import os
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bot import comment
from bot.action.event import Event, connect, read_event
from bot.action.plan import ThreadPlan, plan_for_event, plan_for_schedule
from bot.action.results import Result, write_result
from bot.action.threads import Threads
from bot.action.work import Worker
from bot.artifacts import downloads, write_files
from bot.comment import changes
from bot.comment.text import code, paragraphs
from bot.github.client import GitHub
from bot.settings import Settings
from workers.blobs import BlobStore
from workers.errors import Fault
from workers.model.findings import Verdict
from workers.sandbox import probe_sandbox
from workers.upkeep import tidy_worker
from workers.versions.catalog import Catalog

SCHEDULE_SECONDS = 40 * 60
MOST_SCHEDULED = 50
"""A scheduled run stops at either limit, and the next one goes on. Its step has 60 minutes."""
_NOT_IN_ARTIFACTS = re.compile(r'[":<>|*?]')
"""The upload of an artifact fails as a whole if one file has one of these in its name."""


def run(out: Path, progress: Callable[[str], None]) -> None:
    """Raises Fault at the end if a task failed. The results of the others are saved."""
    event = read_event()
    settings, github = connect()
    probe_sandbox(settings)

    def log(text: str) -> None:
        progress(text.replace("##[", "## ["))  # The runner obeys that anywhere in a line.

    failed, saved = [], 0
    deadline = time.monotonic() + SCHEDULE_SECONDS
    for plan in _plans(event, settings, github):
        if not plan.task:
            if not event.scheduled:
                write_result(out, plan.thread.name, Result(finished=True))
            continue
        log(f"Working on {plan.thread.origin.repository}#{plan.thread.origin.number}")
        try:
            saved += _work_on(plan, event, out, settings, github, log)
        except Exception:  # One report must not stop the others of a scheduled run.
            for line in traceback.format_exc().splitlines():
                log(line)
            failed.append(f"#{plan.thread.origin.number}")
        tidy_worker(settings)
        if saved >= MOST_SCHEDULED or time.monotonic() > deadline:
            break
    if failed:
        raise Fault(f"The work on {', '.join(failed)} did not finish. The cause is above.")


def _plans(event: Event, settings: Settings, github: GitHub) -> Iterator[ThreadPlan]:
    threads = Threads(event, settings, github)
    if not event.scheduled:
        for thread in threads.of_event():
            yield plan_for_event(thread, event, settings, github, provisional=True)
        return
    catalog = Catalog(settings)
    with suppress(Fault):  # The cached list may be older than a release.
        catalog.refresh()
    matrix = tuple(release.version for release in catalog.default_matrix())
    for thread in threads.scheduled():
        yield plan_for_schedule(thread, matrix)


def _work_on(
    plan: ThreadPlan,
    event: Event,
    out: Path,
    settings: Settings,
    github: GitHub,
    log: Callable[[str], None],
) -> bool:
    """Returns whether there is something to post."""
    name = plan.thread.name
    # Each report's downloads go when its work ends, so that fifty of them fit on the disk.
    with TemporaryDirectory(prefix="tvm-repro-") as folder:
        settings = settings.model_copy(update={"files_url": folder})
        worker = Worker(plan, settings, github, log, lambda found: write_result(out, name, found))
        try:
            worker.work()
        finally:
            if (case := worker.result.case) and (findings := worker.result.findings):
                files = downloads(case, findings).items()
                kept = {path: file for path, file in files if not _NOT_IN_ARTIFACTS.search(path)}
                write_files(kept, BlobStore(settings), out / name)
    text = _summary(worker.result, whole=not event.scheduled)
    if text and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        title = code(f"{plan.thread.origin.repository}#{plan.thread.origin.number}")
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(paragraphs(f"### {title}", text) + "\n\n")
    return bool(text)


def _summary(result: Result, whole: bool) -> str:
    """Many whole comments would pass GitHub's limit for a job's summary."""
    if result.review:
        return changes.review(result.review)
    case, findings = result.case, result.findings
    if not case or not findings or findings.verdict == Verdict.NOT_A_BUG_REPORT:
        return ""
    return comment.render(case, findings) if whole else comment.headline(findings)
