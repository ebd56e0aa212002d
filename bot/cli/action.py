"""`tvm-repro action`: the jobs of the GitHub Actions workflow."""

from pathlib import Path
from typing import Annotated

import typer

action = typer.Typer(help="Run as a GitHub Actions workflow, with no server.", no_args_is_help=True)


def register(app: typer.Typer) -> None:
    app.add_typer(action, name="action")


@action.command()
def run(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Save the results in this folder.")],
) -> None:
    """Do what the event calls for, in the sandbox. Needs only a token that can read."""
    from bot.action.run import run
    from bot.cli.output import prepare_folder
    from bot.cli.progress import Progress

    prepare_folder(out, inputs=[])
    run(out, Progress())


@action.command()
def post(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `action run` saved.")],
) -> None:
    """Check the results, and write the comment and the replies. Runs nobody's code."""
    from bot.action.post import post
    from bot.cli.progress import Progress

    post(folder, Progress())


@action.command()
def prepare() -> None:
    """Fill the cache with the default matrix and TVM's history. Reads no issue."""
    from bot.cli.versions import install
    from workers.history.clone import open_history
    from workers.history.repository import NoHistory
    from workers.settings import WorkerSettings

    install()
    try:
        open_history(WorkerSettings())
    except NoHistory as error:
        typer.echo(error.reason, err=True)
