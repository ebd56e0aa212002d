"""How many planted faults, and how many harmless edits, `review` blames.

    TVM_REPRO_TVM_GIT=... python -m benchmarks.planted_faults [faults|harmless] [NUMBER...]

A fault counts as seen only if a case passes without it and fails with it, twice, which also shows
that it is harmful. Without TVM's history, a review leaves out TVM's existing tests.
"""

import ast
import difflib
import re
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.planted_edits import FAULTS, HARMLESS, Edit
from workers.builds.overlays import InstalledRelease
from workers.changes.local import open_change
from workers.changes.review import review
from workers.model.changes import Review
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

RELEASE = "0.26.0"
SETS = {"faults": FAULTS, "harmless": HARMLESS}


def planted(source: str, edit: Edit) -> str:
    node: ast.AST = ast.parse(source)
    for name in edit.scope.split("."):
        scopes = (n for n in ast.walk(node) if isinstance(n, ast.ClassDef | ast.FunctionDef))
        node = scope = next(each for each in scopes if each.name == name)
    old, start, end = source.splitlines(keepends=True), scope.lineno - 1, scope.end_lineno
    text, count = re.subn(edit.pattern, edit.replacement, "".join(old[start:end]), count=1)
    if not count:
        raise SystemExit(f"{edit} matches nothing in {RELEASE}.")
    return "".join([*old[:start], text, *old[end:]])


def as_patch(release: InstalledRelease, edit: Edit) -> str:
    source = release.read(edit.file) or ""
    old, new = (text.splitlines(keepends=True) for text in (source, planted(source, edit)))
    return "".join(difflib.unified_diff(old, new, f"a/{edit.file}", f"b/{edit.file}"))


def reviewed(patch: str, settings: WorkerSettings) -> Review:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "edit.patch")).write_text(patch)
        return review(open_change(str(file), settings), settings, versions=[RELEASE])


def main() -> None:
    settings = WorkerSettings()
    environments = Environments(settings, Catalog(settings))
    release = InstalledRelease(environments.ensure(RELEASE))
    for name in sys.argv[1:2] or SETS:
        numbers, blamed = list(map(int, sys.argv[2:])) or range(len(SETS[name])), 0
        for number in numbers:
            edit, start = SETS[name][number], time.monotonic()
            found = reviewed(as_patch(release, edit), settings)
            blamed += bool(found.breaks)
            seconds, said = time.monotonic() - start, "breaks" if found.breaks else "clean"
            print(f"{number:2} {said:7}{edit.scope}, {edit.kind}: {seconds:.0f} s")
            for kind in ("breaks", "fixes", "still_fails"):
                for each in getattr(found, kind)[:4]:
                    print(f"     {kind}: {each.name}: {each.summary[:100]}")
            print(*(f"     {each}\n" for each in found.unchecked[:-1]), sep="", end="", flush=True)
        print(f"{name}: {blamed} of {len(numbers)} are said to break a case")


if __name__ == "__main__":
    main()
