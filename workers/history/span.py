"""The stretch of history between two releases."""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from workers.history.changes import CommitDiff, pull_request_of, read_changes
from workers.history.repository import GitRepository, NoHistory
from workers.model.bisection import Commit
from workers.reasons.bisect import History


@dataclass(frozen=True)
class Span:
    base: str
    """Where the older release's branch left the line that leads to the newer."""
    tip: str
    open_ended: bool
    """The clone lacks the newer release, so `tip` is main's and the answer may lie beyond it."""
    line: list[str]
    """Every commit after `base`, oldest first."""
    changes: list[CommitDiff]
    """Those that can change a wheel."""
    in_both: frozenset[str]
    """Changes that the older release has as cherry-picks, which cannot explain a difference."""
    originals: dict[str, Commit]
    """For a cherry-pick on the newer release's branch, the commit on main that it copies."""

    @property
    def candidates(self) -> list[CommitDiff]:
        return [change for change in self.changes if change.sha not in self.in_both]

    def name(self, change: CommitDiff) -> Commit:
        return self.originals.get(change.sha, change.commit).but(removes=change.commit.removes)


def find_release(repository: GitRepository, version: str, built_from: str | None) -> str | None:
    """The commit of a release: the one that its wheel names, or else its tag."""
    named = re.fullmatch(r"g?([0-9a-f]{7,40})", built_from or "")
    if named and (commit := repository.resolve(named[1])):
        return commit
    public = Version(version).public
    for tag in dict.fromkeys([re.sub(r"(?<=\d)(?=rc)", ".", public), public]):
        if commit := repository.resolve(f"refs/tags/v{tag}"):
            return commit
    return None


def release_holds(repository: GitRepository, release: str, commit: str) -> bool:
    """True if the release has the commit, or a cherry-pick of it."""
    if repository.holds(release, commit):
        return True
    identity = _identity(repository.subjects("--no-walk", commit)[commit])
    later = repository.subjects(f"{commit}..{release}").values()
    return identity is not None and identity in map(_identity, later)


def read_span(
    repository: GitRepository, older: str, newer: str | None, cache: Path | None = None
) -> Span:
    main = repository.main()
    tip = newer or main
    base = repository.merge_base(older, tip)
    if base is None:
        raise NoHistory(History.SHALLOW())
    changes = read_changes(repository, base, tip, cache if newer else None)  # main moves on
    picked = {_identity(subject) for subject in repository.subjects(f"{base}..{older}").values()}
    off_main = repository.subjects(f"{main}..{tip}")
    on_main = {
        _identity(subject): Commit(sha=sha, subject=subject, pull_request=pull_request_of(subject))
        for sha, subject in repository.subjects(f"{tip}..{main}").items()
    }
    on_main.pop(None, None)
    return Span(
        base=base,
        tip=tip,
        open_ended=newer is None,
        line=list(repository.subjects("--first-parent", f"{base}..{tip}")),
        changes=changes,
        in_both=frozenset(c.sha for c in changes if _identity(c.subject) in picked - {None}),
        originals={
            sha: on_main[_identity(subject)]
            for sha, subject in off_main.items()
            if _identity(subject) in on_main
        },
    )


def _identity(subject: str) -> str | None:
    """What a commit shares with its cherry-picks: the first of the numbers that end its subject.

    A backport adds its own after it. `Revert "... (#1)" (#2)` is another change, and is #2.
    """
    number = re.search(r"\(#(\d+)\)(?:\s*\(#\d+\))*\s*$", subject)
    return number[1] if number else None
