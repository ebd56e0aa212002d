"""Finds a pull request's commits, in the history at hand or else where it was opened."""

import logging
import shutil
import weakref
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from workers.history.changes import pull_request_of
from workers.history.clone import FETCH_SECONDS, Clone
from workers.history.repository import GitRepository, NoHistory, git
from workers.model.changes import PullRequest
from workers.reasons.bisect import History
from workers.reasons.changes import Try

PULLS_FOLDER = "pulls"
_BASE = "refs/served/base"
_RELEASE_BRANCHES = ("refs/heads/v[0-9]*", "refs/remotes/*/v[0-9]*")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PullCommits:
    repository: GitRepository
    before: str
    after: str
    """The commit that it was merged as, or else its head."""


class _Fetched(GitRepository):
    """A repository that borrows the objects of TVM's history, and is deleted with this object.

    So nothing of a pull request stays on the disk, or gets into the clone that workers share.
    """

    def __init__(self, history: GitRepository, cache: Path) -> None:
        try:
            (cache / PULLS_FOLDER).mkdir(parents=True, exist_ok=True)
            super().__init__(Path(mkdtemp(dir=cache / PULLS_FOLDER)))
        except OSError as error:
            raise NoHistory(History.NO_ROOM(cause=str(error.strerror))) from None
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        git("clone", "--quiet", "--bare", "--shared", "--", str(history.folder), str(self.folder))
        self.read("update-ref", "refs/heads/main", history.main())

    def fetch(self, source: str, *refspecs: str) -> None:
        """If it fails, the refs are not there."""
        fetch = ("fetch", "--quiet", "--no-tags", "--", source, *refspecs)
        try:
            git(f"--git-dir={self.folder}", *fetch, seconds=FETCH_SECONDS)
        except NoHistory as error:  # The address can hold a token.
            log.warning("Could not fetch %s. %s", refspecs[0], str(error).replace(source, "URL"))


def find_pull_request(history: GitRepository, pull: PullRequest, cache: Path) -> PullCommits:
    """Raises NoHistory, also if the head is not the one that GitHub names."""
    ref, repository = f"refs/pull/{pull.number}/head", history
    # An earlier copy may lack the latest push, so only a mirror with the named head can stand in.
    is_mirrored = pull.head and history.resolve(ref) == pull.head and _branches(history, pull)
    source = pull.clone_url or (history.source if isinstance(history, Clone) else "")
    if is_mirrored or not source:
        head, branches = history.resolve(ref), _branches(history, pull)
    else:
        repository = _Fetched(history, cache)
        base = [f"+refs/heads/{pull.base_branch}:{_BASE}"] if pull.base_branch else []
        repository.fetch(source, f"+{ref}:{ref}", *base)
        head = repository.resolve(ref)
        branches = [_BASE] if base else _branches(repository, pull)
    if pull.head and head != pull.head:
        problem = Try.OTHER_HEAD if head else Try.NOT_FETCHED
        raise NoHistory(problem(change=pull.name, named=pull.head[:7], found=(head or "")[:7]))
    if not branches:
        raise NoHistory(Try.NO_BRANCH(branch=str(pull.base_branch)))
    if head is None:
        if not (merged := _squashed(repository, pull.number, branches)):
            raise NoHistory(Try.UNKNOWN(change=pull.name))
        return merged[0]
    return _around(repository, pull.number, head, branches)


def _branches(repository: GitRepository, pull: PullRequest) -> list[str]:
    """The tip of its base branch. If that is not known, those of main and the release branches."""
    if pull.base_branch is None:
        releases = repository.read("for-each-ref", "--format=%(objectname)", *_RELEASE_BRANCHES)
        return [repository.main(), *releases.split()]
    if pull.base_branch == "main":
        return [repository.main()]
    homes = ("heads", "remotes/origin", "remotes/upstream")
    tips = (repository.resolve(f"refs/{home}/{pull.base_branch}") for home in homes)
    return [tip for tip in tips if tip][:1]


def _around(repository: GitRepository, number: int, head: str, branches: list[str]) -> PullCommits:
    if not (base := repository.merge_base(head, *branches)):
        raise NoHistory(Try.UNRELATED())
    if base == head:  # Its own commits were merged, so the branch is taken as it was before.
        later = repository.subjects("--merges", "--ancestry-path", f"^{head}", *branches)
        before = repository.resolve(f"{next(iter(later))}^") if later else None
        base = (before and repository.merge_base(head, before)) or head
    paths = repository.changed(base, head).keys()
    for merged in _squashed(repository, number, [f"^{base}", *branches]):
        # A fork numbers its own from 1, so the number alone may be another pull request's.
        if repository.changed(merged.before, merged.after).keys() == paths:
            return merged
    return PullCommits(repository, base, head)


def _squashed(repository: GitRepository, number: int, revisions: list[str]) -> list[PullCommits]:
    """The commits whose subject ends with the number, oldest first."""
    found = repository.subjects("--fixed-strings", f"--grep=(#{number})", *revisions)
    return [
        PullCommits(repository, parent, sha)
        for sha, subject in found.items()
        if pull_request_of(subject) == number and (parent := repository.resolve(f"{sha}^"))
    ]
