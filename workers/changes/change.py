"""A Change: whatever a maintainer wants tried, in one form. All of its text is a stranger's."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workers.history.closing import closed_issues
from workers.history.edits import Edit, Edits, is_test_code
from workers.history.repository import GitRepository
from workers.model.builds import Pair
from workers.model.changes import PullRequest
from workers.model.trial import Build


@dataclass(frozen=True)
class Change:
    name: str
    """Such as `#123`, `main`, `a50ab73` or `fix.patch`."""
    edits: Edits = field(default_factory=dict)
    """By path in TVM's repository, for the files that `is_runnable`.

    A patch that was made inside a folder gives only the end of a path.
    """
    left_out: tuple[str, ...] = ()
    """Files that go into a wheel and cannot be laid over one: native code, above all."""
    message: str = ""
    repository: GitRepository | None = None
    base: str | None = None
    head: str | None = None
    """With no `base`, the change is all of this commit's Python."""
    base_build: Build | None = None
    """TVM as somebody built it without the change. With none, `build` is compared to a release."""
    build: Build | None = None
    """TVM as somebody built it with the change, native code and all."""
    pull_request: PullRequest | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The old path of each file that a patch renames, by its new path."""
    exported_from: str | None = None
    """The commit that a patch names, where `git format-patch` wrote it."""

    @property
    def sha(self) -> str | None:
        """The commit that people know it by. `head` may be what a pull request was merged as."""
        return (self.pull_request and self.pull_request.head) or self.head

    def may_be_reversed(self, pair: Pair) -> bool:
        """True for a patch of unknown origin that fits the release only backwards."""
        return not self.base and bool(pair.without.build.overlay) and not pair.having.build.overlay

    def claims_to_fix(self, repository: str) -> list[int]:
        """The numbers of that repository's issues, from its description and commit messages."""
        pull = self.pull_request
        if pull and pull.repository and pull.repository.lower() != repository.lower():
            return []
        texts = (pull.description if pull else "", self.message)
        return sorted({number for text in texts for number in closed_issues(text, repository)})

    @property
    def whole(self) -> bool:
        """It is a TVM of its own, and not a difference to be made to a release."""
        return bool(self.build or (self.head and not self.base))

    @property
    def python(self) -> dict[str, Edit]:
        return {path: edit for path, edit in self.edits.items() if not is_test_code(path)}
