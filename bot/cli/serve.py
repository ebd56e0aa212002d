"""`serve`, and each of its parts as a command of its own."""

from typing import TYPE_CHECKING, Annotated

import typer

from workers.queue.lanes import WORKER_LANES

if TYPE_CHECKING:
    from bot.settings import Settings

PANEL = "Run the bot"
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")]
Queues = Annotated[
    str, typer.Option(help="One worker process for each name; repeat a name for more.")
]
ALL_QUEUES = ",".join(WORKER_LANES)


def register(app: typer.Typer) -> None:
    for command in (serve, listener, consumer, scheduler, worker):
        app.command(rich_help_panel=PANEL)(command)


def serve(host: Host = "127.0.0.1", port: Port = 8000, queues: Queues = ALL_QUEUES) -> None:
    """Run the whole bot, with a private Redis unless a broker is set."""
    from bot.service import startup
    from bot.settings import Settings

    startup.serve(Settings(), host, port, _names(queues))


def listener(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run only the webhook, the pages and the metrics."""
    from bot.service import processes, startup

    settings = _checked("listener")
    processes.listen(settings, startup.bind(host, port))


def consumer() -> None:
    """Run only the part that reads issues, hands out work and posts."""
    from bot.service import processes

    processes.work(_checked("consumer"), ["consumer"])


def scheduler() -> None:
    """Run only the periodic chores: catching up, watching for releases, eviction."""
    from bot.service import processes

    processes.work(_checked("scheduler"), ["scheduler"])


def worker(queues: Queues = ALL_QUEUES) -> None:
    """Run only workers. They need Redis and the files, and neither GitHub nor the database."""
    from bot.service import startup
    from workers.settings import WorkerSettings

    if not _names(queues):
        raise typer.BadParameter(f"Name at least one of {ALL_QUEUES}.", param_hint="--queues")
    startup.run_workers(WorkerSettings(), _names(queues))


def _checked(part: str) -> "Settings":
    from bot.service.startup import require
    from bot.settings import Settings
    from workers.queue.logs import start_logging

    settings = Settings()
    start_logging(part, settings.secrets())
    require(settings, [part])
    return settings


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()
