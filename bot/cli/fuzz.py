"""`fuzz`: look for bugs in TVM's importers before anyone reports them. Nothing is posted."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.investigate import Json
from workers.errors import BadInput

_OPERATORS = "Such as Reshape, 'Reduce*' or sum.dim_IntList. The default is all of ONNX's."
_REPORT = re.compile(r"\d{2,}-[\w.]+\.md")


def register(app: typer.Typer) -> None:
    app.command()(fuzz)


def fuzz(
    operators: Annotated[
        list[str] | None, typer.Argument(metavar="[OPERATOR]...", help=_OPERATORS)
    ] = None,
    on: Annotated[
        str, typer.Option(metavar="BUILD", help="A release or a CHANGE. The default is the newest.")
    ] = "",
    seconds: Annotated[int, typer.Option(min=1, help="How long to look.")] = 600,
    seed: Annotated[int, typer.Option(help="Another seed gives other cases.")] = 0,
    as_json: Json = False,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write the reports in this folder.")
    ] = Path("fuzz-reports"),
) -> None:
    """Generate cases for one build, and write each distinct bug as a report to file."""
    from bot.cli.changes import release_or_change, stored_reproductions
    from bot.cli.progress import Progress
    from bot.comment.fuzzing import bug_report, summary
    from bot.comment.text import printable
    from workers.compare.suites import build_of
    from workers.generate.fuzzing import FoundBug, fuzz
    from workers.model.case import Case
    from workers.settings import WorkerSettings
    from workers.trials.lab import Lab

    settings, progress = WorkerSettings(), Progress()
    if out.exists() and (not out.is_dir() or any(_REPORT.fullmatch(f.name) for f in out.iterdir())):
        raise BadInput(f"{out} is a file, or already holds reports. Give another --out.")
    with Lab(Case(), settings, progress) as lab:
        build = build_of(
            lab, release_or_change(on or lab.catalog.default_matrix()[-1].version, settings)
        )
    stored = [(each.name, each.case.title, each.findings) for each in stored_reproductions()]
    out.mkdir(parents=True, exist_ok=True)
    rows: list[dict[str, Any]] = []

    def keep(bug: FoundBug) -> None:
        """At once, so that an interruption loses no report."""
        number = 1 + sum(bool(row["report"]) for row in rows)
        file = None if bug.known_as else f"{number:02}-{bug.sample.operator}.md"
        if file:
            (out / file).write_text(bug_report(bug, build.label), encoding="utf-8")
        row = {"name": bug.sample.name, "summary": bug.sample.outcome.judgement.summary}
        rows.append(row | {"report": file, "issue": bug.known_as})

    found = fuzz(
        build,
        operators or [],
        settings,
        seconds=seconds,
        keep=keep,
        seed=seed,
        stored=stored,
        progress=progress,
    )
    if as_json:
        print(json.dumps({"build": build.label, "ran": found.ran, "bugs": rows}, indent=2))
        return
    written = [f"{out / row['report']}: {row['name']}" for row in rows if row["report"]]
    print(printable("\n".join([*written, *summary(found, build.label)])))
