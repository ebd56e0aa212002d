"""The one way to lay a change over an installed release. Only the text of its files is read."""

from collections.abc import Mapping
from functools import cached_property

from workers.history.changes import PACKAGE
from workers.history.edits import Edits, Rewrite, blob_hash, is_runnable, read_texts, runnable_files
from workers.history.repository import GitRepository
from workers.model.builds import NamedBuild, Pair, bare
from workers.model.trial import Build
from workers.reasons.bisect import Label
from workers.versions.environments import Environment

Texts = Mapping[str, str | None]
"""Source by its path in TVM's repository. None stands for a file that does not exist."""


class InstalledRelease:
    """Makes builds from one release. The overlay of each holds only what differs from it."""

    def __init__(self, environment: Environment) -> None:
        self.version = environment.version
        self._site_packages = environment.site_packages

    @cached_property
    def blobs(self) -> dict[str, str]:
        """The name that git would give each of the release's Python files, by its path."""
        site = self._site_packages
        files = {f"python/{file.relative_to(site)}": file for file in (site / "tvm").rglob("*.py")}
        return {path: blob_hash(f.read_bytes()) for path, f in files.items() if is_runnable(path)}

    def read(self, path: str) -> str | None:
        try:
            return (self._site_packages / _in_wheel(path)).read_bytes().decode(errors="replace")
        except (OSError, ValueError):  # A stranger chose the name, which may be no file's at all.
            return None

    def edited(self, edits: Edits, *, undo: bool = False, over: Texts | None = None) -> Texts:
        """`over`, with the edits made to it or to the release's files. Raises DoesNotApply."""
        texts = dict(over or {})
        for path, edit in edits.items():
            text = texts[path] if path in texts else self.read(path)
            texts[path] = (edit.undone() if undo else edit).made_to(path, text)
        return texts

    def applied(self, name: str, texts: Texts) -> Pair:
        """The release, and the release with the texts that the change makes of its files."""
        return Pair(bare(self.version), self._with(Label.APPLIED, name, texts))

    def reverted(self, name: str, texts: Texts) -> Pair:
        """The release with the texts that undoing the change makes, and the release."""
        return Pair(self._with(Label.REVERTED, name, texts), bare(self.version))

    def replaced(self, name: str, edits: Mapping[str, Rewrite]) -> Pair:
        """The files that a change edits, as they really were before it and after it."""
        return Pair(
            self._with(Label.FILES_BEFORE, name, {p: edit.before for p, edit in edits.items()}),
            self._with(Label.FILES_AFTER, name, {p: edit.after for p, edit in edits.items()}),
        )

    def tree(self, name: str, repository: GitRepository, commit: str, release: str) -> NamedBuild:
        """All of a commit's Python. `release` is this wheel's commit, or the nearest one."""
        tree = runnable_files(repository, commit, PACKAGE)
        # A wheel also holds generated and vendored files, which no commit has. Those stay.
        paths = tree | runnable_files(repository, release, PACKAGE)
        blobs = {p: tree.get(p, "") for p in paths if tree.get(p) != self.blobs.get(p)}
        texts = read_texts(repository, [blob for blob in blobs.values() if blob])
        return self._with(Label.TREE, name, {path: texts.get(b) for path, b in blobs.items()})

    def _with(self, label: Label, name: str, texts: Texts) -> NamedBuild:
        overlay = {_in_wheel(path): text for path, text in texts.items() if text != self.read(path)}
        build = Build(version=self.version, overlay=overlay)
        return NamedBuild(label(change=name, version=self.version), build)


def _in_wheel(path: str) -> str:
    return path.removeprefix("python/")
