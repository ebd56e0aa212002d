"""Which repositories are private. One counts as private until GitHub has said that it is not."""

from sqlalchemy import exists, select, union, update
from sqlalchemy.orm import Session, aliased, with_loader_criteria

from bot.github.values import Repository
from bot.store.tables import (
    Facet,
    Investigation,
    Job,
    JobSubject,
    RepositoryName,
    Retraction,
    ReviewedPullRequest,
)

PUBLIC_VIEW = "public-view"
"""A key in the `info` of a session that must not show private repositories."""

_PUBLIC_IDS = select(RepositoryName.repository_id).where(~RepositoryName.private)
# The table and not its class, so that ONLY_PUBLIC does not apply to its own subqueries.
_investigations = aliased(Investigation.__table__)
_IS_PUBLIC = _investigations.c.repository_id.in_(_PUBLIC_IDS)

ONLY_PUBLIC = (
    with_loader_criteria(Investigation, Investigation.repository_id.in_(_PUBLIC_IDS)),
    with_loader_criteria(ReviewedPullRequest, ReviewedPullRequest.repository_id.in_(_PUBLIC_IDS)),
    *(
        with_loader_criteria(
            table,
            lambda row: exists().where(_investigations.c.id == row.investigation_id, _IS_PUBLIC),
            include_aliases=True,
        )
        for table in (Facet, Retraction)
    ),
    with_loader_criteria(
        Job,
        Job.__table__.c.repository_id.in_(_PUBLIC_IDS)
        # The progress note of a comparison can name any stored issue.
        | ((Job.subject == JobSubject.COMPARISON) & ~exists().where(~_IS_PUBLIC)),
    ),
)
"""Options that keep the rows of private repositories out of any query."""


def note(session: Session, repository: Repository, former_name: str = "") -> None:
    """Keep what GitHub said of a repository, unless something newer is known."""
    its_rows = RepositoryName.repository_id == repository.id
    if session.scalar(
        select(exists().where(its_rows, RepositoryName.read_at > repository.read_at))
    ):
        return
    for name in {repository.name.lower(), (former_name or repository.name).lower()}:
        session.merge(RepositoryName(name=name, repository_id=repository.id))
    now_known = {"private": repository.private, "read_at": repository.read_at}
    session.execute(update(RepositoryName).where(its_rows).values(now_known))


def id_of(session: Session, name: str) -> int | None:
    """The id of the repository that has this name, or had it before it was renamed."""
    return session.scalar(select(RepositoryName.repository_id).filter_by(name=name.lower()))


def names_of(session: Session, repository_id: int) -> set[str]:
    """In lower case, with the names that it had before."""
    return set(session.scalars(select(RepositoryName.name).filter_by(repository_id=repository_id)))


def public_names(session: Session) -> set[str]:
    """In lower case, with the names that they had before."""
    return set(session.scalars(select(RepositoryName.name).where(~RepositoryName.private)))


def stored(session: Session) -> list[tuple[int, str]]:
    """The id and name of each repository of which an issue or a pull request is stored."""
    both = (
        select(table.repository_id, table.repository)
        for table in (Investigation, ReviewedPullRequest)
    )
    return [(repository_id, name) for repository_id, name in session.execute(union(*both))]


def any_private(session: Session) -> bool:
    """Whether anything is stored that only a holder of the pages' token may see."""
    ids = {repository_id for repository_id, _ in stored(session)}
    return not ids <= set(session.scalars(_PUBLIC_IDS))
