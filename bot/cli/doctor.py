"""`tvm-repro doctor`."""

from pathlib import Path
from typing import Annotated

import typer

_MARKS = {"ok": "[green]✓", "note": "[yellow]-", "problem": "[red]✗"}


def register(app: typer.Typer) -> None:
    app.command()(doctor)


def doctor(
    service: Annotated[
        bool, typer.Option("--service", help="Check what `serve` needs, even if none of it is set.")
    ] = False,
) -> None:
    """Say what this machine and these settings lack, and how to get it."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from bot.doctor import diagnose
    from bot.settings import Settings

    class DoctorSettings(Settings):
        @classmethod
        def _can_be_a_folder(cls, folder: Path) -> Path:
            return folder  # It is checked below, where one problem does not hide the next.

    settings = DoctorSettings()
    found = list(diagnose(settings, service=service or bool(settings.repositories)))
    table = Table.grid(padding=(0, 1))
    table.add_column()
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for each in found:
        table.add_row(_MARKS[each.status], Text(each.name), Text(each.text))
    Console().print(table)
    if any(each.status == "problem" for each in found):
        raise typer.Exit(1)
