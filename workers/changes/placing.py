"""Finds in a release the files that a patch does not name in full, and those that it renames."""

from contextlib import suppress
from pathlib import PurePosixPath

from workers.builds.overlays import InstalledRelease
from workers.changes.change import Change
from workers.history.changes import is_python
from workers.history.edits import DoesNotApply, Edit, Rewrite
from workers.history.repository import NoHistory
from workers.reasons.changes import Try


def edits_for(change: Change, release: InstalledRelease) -> dict[str, Edit]:
    """The change's edits of the package, each by its whole path. Raises NoHistory."""
    edits: dict[str, Edit] = {}
    for path, edit in change.python.items():
        if old := change.renamed.get(path):
            edits |= _renaming(release, old, path, edit)
        else:
            edits[path if is_python(path) else _whole_path(release, path, edit)] = edit
    return edits


def _renaming(release: InstalledRelease, old: str, new: str, edit: Edit) -> dict[str, Edit]:
    """A patch does not hold the text that it moves, so that is the release's."""
    before, after = release.read(old), release.read(new)
    with suppress(DoesNotApply):
        if before is not None:
            return {old: Rewrite(before, None), new: Rewrite(None, edit.made_to(old, before))}
        if after is not None:
            before = edit.undone().made_to(new, after)
            return {old: Rewrite(before, None), new: Rewrite(None, after)}
    raise NoHistory(Try.CONFLICT(version=release.version, file=old[:200]))


def _whole_path(release: InstalledRelease, ending: str, edit: Edit) -> str:
    """The one file that the edit fits, among those whose path is most like the patch's."""
    endings = (f"/{ending}", f"/{PurePosixPath(ending).name}", "")
    groups = ([path for path in release.blobs if path.endswith(each)] for each in endings)
    named = next(filter(None, groups), [])
    for direction in (edit, edit.undone()):
        if fitting := [path for path in named if _fits(direction, path, release.read(path))]:
            break
    if len(fitting) != 1:
        problem = Try.WHICH_FILE if fitting else Try.NO_SUCH_FILE
        raise NoHistory(problem(version=release.version, file=ending[:200]))
    return fitting[0]


def _fits(edit: Edit, path: str, text: str | None) -> bool:
    with suppress(DoesNotApply):
        return edit.made_to(path, text) not in (text, None)
    return False
