"""A Change: whatever a maintainer wants tried, in one form. All of its text is a stranger's."""

from dataclasses import dataclass, field

from workers.history.changes import is_python
from workers.history.edits import Edit, Edits
from workers.history.repository import Repository
from workers.model.trial import Build


@dataclass(frozen=True)
class Change:
    name: str
    """Such as `#123`, `main`, `a50ab73` or `fix.patch`."""
    edits: Edits = field(default_factory=dict)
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
