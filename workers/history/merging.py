"""Three-way merge of Python source, a little more lenient than git's."""

import re
import tempfile
from pathlib import Path

from workers.history.repository import git

_WIDTH = 41
_CONFLICT = re.compile(
    rf"^<{{{_WIDTH}}}[^\n]*\n(.*?)^\|{{{_WIDTH}}}[^\n]*\n(.*?)^={{{_WIDTH}}}\r?\n(.*?)"
    rf"^>{{{_WIDTH}}}[^\n]*\n",
    re.MULTILINE | re.DOTALL,
)


def merge(ours: str, base: str, theirs: str) -> str | None:
    """Make to `ours` the change from `base` to `theirs`. None on a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            if "\0" in text or "<" * _WIDTH in text:
                return None
            path.write_bytes(text.encode())
        options = ("--stdout", "--diff3", f"--marker-size={_WIDTH}")
        # The exit status counts the conflicts, up to 127.
        marked = git("merge-file", *options, *map(str, paths), fine=range(128)).decode()
    merged, *rest = _CONFLICT.split(marked)
    for n in range(0, len(rest), 4):
        if (settled := _settle(*rest[n : n + 3])) is None:
            return None
        merged += settled + rest[n + 3]
    return merged


def _settle(ours: str, base: str, theirs: str) -> str | None:
    """Git also refuses changes that only meet in a comment, or that merely touch."""
    if _code(ours) == _code(base):
        return theirs
    if _code(theirs) == _code(base):
        return ours
    if base and theirs.startswith(base):
        return ours + theirs.removeprefix(base)
    if base and theirs.endswith(f"\n{base}"):
        return theirs.removesuffix(base) + ours
    return None


def _code(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()[:1] not in ("", "#")]
