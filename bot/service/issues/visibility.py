"""Asks GitHub whether a repository is private, and tells the store."""

from contextlib import suppress

from bot.github.client import GitHub
from bot.github.values import Repository
from bot.store import Store, repositories
from workers.errors import BadInput


def read(store: Store, github: GitHub, name: str, *, fresh: bool = False) -> Repository:
    """A repository that the bot may no longer read counts as private, and the error is raised."""
    try:
        repository = github.repository(name, fresh=fresh)
    except BadInput:
        with store.write() as session:
            if (known := repositories.id_of(session, name)) is not None:
                repositories.note(session, Repository(id=known, name=name, private=True))
        raise
    store.note_repository(repository, name)
    return repository


def read_unserved(store: Store, github: GitHub, served: tuple[str, ...]) -> None:
    """The pages also show what `backlog` stored, and repositories that are no longer served."""
    with store.read() as session:
        served_ids = {repositories.id_of(session, name) for name in served}
        others = [name for id_, name in repositories.stored(session) if id_ not in served_ids]
    for name in others:
        with suppress(BadInput):
            read(store, github, name, fresh=True)
