"""A Change: whatever a maintainer wants tried, in one form. All of its text is a stranger's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from workers.history.changes import is_python
from workers.history.overlays import carry
from workers.history.repository import Repository
from workers.model.trial import Build

TESTS = "tests/python/"


def is_test_code(path: str) -> bool:
    return path.startswith(TESTS) and path.endswith(".py")


def is_runnable(path: str) -> bool:
    """Python of TVM's or of its tests. Git lets a tree hold an entry named `..`."""
    return (is_python(path) or is_test_code(path)) and not {"..", ".", ""} & {*path.split("/")}


class Edit(Protocol):
    """What a change does to one file. None stands for a file that does not exist."""

    def made_to(self, path: str, text: str | None) -> str | None:
        """Raises DoesNotApply."""

    def undone(self) -> "Edit": ...

    def starts_from(self, text: str | None) -> bool:
        """False where the edit is known to have been written for another text."""


@dataclass(frozen=True)
class Rewrite:
    """An edit of which both sides are known in full."""

    before: str | None
    after: str | None

    def made_to(self, path: str, text: str | None) -> str | None:
        return carry(path, text, self.before, self.after)

    def undone(self) -> "Rewrite":
        return Rewrite(self.after, self.before)

    def starts_from(self, text: str | None) -> bool:
        return text == self.before


@dataclass(frozen=True)
class Change:
    name: str
    """Such as `#123`, `main`, `a50ab73` or `fix.patch`."""
    edits: Mapping[str, Edit] = field(default_factory=dict)
    """By path in TVM's repository, for the files that `is_runnable`."""
    left_out: tuple[str, ...] = ()
    """Files that go into a wheel and cannot be laid over one: native code, above all."""
    message: str = ""
    repository: Repository | None = None
    base: str | None = None
    head: str | None = None
    """With no `base`, the change is all of this commit's Python."""
    build: Build | None = None
    """TVM as somebody built it with the change, native code and all."""

    @property
    def whole(self) -> bool:
        """It is a TVM of its own, and not a difference to be made to a release."""
        return bool(self.build or (self.head and not self.base))

    @property
    def python(self) -> dict[str, Edit]:
        return {path: edit for path, edit in self.edits.items() if is_python(path)}
