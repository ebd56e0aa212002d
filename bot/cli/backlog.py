"""`backlog`: triage the open issues of a repository."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.investigate import Versions
from workers.errors import BadInput, Fault


def register(app: typer.Typer) -> None:
    app.command()(backlog)


def backlog(
    repository: Annotated[str, typer.Argument(metavar="OWNER/REPO")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")] = Path(),
    label: Annotated[str, typer.Option(help="Only issues with this label.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Only the newest N issues.")] = None,
    versions: Versions = "",
    bisect: Annotated[bool, typer.Option("--bisect", help="Find commits and passes.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Minimize too.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Ignore earlier results.")] = False,
    post: Annotated[bool, typer.Option("--post", help="Comment on each issue.")] = False,
) -> None:
    """Triage a repository's open issues into a report. It resumes, and posts only if told to."""
    from bot.backlog import report
    from bot.backlog.triage import BacklogPlan, Triage
    from bot.cli.output import prepare_folder
    from bot.cli.progress import Progress
    from bot.cli.source import comma_list
    from bot.service.jobs.attempts import drain
    from bot.settings import Settings
    from bot.store import Store

    if not re.fullmatch(r"[\w.-]+/[\w.-]+", repository, re.ASCII):
        raise BadInput(f"{repository} is not of the form owner/repo.")
    settings, progress = Settings(), Progress()
    if post and not (settings.github_token or settings.github_app_id):
        raise BadInput("--post needs TVM_REPRO_GITHUB_TOKEN, or an App's id and key.")
    prepare_folder(out, inputs=[])
    store = Store(settings)
    plan = BacklogPlan(
        comma_list(versions), bisect=bisect, minimize=minimize, again=again, post=post
    )
    triage = Triage(settings, store, plan, progress)
    issues = triage.issues(repository, label)
    chosen, entries, unsent = issues[:limit], [], 0
    try:
        for position, issue in enumerate(chosen, 1):
            progress(f"[{position}/{len(chosen)}] #{issue.number} {issue.title}")
            entries.append(entry := triage.check(issue))
            progress(f"#{issue.number}: {entry.verdict} {entry.problem}")
            unsent = drain(store, settings) if post else 0
    finally:
        report.write(repository, entries, len(issues), out)
    for title, number in report.tally(entries).items():
        print(f"{number:5}  {title}")
    print(f"The report is in {out / report.MARKDOWN} and {out / report.CSV}.")
    if failed := sum(entry.verdict == report.UNCHECKED for entry in entries):
        raise Fault(f"{failed} could not be checked. The same command tries them again.")
    if unsent:
        raise Fault(f"{unsent} could not be posted yet. The same command, or `serve`, sends them.")
