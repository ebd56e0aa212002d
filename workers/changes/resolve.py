"""The changes that anyone may name: a pull request, main, a commit or a diff. No local path."""

import hashlib
import re
from contextlib import suppress

from workers.changes.change import Change
from workers.changes.patches import read_patch
from workers.errors import BadInput
from workers.history.changes import is_native, pull_request_of
from workers.history.clone import open_history
from workers.history.edits import edits_between
from workers.history.repository import NoHistory, Repository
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


def read_change(change: str, settings: WorkerSettings) -> Change:
    """Raises BadInput, or NoHistory with the reason."""
    name = name_of(change)
    if "\n" in change:
        return read_patch(name, change, history_if_any(settings))
    repository = open_history(settings, max_age=0)
    if change == "main":
        return Change(name, repository=repository, head=repository.main())
    if change.startswith("#"):
        return between(name, repository, *_pull_request(repository, change))
    head, base = (repository.resolve(ref) for ref in (change, f"{change}^"))
    if not head or not base:
        raise NoHistory(Try.NO_COMMIT(change=change))
    return between(head[:7], repository, base, head)


def history_if_any(settings: WorkerSettings) -> Repository | None:
    with suppress(NoHistory):
        return open_history(settings)
    return None


def between(name: str, repository: Repository, base: str, head: str) -> Change:
    edits = edits_between(repository, base, head)
    native = tuple(filter(is_native, repository.changed(base, head)))
    message = repository.read(
        "rev-list", "--no-commit-header", "--max-count=100", "--format=%B", f"{base}..{head}"
    )
    return Change(name, edits, native, message, repository, base, head)


def _pull_request(repository: Repository, change: str) -> tuple[str, str]:
    """The commits before and after a pull request: as it was merged, or else as it stands."""
    number, main = int(change[1:]), repository.main()
    head = repository.pull_request(number)
    # A fork numbers its own from 1, so a commit that the pull request builds on is another one.
    since = f"{head}^..{main}" if head and repository.resolve(f"{head}^") else main
    for sha, subject in repository.subjects(
        "--fixed-strings", f"--grep=(#{number})", since
    ).items():
        if pull_request_of(subject) == number and (parent := repository.resolve(f"{sha}^")):
            return parent, sha
    if head is None:
        raise NoHistory(Try.UNKNOWN(change=change))
    base = repository.merge_base(main, head)
    if base is None:
        raise NoHistory(Try.UNRELATED())
    return base, head
