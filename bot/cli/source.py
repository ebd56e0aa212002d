"""From what was typed on the command line to a Case."""

import re
from collections.abc import Sequence
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import Report, read_file, read_report
from workers.errors import BadInput
from workers.model.case import Case

_ISSUE = re.compile(
    r"(?:https?://(?:www\.)?github\.com/)?([\w.-]+/[\w.-]+)(?:#|/issues/)([0-9]{1,10})(?:[/?#].*)?"
)


_SHAPE = re.compile(r".+=[0-9]{1,9}(,[0-9]{1,9})*")


def read_source(source: str, downloader: Downloader) -> Case:
    if Path(source).is_file():
        return read_file(Path(source), downloader)
    if issue := _ISSUE.fullmatch(source):
        return read_report(_fetch(issue[1], int(issue[2])), downloader)
    if "://" in source:
        raise BadInput(
            f"{source} is not a GitHub issue. Give https://github.com/OWNER/REPO/issues/N."
        )
    raise BadInput(f"{source} is not a file, an issue URL or owner/repo#N.")


def source_name(source: str) -> str:
    """`owner/repo#N`, or a file's name after its folder's, since many are called `issue.md`."""
    issue = None if Path(source).is_file() else _ISSUE.fullmatch(source)
    return (
        f"{issue[1]}#{int(issue[2])}" if issue else "/".join(Path(source).resolve().parts[1:][-2:])
    )


def _fetch(repository: str, number: int) -> Report:
    # Imported here, since PyGithub would slow the start of every run on a local file.
    from bot.github.client import GitHub
    from bot.github.reports import fetch_report
    from bot.settings import Settings

    github = GitHub(Settings())
    return fetch_report(github, github.issue(repository, number))


def parse_links(options: list[str]) -> dict[str, Path]:
    links = {}
    for option in options:
        url, _, path = option.rpartition("=")
        if not url or not path:
            raise BadInput(f"--link takes URL=PATH, and got {option!r}.")
        links[url] = Path(path).expanduser()
        if not links[url].is_file():
            raise BadInput(f"--link takes URL=PATH, and {path} is not a file.")
    return links


def comma_list(option: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, option.split(",")))))


def with_shapes(case: Case, shapes: Sequence[str]) -> Case:
    """The sizes for a lone model's open dimensions. Its template says if they do not fit."""
    for shape in shapes:
        if not _SHAPE.fullmatch(shape):
            raise BadInput(
                f"--shape takes NAME=DIMS, such as input=1,3,224,224, and got {shape!r}."
            )
    # Only the templates that run a model take a target.
    runners = [p for p in case.programs if p.origin == "template" and "--target" in p.argv]
    if shapes and not runners:
        raise BadInput("--shape is for a model that comes without a script, and this has none.")
    argv = tuple(f"--exact-shape={shape}" for shape in shapes)
    programs = (p.but(argv=p.argv + argv) if p in runners else p for p in case.programs)
    return case.but(programs=tuple(programs))
