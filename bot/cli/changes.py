"""`try`, `review` and `compare`: what a change to TVM fixes and breaks. Nothing is posted."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.investigate import Json, Links, NoFetch, Source, Targets, Versions
from workers.errors import BadInput
from workers.model.changes import Suite

if TYPE_CHECKING:
    from workers.changes.change import Change
    from workers.changes.stored import StoredCase
    from workers.settings import WorkerSettings

_KINDS = "'#N', main, a commit, a patch file, a TVM checkout, a wheel or a Python interpreter."
ChangeName = Annotated[str, typer.Argument(metavar="CHANGE", help=_KINDS)]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Save the result in this folder.")]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if the news is bad.")]


def register(app: typer.Typer) -> None:
    app.command("try")(try_)
    app.command()(review)
    app.command()(compare)


def try_(
    source: Source,
    change: ChangeName,
    link: Links = None,
    no_fetch: NoFetch = False,
    versions: Versions = "",
    targets: Targets = "",
    no_bisect: Annotated[bool, typer.Option("--no-bisect", hidden=True)] = False,
    no_minimize: Annotated[bool, typer.Option("--no-minimize", hidden=True)] = False,
    as_json: Json = False,
    out: Out = None,
    exit_code: ExitCode = False,
) -> None:
    """Run a report or a script without a change and with it: does it fix it, or break it?"""
    from bot.cli.output import prepare_folder
    from bot.cli.progress import Progress
    from bot.cli.source import comma_list, parse_links, read_source
    from bot.comment import changes as comment
    from bot.downloads import Downloader
    from workers.blobs import BlobStore
    from workers.changes.baseline import remembered_findings
    from workers.changes.try_change import try_change
    from workers.trials.lab import Lab

    settings = _settings()
    opened = _open(change, settings)
    downloader = Downloader(BlobStore(settings), links=parse_links(link or []), fetch=not no_fetch)
    case = read_source(source, downloader).but(is_bug_report=True)
    case = case.but(
        versions=comma_list(versions) or case.versions, targets=comma_list(targets) or case.targets
    )
    if out:
        prepare_folder(out, inputs=[Path(source), Path(change)])
    with Lab(case, settings, Progress()) as lab:
        findings = remembered_findings(lab)
        tried = try_change(lab, findings, opened, remember=True)
    result = {"result": tried.result, "base": tried.base, "verdict": findings.verdict}
    details = tried.model_dump(include={"change", "sha", "summary", "steps", "parts"})
    show_result(result | details, comment.tried(tried), as_json, out)
    raise typer.Exit(int(exit_code and tried.effect.is_bad_news))


def review(
    change: ChangeName,
    versions: Versions = "",
    as_json: Json = False,
    out: Out = None,
    exit_code: ExitCode = False,
) -> None:
    """Run a change's own tests, and whatever else reaches its code, without it and with it."""
    from bot.cli.output import prepare_folder
    from bot.cli.progress import Progress
    from bot.cli.source import comma_list
    from bot.comment import changes as comment
    from workers.changes.review import review

    settings = _settings()
    opened = _open(change, settings)
    if out:
        prepare_folder(out, inputs=[Path(change)])
    found = review(
        opened,
        settings,
        versions=comma_list(versions),
        stored=stored_reproductions(),
        progress=Progress(),
    )
    show_result(found.model_dump(), comment.review(found), as_json, out)
    _save_page(out, "review.html", found=found, row=None)
    raise typer.Exit(int(exit_code and found.is_bad_news))


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A release, or any CHANGE.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help=f"A release, or {_KINDS}")],
    suite: Annotated[
        list[Suite] | None, typer.Option(help="Run only this suite. Repeatable.")
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="GLOB", help="Run only these, such as 'test_pad*'.")
    ] = "*",
    no_bisect: Annotated[
        bool, typer.Option("--no-bisect", help="Look for no commit and no minimal reproduction.")
    ] = False,
    as_json: Json = False,
    out: Out = None,
    exit_code: ExitCode = False,
) -> None:
    """List what regressed and what was fixed between two builds. It resumes if interrupted."""
    from bot.cli.output import COMMENT, prepare_folder
    from bot.cli.progress import Progress
    from bot.comment import changes as comment
    from workers.compare.suites import compare, pair_of
    from workers.model.case import Case
    from workers.trials.lab import Lab

    settings, progress = _settings(), Progress()
    sides = [release_or_change(side, settings) for side in (old, new)]
    if out:
        prepare_folder(out, inputs=[Path(old), Path(new)])
    suites = suite or list(Suite)
    with Lab(Case(), settings, progress) as lab:
        found = compare(
            lab,
            pair_of(lab, *sides),
            suites=suites,
            stored=stored_reproductions() if Suite.STORED in suites else (),
            only=only,
            causes=not no_bisect,
        )
    if not found.ran and only != "*":
        raise BadInput(f"--only {only} matches no case. They are named like test_abs or a/tvm#12.")
    show_result(found.model_dump(), comment.comparison(found), as_json, out)
    _save_page(out, "release.html", found=found, left=0, markdown=COMMENT)
    raise typer.Exit(int(exit_code and bool(found.regressed)))


def _settings() -> "WorkerSettings":
    """These commands fill the cache with results, and no worker may be there to tidy it."""
    from workers.settings import WorkerSettings
    from workers.versions.eviction import evict_results

    evict_results(settings := WorkerSettings())
    return settings


def release_or_change(given: str, settings: "WorkerSettings") -> "str | Change":
    from workers.versions.catalog import Catalog

    if re.match(r"v?[0-9]+\.[0-9]", given) and not Path(given).exists():
        return Catalog(settings).get(given).version
    return _open(given, settings)


def stored_reproductions() -> list["StoredCase"]:
    """The service's reproductions, then the others that were run from this home."""
    from bot.cli.remembered import recall
    from bot.settings import Settings
    from bot.store import Store
    from workers.changes.stored import bugs_of, stored_cases

    settings = Settings()
    issues = Store(settings).reproductions()
    known = {each.name for each in issues}
    own = (each for each in recall(settings.home) if each.name not in known)
    return stored_cases(issues) + [bug for c in own for bug in bugs_of(c.name, c.case, c.findings)]


def _open(given: str, settings: "WorkerSettings") -> "Change":
    from bot.commands import change_named
    from workers.changes.local import open_change

    if not given.strip():
        raise BadInput(f"CHANGE is empty. Give {_KINDS}")
    return open_change(given if Path(given).exists() else change_named(given) or given, settings)


def _save_page(out: Path | None, template: str, **values: object) -> None:
    if out:
        from bot.pages.views import standalone

        (out / "result.html").write_text(standalone(template, **values), encoding="utf-8")


def show_result(result: dict[str, object], comment: str, as_json: bool, out: Path | None) -> None:
    from pydantic_core import to_jsonable_python
    from rich.console import Console
    from rich.markdown import Markdown

    from bot.cli.output import COMMENT

    text = json.dumps(to_jsonable_python(result | {"comment": comment}), indent=2)
    if out:
        (out / COMMENT).write_text(comment, encoding="utf-8")
        (out / "result.json").write_text(text, encoding="utf-8")
    if as_json:
        print(text)
    else:
        unfolded = re.sub(r"(?m)^<details><summary>(.*)</summary>$", r"**\1**", comment)
        Console().print(Markdown(unfolded, hyperlinks=False))
