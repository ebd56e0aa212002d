"""Which Python functions a commit changes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from workers.history.changes import CommitDiff, is_python
from workers.history.repository import GitRepository

_OPENING = re.compile(r"( *)(?:async )?(?:def|class) (\w+)|[A-Za-z_]")
_UNINDENTED = re.compile(r"[A-Za-z_]")


def changed_scopes(
    repository: GitRepository, changes: Iterable[CommitDiff], paths: Collection[str]
) -> dict[str, set[str]]:
    """By commit, `path:Class.method` for all that it changes in these files.

    A change outside any function or class is `path:` alone.
    """
    edits = [
        (change.sha, file.path, file.blob, file.hunks)
        for change in changes
        for file in change.files
        if file.blob and file.path in paths and is_python(file.path)
    ]
    texts = repository.texts(blob for _, _, blob, _ in edits)
    scopes: dict[str, set[str]] = defaultdict(set)
    for sha, path, blob, hunks in edits:
        lines = (line for hunk in hunks for line in hunk.lines)
        scopes[sha] |= {f"{path}:{scope}" for scope in _scopes_at(texts[blob], lines)}
    return scopes


def never_run(scopes: Collection[str], executed: Iterable[str]) -> bool:
    """Whether all these are inside functions of which none ran, nor any other of their class."""
    ran = {_outermost(function) for function in executed}
    # A module's own lines run at import, and so do a class's.
    in_function = (re.search(r":(_*[a-z]\w*|\w+\..+)$", scope) for scope in scopes)
    return bool(scopes) and all(in_function) and not ran & set(map(_outermost, scopes))


def _outermost(scope: str) -> tuple[str, str]:
    path, _, name = scope.partition(":")
    return path, name.partition(".")[0]


def scopes_at(source: str, numbers: Iterable[int]) -> set[str]:
    """The qualified names around these lines."""
    return _scopes_at(source, numbers) - {""}


def _scopes_at(source: str, numbers: Iterable[int]) -> set[str]:
    """Indentation tells well enough, and parsing every version of every file would take minutes."""
    lines = source.split("\n")
    wanted = {n for n in numbers if 0 < n <= len(lines) and lines[n - 1].strip()}
    if not wanted:
        return set()
    # Nothing above the nearest unindented line holds any of them.
    first = next((n for n in range(min(wanted), 0, -1) if _UNINDENTED.match(lines[n - 1])), 1)
    matches = ((n, _OPENING.match(lines[n - 1])) for n in range(first, max(wanted) + 1))
    openings = {n: (len(match[1] or ""), match[2]) for n, match in matches if match}
    found = set()
    stack: list[tuple[int, str]] = []
    for number in sorted(wanted | openings.keys()):
        if number in openings:
            indent, name = openings[number]
            stack = [entry for entry in stack if entry[0] < indent]
            stack += [(indent, name)] if name else []
        if number in wanted:
            line = lines[number - 1]
            depth = len(line) - len(line.lstrip()) + (number in openings)
            found.add(".".join(name for indent, name in stack if indent < depth))
    return found
