"""Links that ping nobody: through redirect.github.com, GitHub records no cross-reference."""

from urllib.parse import quote

from workers.model.bisection import Commit

_GITHUB = "https://redirect.github.com"
_TVM = f"{_GITHUB}/apache/tvm"


def commit_url(sha: str) -> str:
    return f"{_TVM}/commit/{quote(sha[:40], safe='')}"


def pull_request_url(number: int) -> str:
    return f"{_TVM}/pull/{number}"


def issue_url(repository: str, number: int) -> str:
    return f"{_GITHUB}/{quote(repository)}/issues/{number}"


def commit(change: Commit) -> str:
    link = f"[{quote(change.sha[:7], safe='')}]({commit_url(change.sha)})"
    if change.pull_request is None:
        return link
    return f"[#{change.pull_request}]({pull_request_url(change.pull_request)}) ({link})"
