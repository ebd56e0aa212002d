"""When a release appears, test the open reproduced issues again, and compare it with the last."""

import logging
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from bot.service.issues import comparisons, runs
from bot.service.payloads import StageWork
from bot.settings import Settings
from bot.store import Investigation, Store, jobs, marks
from bot.store.tables import Facet
from workers.errors import Fault
from workers.model.findings import Verdict
from workers.model.order import Order, Stage
from workers.versions.catalog import Catalog

log = logging.getLogger(__name__)


def watch(store: Store, settings: Settings) -> None:
    catalog = Catalog(settings)
    if not settings.versions:
        with suppress(Fault):  # An operator's new wheel needs no index.
            catalog.refresh()
    matrix = [release.version for release in catalog.default_matrix()]
    reproduced = select(Facet.investigation_id).where(
        Facet.kind == "verdict", Facet.value.in_([v.value for v in Verdict if v.reproduced])
    )
    with store.read() as session:
        known = marks.get(session, "releases", matrix)
        new = tuple(version for version in matrix if version not in known)
        candidates = list(session.scalars(reproduced)) if new else []
    all_queued = True
    for investigation_id in candidates:
        with store.write() as session:
            all_queued &= retest(session, session.get_one(Investigation, investigation_id), new)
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
    if not (row.case and row.findings) or not row.is_followed:
        return True
    if {run.version for run in row.findings.runs} >= set(releases):
        return True
    if jobs.unfinished(session, row, runs.RUN_KINDS):
        return False
    order = Order(stage=Stage.MATRIX, case=row.case.but(versions=()))
    work = StageWork(order=order, new_releases=releases, verdict_before=row.findings.verdict)
    runs.enqueue(session, row, work, jobs.Priority.WATCH)
    return True
