"""`run`, `bisect` and `minimize`: the engine in this process, with no GitHub and no Redis."""

from pathlib import Path
from typing import Annotated

import typer

from workers.errors import BadInput

Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A report (.md, .txt), a .py or .ipynb, a model (.onnx, .pt2, .tflite), "
        "an issue URL, or owner/repo#N.",
    ),
]
Links = Annotated[
    list[str] | None,
    typer.Option("--link", metavar="URL=PATH", help="Serve a link from a local file. Repeatable."),
]
NoFetch = Annotated[bool, typer.Option("--no-fetch", help="Treat every other link as dead.")]
Versions = Annotated[
    str, typer.Option(metavar="A,B", help="Use only these TVM releases.", show_default=False)
]
Targets = Annotated[
    str,
    typer.Option(metavar="A,B", help="In place of the reported one and llvm.", show_default=False),
]
Shapes = Annotated[
    list[str] | None,
    typer.Option(
        "--shape", metavar="NAME=DIMS", help="Size an open input of a lone model. Repeatable."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Save the reproduction, the test, the comment and the logs."),
]


def register(app: typer.Typer) -> None:
    for command in (run, bisect, minimize):
        app.command()(command)


def run(
    source: Source,
    link: Links = None,
    no_fetch: NoFetch = False,
    versions: Versions = "",
    targets: Targets = "",
    no_bisect: Annotated[
        bool, typer.Option("--no-bisect", help="Do not look for the commit.")
    ] = False,
    no_minimize: Annotated[
        bool,
        typer.Option(
            "--no-minimize", help="Do not minimize, and do not look for where the bug is."
        ),
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show which rule decided each run, and why.")
    ] = False,
    as_json: Json = False,
    out: Out = None,
    shape: Shapes = None,
) -> None:
    """Reproduce a report, find its cause and minimize it. Posts nothing."""
    from bot.cli.session import Session

    session = Session(source, link or [], not no_fetch, versions, targets, out, shape or [])
    findings = session.investigate(bisect=not no_bisect, minimize=not no_minimize)
    session.show(findings, as_json)
    if explain:
        from bot.cli.explain import explanation

        typer.echo(f"\n{explanation(findings)}", err=as_json)


def bisect(
    source: Source,
    good: Annotated[
        str | None, typer.Option(metavar="VERSION", help="A release on which it passes.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option(metavar="VERSION", help="A release on which it fails.")
    ] = None,
    change: Annotated[
        str | None,
        typer.Option("--try", metavar="'#N'|main", help="Try a pull request, or main, instead."),
    ] = None,
    link: Links = None,
    no_fetch: NoFetch = False,
    versions: Versions = "",
    targets: Targets = "",
    as_json: Json = False,
    out: Out = None,
    shape: Shapes = None,
) -> None:
    """Find the commit that broke or fixed it, and the guilty pass, step by step."""
    from bot.cli.session import Session
    from bot.commands import change_named
    from workers.model.order import Stage

    if change is not None:
        if good or bad:
            raise BadInput("--try cannot be combined with --good or --bad.")
        if not (change := change_named(change)):
            raise BadInput("--try takes a pull request or main, such as --try '#19973'.")
    session = Session(source, link or [], not no_fetch, versions, targets, out, shape or [])
    stage = Stage.TRY if change else Stage.BISECT
    findings = session.steer(stage, good=good, bad=bad, change=change)
    if findings.verdict.reproduced and not change and not findings.bisection:
        session.progress("No commit to look for, since no release passes. Name one with --good")
    session.show(findings, as_json, steps=True)


def minimize(
    source: Source,
    link: Links = None,
    no_fetch: NoFetch = False,
    versions: Versions = "",
    targets: Targets = "",
    as_json: Json = False,
    out: Out = Path("minimized"),
    shape: Shapes = None,
) -> None:
    """Shrink a script, a model or a report to a few lines and a regression test."""
    from bot.cli.session import Session

    session = Session(source, link or [], not no_fetch, versions, targets, out, shape or [])
    findings = session.investigate(bisect=False, minimize=True, locate=False)
    if not findings.minimized:
        session.progress("Nothing to minimize: that takes an error, crash, hang or wrong result")
    session.show(findings, as_json)
