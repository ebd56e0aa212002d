"""Compares each new release or candidate with the release before it. Nothing is posted.

The work is cut into parts, which any idle worker may take. The last one to end starts the parts
that look for the causes.
"""

from fnmatch import fnmatchcase

from packaging.version import Version
from sqlalchemy.orm import Session

from bot.service.issues import runs
from bot.store import ComparisonJob, JobState, changes, investigations, jobs, marks
from bot.store.tables import ComparisonPart
from workers.model.changes import Comparison, Part, PartDone
from workers.model.order import ComparisonOrder, Stored
from workers.reasons.changes import Unchecked
from workers.versions.catalog import Release

PART_REPRODUCTIONS = 10
_SEEN = "compared"


def start_new(session: Session, releases: list[Release], only: str) -> None:
    """What was out before the service first looked is not new."""
    official = [each for each in releases if not (each.community or each.wheel)]
    versions = [each.version for each in official]
    seen = marks.get(session, _SEEN, versions)
    marks.put(session, _SEEN, sorted({*seen, *versions}))
    finals = [each.version for each in official if not each.prerelease]
    for new in versions if only else ():
        older = [version for version in finals if Version(version) < Version(new)]
        if new not in seen and older:
            _start(session, Part(old=older[-1], new=new), only)


def _start(session: Session, part: Part, only: str) -> None:
    _add(session, part.but(only=only))
    stored = [s for s in investigations.reproductions(session) if fnmatchcase(s.name, only)]
    for first in range(0, len(stored), PART_REPRODUCTIONS):
        _add(session, part, *stored[first : first + PART_REPRODUCTIONS])


def settle(session: Session, job: ComparisonJob, done: PartDone, seconds: float) -> None:
    runs.finish_stage(session, job, seconds)
    for part in done.further:
        _add(session, part)
    _keep(session, session.get_one(ComparisonPart, job.part_id), done.found)


def give_up(session: Session, job: ComparisonJob, sentence: str) -> None:
    row = session.get_one(ComparisonPart, job.part_id)
    said = Unchecked.PART_FAILED(cause=job.note if job.state == JobState.SET_ASIDE else sentence)
    _keep(session, row, Comparison(old=row.old, new=row.new, unchecked=(said,)))


def _keep(session: Session, row: ComparisonPart, found: Comparison) -> None:
    row.found = found
    whole = changes.comparison(session, row.new)
    if not whole or whole.left or whole.seeks_causes:
        return
    stored = investigations.reproductions(session)
    for cause in whole.found.causes():
        first = (cause.regressed or cause.fixed)[0]
        part = Part(old=row.old, new=row.new, cause=cause)
        _add(session, part, *(each for each in stored if each.name == first.name))


def _add(session: Session, part: Part, *stored: Stored) -> None:
    session.add(row := ComparisonPart(old=part.old, new=part.new, of_cause=bool(part.cause)))
    session.flush()
    jobs.add_comparison(session, row, ComparisonOrder(part=part, stored=stored))
