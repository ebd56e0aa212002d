"""Links that notify nobody. GitHub records no cross-reference for redirect.github.com."""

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


def issue(repository: str, number: int) -> str:
    return f"[#{number}]({issue_url(repository, number)})"


def source_url(version: str, location: Location) -> str:
    """The place in that release's source. The tag of a release candidate has a dot before `rc`."""
    tag = quote(re.sub(r"(?<=\d)(?=rc)", ".", version), safe="")
    line = f"#L{location.line}" if location.line else ""
    return f"https://github.com/apache/tvm/blob/v{tag}/{quote(location.file)}{line}"


def commit(change: Commit) -> str:
    link = f"[{quote(change.sha[:7], safe='')}]({commit_url(change.sha)})"
    if change.pull_request is None:
        return link
    return f"[#{change.pull_request}]({pull_request_url(change.pull_request)}) ({link})"
