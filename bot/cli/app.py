"""One Typer app. Each module registers its commands, and imports heavy things only inside them."""

import gc
import io
import sys

import typer

from bot.cli import (
    action,
    backlog,
    changes,
    check,
    doctor,
    fuzz,
    investigate,
    operate,
    serve,
    versions,
)
from workers.errors import BadInput, Fault

app = typer.Typer(
    help="Reproduce, bisect and minimize Apache TVM bug reports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    investigate,
    check,
    changes,
    fuzz,
    backlog,
    versions,
    doctor,
    serve,
    operate,
    action,
):
    module.register(app)


def main() -> None:
    gc.set_threshold(100_000)  # By default, collecting takes half the time of parsing TVM's files.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A terminal may know only ASCII.
    try:
        app(prog_name="tvm-repro")
    except BadInput as error:
        _fail(str(error), status=2)
    except (Fault, OSError) as error:
        _fail(
            f"{error}\nThis is a fault of tvm-repro or its machine, and says nothing about TVM.",
            status=1,
        )
    except ValueError as error:
        _fail(_bad_settings(error), status=2)


def _bad_settings(error: ValueError) -> str:
    """Name each wrong setting, and never its value, which may be a secret."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    if isinstance(error, SettingsError):
        return f"A TVM_REPRO_ setting cannot be read: {error}"
    if not isinstance(error, ValidationError) or not error.title.endswith("Settings"):
        raise error
    return "\n".join(
        "".join(f"TVM_REPRO_{str(name).upper()}: " for name in problem["loc"][:1])
        + problem["msg"].removeprefix("Value error, ")
        for problem in error.errors()
    )


def _fail(message: str, status: int) -> None:
    from bot.comment.text import printable

    print(f"tvm-repro: {printable(message)}", file=sys.stderr)
    sys.exit(status)
