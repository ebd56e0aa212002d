"""Links that ping nobody: through redirect.github.com, GitHub records no cross-reference."""

import re
from urllib.parse import quote

from workers.model.bisection import Commit
from workers.model.diagnosis import Location

_GITHUB = "https://redirect.github.com"
_TVM = f"{_GITHUB}/apache/tvm"


def commit_url(sha: str) -> str:
    return f"{_TVM}/commit/{quote(sha[:40], safe='')}"


def pull_request_url(number: int) -> str:
    return f"{_TVM}/pull/{number}"


def issue_url(repository: str, number: int) -> str:
    return f"{_GITHUB}/{quote(repository)}/issues/{number}"


def source_url(version: str, location: Location) -> str:
    """A file causes no cross-reference. A release candidate's tag has a dot before `rc`."""
    tag = quote(re.sub(r"(?<=\d)(?=rc)", ".", version), safe="")
    line = f"#L{location.line}" if location.line else ""
    return f"https://github.com/apache/tvm/blob/v{tag}/{quote(location.file)}{line}"


def commit(change: Commit) -> str:
    link = f"[{quote(change.sha[:7], safe='')}]({commit_url(change.sha)})"
    if change.pull_request is None:
        return link
    return f"[#{change.pull_request}]({pull_request_url(change.pull_request)}) ({link})"
