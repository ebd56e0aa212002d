"""Reads a patch as people make them: with git, with `diff -u`, or pasted into a comment."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from workers.changes.change import Change
from workers.changes.hunks import FileDiff, Hunks, HunkSide
from workers.errors import BadInput
from workers.history.changes import is_native
from workers.history.edits import (
    TESTS,
    DoesNotApply,
    Edit,
    Rewrite,
    is_runnable,
    runnable_files,
)
from workers.history.repository import GitRepository, NoHistory

_INDEX = re.compile(r"^index ([0-9a-f]{7,40})\.\.([0-9a-f]{7,40})", re.MULTILINE)
_MOVED = re.compile(r"^(rename|copy) from ", re.MULTILINE)
_TOP_LEVEL = re.compile(
    r"(?:python/tvm|tests|src|include|3rdparty|ffi|cmake|docs|apps|ci|docker|jvm|web|\.github)/.*"
    r"|CMakeLists\.txt|(?:python/)?(?:setup|version|conftest)\.py"
)
_IN_THE_PACKAGE = re.compile(r"(?:/python/|-packages/)(tvm/.*)")
_NATIVE_SUFFIXES = (".cc", ".h", ".cu", ".cuh", ".c", ".cpp", ".cmake")
_NO_FILE = "/dev/null"


def read_patch(name: str, text: str, repository: GitRepository | None) -> Change:
    """Raises BadInput. The repository, if there is one, gives the files that it was made from."""
    sections: dict[str, list[FileDiff]] = defaultdict(list)
    left_out, renamed = [], dict[str, str]()
    for file in _parse(name, text):
        old, new = _paths(name, file)
        moved = _MOVED.search(str(file.patch_info or ""))
        left_out += [path for path in (old, new) if _is_compiled(path)]
        if moved and moved[1] == "copy" and _is_source(new):
            raise BadInput(f"{name} copies {old[:100]}. Make it without git's option -C.")
        if moved and _is_source(old) != _is_source(new):
            raise BadInput(f"{name} renames {old[:100]}. Make it with `git diff --no-renames`.")
        section = _section(file)
        if _is_source(new) and (moved or section.hunks or not all(section.exists)):
            sections[_among_the_tests(new, repository)].append(section)
            renamed |= {new: old} if moved else {}
    edits = {path: _in_full(path, Hunks(tuple(s)), repository) for path, s in sections.items()}
    commit = re.match(r"From ([0-9a-f]{40}) ", text)
    origin = repository.resolve(commit[1]) if commit and repository else None
    return Change(
        name,
        edits,
        left_out=tuple(dict.fromkeys(left_out)),
        message=re.split(r"^(?:---|diff )", text, maxsplit=1, flags=re.MULTILINE)[0],
        repository=repository,
        base=repository.resolve(f"{origin}^") if origin and repository else None,
        renamed=renamed,
        exported_from=origin,
    )


def _parse(name: str, text: str) -> PatchSet:
    """Part of a damaged hunk would be another change than was meant, so it is refused."""
    # Markdown drops the blank lines of context at the end of a block.
    lines = [f"{line}\n" for line in text.replace("\r\n", "\n").split("\n")] + ["\n"] * 3
    try:
        files = PatchSet(lines)
    except (UnidiffParseError, ValueError) as error:
        raise BadInput(f"{name} is damaged: {str(error).strip()[:100]}.") from None
    if not files:
        raise BadInput(f"{name} holds no unified diff, such as `git diff` writes.")
    for hunk in (hunk for file in files for hunk in file):
        end = max((line.diff_line_no or 0 for line in hunk), default=0)
        following = "".join(lines[end : end + 1])
        if following.startswith(("+", "-")) and not following.startswith(("--- ", "-- ")):
            raise BadInput(f"{name} is damaged: line {end + 1} is past the end of its hunk.")
    return files


def _section(file: PatchedFile) -> FileDiff:
    index = _INDEX.search(str(file.patch_info or ""))
    blobs = (index[1], index[2]) if index else ("", "")
    exists = (not file.is_added_file, not file.is_removed_file)
    if index:
        exists = (bool(blobs[0].strip("0")), bool(blobs[1].strip("0")))
    return FileDiff(tuple(map(_sides, file)), exists, blobs)


def _sides(hunk: Hunk) -> tuple[HunkSide, HunkSide]:
    return (
        HunkSide(hunk.source_start, [line.value[:-1] for line in hunk.source_lines()]),
        HunkSide(hunk.target_start, [line.value[:-1] for line in hunk.target_lines()]),
    )


def _in_full(path: str, hunks: Hunks, repository: GitRepository | None) -> Edit:
    """Whole files merge where hunks would not fit."""
    first = hunks.sections[0]
    with suppress(NoHistory, DoesNotApply):
        if not first.exists[0]:
            return Rewrite(None, hunks.made_to(path, None))
        if repository and is_runnable(path) and (blob := first.blobs[0]):
            before = repository.texts([blob])[blob]
            return Rewrite(before, hunks.made_to(path, before))
    return hunks


def _paths(name: str, file: PatchedFile) -> tuple[str, str]:
    """The file's old and new path. They differ only if git says that it was renamed or copied."""
    written = [each for each in (file.source_file, file.target_file) if each != _NO_FILE]
    if not (paths := [path for path in map(_in_repository, written) if path]):
        named = "".join(written[-1:])[:100] or _NO_FILE
        raise BadInput(f"{name} names {named}, which is not a path inside TVM's repository.")
    if _MOVED.search(str(file.patch_info or "")):
        return paths[0], paths[-1]
    # One side of `diff -u` is a copy, such as `file.py.orig`.
    path = max(paths[::-1], key=lambda p: (is_runnable(p), _is_source(p) or _is_compiled(p)))
    return path, path


def _in_repository(written: str) -> str | None:
    """From the root of TVM's repository, or else as much of the path as the patch gives."""
    path = re.sub(r"^[abciow12]/|^\./", "", written.strip().strip('"').replace("\\", "/"))
    if {"..", ".", ""} & {*path.removeprefix("/").split("/")}:
        return None
    if _TOP_LEVEL.fullmatch(path):
        return path
    if inside := _IN_THE_PACKAGE.search(path):
        return f"python/{inside[1]}"
    # `diff -r` starts each path with the folder of a checkout.
    for below in (path.rpartition("/tvm/")[2], path.partition("/")[2]):
        if _TOP_LEVEL.fullmatch(below) and path != f"/{below}":
            return below
    if inside := re.fullmatch(r"(?:[^/]+/)?(tvm/.*)", path):
        return f"python/{inside[1]}"
    return None if path.startswith("/") else path


def _is_source(path: str) -> bool:
    """True for Python that may belong to TVM's package or to its tests."""
    return is_runnable(path) or (path.endswith(".py") and not _TOP_LEVEL.fullmatch(path))


def _is_compiled(path: str) -> bool:
    return is_native(path) or (path.endswith(_NATIVE_SUFFIXES) and not _TOP_LEVEL.fullmatch(path))


def _among_the_tests(path: str, repository: GitRepository | None) -> str:
    """The whole path of a test file of which the patch gives only the end. Others are unchanged."""
    if is_runnable(path) or not PurePosixPath(path).name.startswith("test_"):
        return path
    known = runnable_files(repository, repository.main(), TESTS) if repository else {}
    return next((each for each in known if each.endswith(f"/{path}")), f"{TESTS}{path}")
