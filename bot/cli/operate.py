"""An operator's commands for a bot that is running."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workers.errors import BadInput

if TYPE_CHECKING:
    from bot.store import Store

PANEL = "Operate the bot"


class ServicePart(StrEnum):
    CONSUMER = "consumer"
    SCHEDULER = "scheduler"
    WORKER = "worker"


def register(app: typer.Typer) -> None:
    for command in (jobs, retry, retractions, forget, health, backup, restore, app_manifest):
        app.command(rich_help_panel=PANEL)(command)


def jobs() -> None:
    """List the jobs that are running, set aside or waiting."""
    with _store() as store:
        rows = [
            (job.id, job.about, job.kind, job.state, job.attempts, job.note)
            for job in store.queue(limit=1000)
        ]
    _print(("Job", "About", "Kind", "State", "Tries", "Note"), rows, "The queue is empty.")


def retry(
    ids: Annotated[list[int] | None, typer.Argument(help="Without any, all of them.")] = None,
) -> None:
    """Put jobs that were set aside back in the queue."""
    from bot.service.jobs.attempts import revive

    with _store() as store:
        print(f"Jobs put back in the queue: {revive(store, ids or [])}")


def retractions() -> None:
    """List the findings that maintainers have called wrong."""
    from datetime import UTC, datetime

    with _store() as store:
        rows = [
            (
                datetime.fromtimestamp(each.created_at, UTC).date(),
                f"{each.investigation.repository}#{each.investigation.number}",
                each.findings.verdict,
                each.login,
                each.reason,
            )
            for each in store.retractions(limit=1000)
        ]
    _print(("Date", "Issue", "Verdict", "By", "Reason"), rows, "Nothing has been retracted.")


def forget(
    issue: Annotated[str, typer.Argument(help="Its URL, owner/repo#N, or just its number.")],
) -> None:
    """Erase all that is stored of an issue or a pull request, files included."""
    from bot.service.issues import erasure
    from bot.settings import Settings
    from workers.errors import Outage

    with _store() as store:
        row = store.named(issue)
        try:
            erasure.forget(store, Settings(), row)
        except Outage as error:
            print(f"The running bot will finish the work. {error}")
    print(f"Erased {row.repository}#{row.number}. Delete the bot's comments on GitHub by hand.")


def health(part: ServicePart) -> None:
    """Exit 0 if that part has been heard from lately, and 1 if not."""
    if part == ServicePart.WORKER:
        alive = _has_worker()
    else:
        from bot.service.health import is_alive

        with _store() as store, store.read() as session:
            alive = is_alive(session, part)
    print(f"The {part} is {'alive' if alive else 'not answering'}.")
    raise typer.Exit(0 if alive else 1)


def backup(file: Path) -> None:
    """Write the database and the stored files to one archive. The bot may keep running."""
    from bot.service.backup import back_up
    from bot.settings import Settings

    with _store() as store:
        back_up(store, Settings(), file)
    print(f"Wrote {file}.")


def restore(file: Path) -> None:
    """Fill an empty database from a backup. Stop the bot first."""
    from bot.service.backup import restore
    from bot.settings import Settings

    with _store() as store:
        restore(store, Settings(), file)
    print(f"Restored {file}.")


def app_manifest(
    public_url: Annotated[str, typer.Argument(help="Where GitHub can reach the listener.")],
    name: Annotated[str, typer.Option(help="It must be unique on GitHub.")] = "tvm-repro",
    organization: Annotated[str | None, typer.Option(help="Its owner, if not you.")] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Only its owner's repositories will use it.")
    ] = False,
) -> None:
    """Print a GitHub App's manifest, and a link that creates the App."""
    from bot.github.manifest import manifest, registration_url

    if not public_url.startswith(("https://", "http://")):
        raise BadInput("The address must start with https:// or http://.")
    address = public_url.rstrip("/").removesuffix("/webhook")
    print(json.dumps(manifest(name, address, not private), indent=2))
    link = registration_url(name, address, organization, not private)
    typer.echo(f"\nCreate it at {link}", err=True)


@contextmanager
def _store() -> Iterator["Store"]:
    from contextlib import closing

    from bot.settings import Settings
    from bot.store import Store
    from bot.store.database import explained

    settings = Settings()
    with explained(settings), closing(Store(settings)) as store:
        yield store


def _has_worker() -> bool:
    """On this machine."""
    import socket

    from redis import RedisError

    from workers.queue.tickets import Tickets
    from workers.settings import WorkerSettings

    try:
        workers = Tickets(WorkerSettings().broker_url).workers()
    except RedisError:
        return False
    return any(worker.name.startswith(f"{socket.gethostname()}/") for worker in workers)


def _print(headings: tuple[str, ...], rows: Sequence[tuple[object, ...]], if_none: str) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from bot.comment.text import printable

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console().print(table if rows else if_none)
