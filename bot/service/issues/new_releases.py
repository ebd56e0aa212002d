"""When a release appears, test the open reproduced issues again, and compare it with the last."""

import logging
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.service.issues import comparisons, runs
from bot.service.payloads import StageWork
from bot.settings import Settings
from bot.store import Investigation, Store, jobs, marks
from bot.thread import retests
from workers.errors import Fault
from workers.model.order import Order, Stage
from workers.versions.catalog import Catalog

log = logging.getLogger(__name__)


def watch(store: Store, settings: Settings) -> None:
    catalog = Catalog(settings)
    if not settings.versions:
        with suppress(Fault):  # An operator's new wheel needs no index.
            catalog.refresh()
    matrix = [release.version for release in catalog.default_matrix()]
    still_open = select(Investigation.id).where(Investigation.open)
    with store.read() as session:
        known = marks.get(session, "releases", matrix)
        new = tuple(version for version in matrix if version not in known)
        candidates = list(session.scalars(still_open)) if new else []
    all_queued = True
    for investigation_id in candidates:
        with store.write() as session:
            if row := session.get(Investigation, investigation_id):
                all_queued &= retest(session, row, new)
    if all_queued:
        with store.write() as session:
            marks.put(session, "releases", matrix)
    releases = catalog.releases()
    with store.write() as session:
        comparisons.start_new(session, releases, settings.auto_compare)
    if new:
        log.info("New in the matrix: %s.", ", ".join(new))


def retest(session: Session, row: Investigation, releases: tuple[str, ...]) -> bool:
    """False if the issue is busy, and has to wait for the next round."""
    if not (row.case and row.findings and row.findings.verdict.reproduced and row.is_followed):
        return True
    if retests.versions_run(row.findings) >= set(releases):
        return True
    if jobs.unfinished(session, row, runs.RUN_KINDS):
        return False
    order = Order(stage=Stage.MATRIX, case=row.case.but(versions=()))
    work = StageWork(order=order, new_releases=releases)
    runs.enqueue(session, row, work, jobs.Priority.WATCH)
    return True
