"""From what was typed on the command line to a Case."""

import re
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import read_file
from workers.errors import BadInput
from workers.model.case import Case

_ISSUE = re.compile(
    r"(?:https?://(?:www\.)?github\.com/)?([\w.-]+/[\w.-]+)(?:#|/issues/)(\d+)(?:[/?#].*)?"
)


def read_source(source: str, downloader: Downloader) -> Case:
    if Path(source).is_file():
        return read_file(Path(source), downloader)
    if "://" in source:
        raise BadInput(
            f"{source} is not a GitHub issue. Give https://github.com/OWNER/REPO/issues/N."
        )
    raise BadInput(f"{source} is not a file, an issue URL or owner/repo#N.")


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
