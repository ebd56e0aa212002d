"""What the pages, the backlog and duplicate detection ask of the database."""

import copy
from collections.abc import Iterable, Mapping
from typing import Self

from sqlalchemy import event, exists, func, select
from sqlalchemy.orm import ORMExecuteState, Session, aliased

from bot import duplicates
from bot.duplicates import Duplicate
from bot.github.values import Issue, Repository
from bot.settings import Settings
from bot.store import facets as facet_index
from bot.store import investigations, jobs, marks, repositories, terms
from bot.store.database import Database
from bot.store.tables import (
    Facet,
    Investigation,
    Job,
    JobState,
    Retraction,
    ReviewedPullRequest,
    ThreadJob,
)
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Findings
from workers.model.order import Stored

_QUEUED = Job.state.in_((*jobs.UNFINISHED, JobState.SET_ASIDE))


class Store(Database):
    """Thread-safe. The rows that it returns are snapshots."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._only_public = False
        self.update_index()

    def public(self) -> Self:
        """This store as a visitor without the pages' token may read it.

        No query of its methods or of its `read()` sessions finds anything of a private repository.
        """
        view = copy.copy(self)
        view._only_public = True
        return view

    def read(self) -> Session:
        session = super().read()
        if self._only_public:
            session.info[repositories.PUBLIC_VIEW] = True
            event.listen(session, "do_orm_execute", _hide_private)
        return session

    def note_repository(self, repository: Repository, former_name: str = "") -> None:
        with self.write() as session:
            repositories.note(session, repository, former_name)

    def update_index(self) -> None:
        """Index what an older release stored. In batches, so that deliveries get their turn."""
        with self.read() as session:
            if marks.get(session, marks.INDEX_VERSION) == facet_index.VERSION:
                return
            ids = list(session.scalars(select(Investigation.id)))
        for start in range(0, len(ids), 50):
            batch = select(Investigation).where(Investigation.id.in_(ids[start : start + 50]))
            with self.write() as session:
                for row in session.scalars(batch).all():
                    facet_index.index(session, row)
        with self.write() as session:
            marks.put(session, marks.INDEX_VERSION, facet_index.VERSION)

    def get(self, investigation_id: int) -> Investigation | None:
        if not 0 < investigation_id < 2**31:
            return None
        with self.read() as session:
            return session.get(Investigation, investigation_id)

    def find(self, issue: jobs.IssueKey) -> Investigation | None:
        with self.read() as session:
            return investigations.find(session, issue)

    def named(self, reference: str) -> Investigation | ReviewedPullRequest:
        """By its URL, `owner/repo#N` or number. Raises BadInput unless exactly one is stored."""
        words = terms.words(reference)
        if len(words) != 1 or (word := words[0]).number is None:
            raise BadInput(f"{reference!r} is not an issue's URL, owner/repo#N or a number.")
        found: list[Investigation | ReviewedPullRequest] = []
        with self.read() as session:
            found += session.scalars(select(Investigation).filter_by(number=word.number))
            found += session.scalars(select(ReviewedPullRequest).filter_by(number=word.number))
            if name := word.repository:
                its_id = repositories.id_of(session, name)
                found = [
                    row
                    for row in found
                    if row.repository.lower() == name or row.repository_id == its_id
                ]
        if not found:
            raise BadInput(f"Nothing is stored of {reference}.")
        if len(found) > 1:
            names = ", ".join(f"{row.repository}#{row.number}" for row in found)
            raise BadInput(f"{reference} could be any of {names}. Give one of those.")
        return found[0]

    def search(
        self,
        text: str = "",
        facets: Mapping[str, str] | None = None,
        *,
        before: int | None = None,
        limit: int = 50,
        is_open: bool | None = None,
    ) -> list[Investigation]:
        """Newest first; `before` is an id. A version and a target must fail together."""
        query, position, wanted = select(Investigation), Investigation.id, dict(facets or {})
        if {"version", "target"} <= wanted.keys():
            pair = facet_index.failing(wanted.pop("version"), wanted.pop("target"))
            wanted[facet_index.FAILS] = pair
        if is_open is not None:
            query = query.where(Investigation.open == is_open)
        for count, (kind, value) in enumerate(wanted.items()):
            facet = aliased(Facet)
            matches = facet.investigation_id == Investigation.id
            matches &= (facet.kind == kind) & (facet.value == value)
            if count:
                query = query.where(exists().where(matches))
            else:
                # Walking the first facet's index finds a page without reading the rest.
                query, position = query.join(facet, matches), facet.investigation_id
        if before is not None:
            query = query.where(position < max(0, min(before, 2**31 - 1)))
        query = query.where(*facet_index.conditions(text))
        with self.read() as session:
            return list(session.scalars(query.order_by(position.desc()).limit(limit)))

    def reproductions(self, repository_id: int | None = None) -> tuple[Stored, ...]:
        with self.read() as session:
            return investigations.reproductions(session, repository_id)

    def facet_values(self, kind: str, limit: int = 200) -> list[str]:
        """The values in use. Each is one step in the index, however many rows share it."""
        values: list[str] = []
        with self.read() as session:
            while len(values) < limit:
                after = Facet.value > (values[-1] if values else "")
                value = session.scalar(
                    select(func.min(Facet.value)).where(Facet.kind == kind, after)
                )
                if value is None:
                    break
                values.append(value)
        return values

    def sharing(self, keys: Iterable[str], limit: int = 50) -> list[Investigation]:
        """Those with any of these duplicate keys, oldest first. A retracted one has no keys."""
        holders = select(Facet.investigation_id).where(
            Facet.kind == facet_index.KEY,
            Facet.value.in_([key[: facet_index.LENGTH] for key in keys]),
        )
        query = select(Investigation).where(Investigation.id.in_(holders))
        with self.read() as session:
            return list(session.scalars(query.order_by(Investigation.id).limit(limit)))

    def duplicates_of(self, row: Investigation) -> list[tuple[Duplicate, Investigation]]:
        """Only from the same repository, since another one that the bot serves may be private."""
        if row.retracted or not row.findings:
            return []
        sharing = self.sharing(duplicates.keys(row.findings))
        others = {o.number: o for o in sharing if o.repository_id == row.repository_id}
        others.pop(row.number, None)
        keys = {number: duplicates.keys(o.findings) for number, o in others.items() if o.findings}
        found = duplicates.among(row.findings, row.repository, keys)
        return [(duplicate, others[duplicate.number]) for duplicate in found]

    def queue(
        self, issue: jobs.IssueKey | None = None, limit: int = 200, offset: int = 0
    ) -> list[Job]:
        """Jobs that are running, set aside or waiting, in that order."""
        query = select(Job).where(_QUEUED)
        if issue:
            query = query.where(
                ThreadJob.repository_id == issue.repository_id, ThreadJob.number == issue.number
            )
        with self.read() as session:
            ordered = query.order_by(Job.state, Job.priority, Job.id)
            return list(session.scalars(ordered.offset(offset).limit(limit)))

    def queue_totals(self) -> dict[str, int]:
        """By state."""
        query = select(Job.state, func.count()).where(_QUEUED).group_by(Job.state)
        with self.read() as session:
            return dict(session.execute(query.order_by(Job.state)).all())

    def retractions(
        self, investigation_id: int | None = None, limit: int = 200, offset: int = 0
    ) -> list[Retraction]:
        """Newest first."""
        query = select(Retraction).order_by(Retraction.id.desc()).offset(offset).limit(limit)
        if investigation_id is not None:
            query = query.filter_by(investigation_id=investigation_id)
        with self.read() as session:
            return list(session.scalars(query))

    def retraction_total(self) -> int:
        with self.read() as session:
            return session.scalar(select(func.count(Retraction.id))) or 0

    def record(
        self,
        issue: Issue,
        case: Case,
        findings: Findings,
        *,
        keys: Iterable[str] = (),
        post: bool = False,
    ) -> Investigation:
        """Keep what a run outside the queue found. A retraction stands, and so does a mute."""
        with self.write() as session:
            row = investigations.track(session, issue)
            if row.retracted:
                return row
            row.case, row.fingerprint = case, case.fingerprint()
            investigations.conclude(session, row, findings, keys)
            if post and not row.muted:
                row.public = True
                jobs.add_once(session, row, jobs.PUBLISH)
            return row


def _hide_private(state: ORMExecuteState) -> None:
    state.statement = state.statement.options(*repositories.ONLY_PUBLIC)
