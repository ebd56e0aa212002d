"""The changes that anyone may name: a pull request, main, a commit or a diff. No local path."""

import hashlib
import re
from contextlib import suppress
from dataclasses import replace

from workers.changes.change import Change
from workers.changes.patches import read_patch
from workers.errors import BadInput
from workers.history.changes import is_native
from workers.history.clone import open_history
from workers.history.edits import edits_between
from workers.history.pull_requests import find_pull_request
from workers.history.repository import GitRepository, NoHistory
from workers.model.changes import PullRequest
from workers.reasons.changes import Try
from workers.settings import WorkerSettings

NAMED = re.compile(r"main|#[0-9]{1,9}|[0-9a-f]{7,40}")


def name_of(change: str) -> str:
    """A diff is named by its content, so that two on one issue are told apart."""
    if "\n" in change:
        return f"diff {hashlib.sha256(change.encode(errors='replace')).hexdigest()[:6]}"
    if not NAMED.fullmatch(change):
        raise BadInput(
            "Only `main`, a pull request such as `#123`, a commit or a diff can be tried."
        )
    return change[:10]


def read_change(change: str, settings: WorkerSettings, pull: PullRequest | None = None) -> Change:
    """`pull` is what GitHub says of a pull request. Raises BadInput, or NoHistory."""
    name = name_of(change)
    if "\n" in change:
        return read_patch(name, change, history_if_any(settings))
    repository = open_history(settings, max_age=0)
    if change == "main":
        return Change(name, repository=repository, head=repository.main())
    if change.startswith("#"):
        pull = pull or PullRequest(repository="", number=int(change[1:]))
        found = find_pull_request(repository, pull, settings.cache)
        read = between(name, found.repository, found.before, found.after)
        return replace(read, pull_request=pull)
    head, base = (repository.resolve(ref) for ref in (change, f"{change}^"))
    if not head or not base:
        raise NoHistory(Try.NO_COMMIT(change=change))
    return between(head[:7], repository, base, head)


def history_if_any(settings: WorkerSettings) -> GitRepository | None:
    with suppress(NoHistory):
        return open_history(settings)
    return None


def between(name: str, repository: GitRepository, base: str, head: str) -> Change:
    edits = edits_between(repository, base, head)
    native = tuple(filter(is_native, repository.changed(base, head)))
    message = repository.read(
        "rev-list", "--no-commit-header", "--max-count=100", "--format=%B", f"{base}..{head}"
    )
    return Change(name, edits, native, message, repository, base, head)
