"""How many planted faults, and how many harmless edits, the generated cases of `review` blame.

    python -m benchmarks.planted_faults [faults|harmless] [NUMBER...]

A fault counts as seen only if a case passes without it and fails with it, in new interpreters,
which also shows that it is harmful. The other checks of a review are left out, to save time.
"""

import ast
import re
import sys
import time
from dataclasses import replace

from benchmarks.planted_edits import FAULTS, HARMLESS, Edit
from workers.builds.overlays import InstalledRelease
from workers.generate.contrast import contrast
from workers.model.builds import Fit, Pair
from workers.model.case import Case
from workers.settings import WorkerSettings
from workers.trials.budget import Deadline
from workers.trials.lab import Lab

RELEASE = "0.26.0"
SETS = {"faults": FAULTS, "harmless": HARMLESS}


def planted(release: InstalledRelease, edit: Edit) -> Pair:
    source = release.read(edit.file) or ""
    node: ast.AST = ast.parse(source)
    for name in edit.scope.split("."):
        scopes = (n for n in ast.walk(node) if isinstance(n, ast.ClassDef | ast.FunctionDef))
        node = scope = next(each for each in scopes if each.name == name)
    lines, start = source.splitlines(keepends=True), scope.lineno - 1
    text, count = re.subn(
        edit.pattern, edit.replacement, "".join(lines[start : scope.end_lineno]), count=1
    )
    if not count:
        raise SystemExit(f"{edit} matches nothing in {RELEASE}.")
    lines[start : scope.end_lineno] = [text]
    return replace(release.applied("the edit", {edit.file: "".join(lines)}), fit=Fit.UNKNOWN)


def main() -> None:
    settings = WorkerSettings()
    with Lab(Case(), settings) as lab:
        release = InstalledRelease(lab.environments.ensure(RELEASE))
    for name in sys.argv[1:2] or SETS:
        numbers, blamed = list(map(int, sys.argv[2:])) or range(len(SETS[name])), 0
        for number in numbers:
            edit, start = SETS[name][number], time.monotonic()
            found = contrast(planted(release, edit), settings, Deadline(settings.review_seconds))
            blamed += bool(found.breaks)
            seconds, said = time.monotonic() - start, "breaks" if found.breaks else "clean"
            print(
                f"{number:2} {said:7}{edit.scope}, {edit.kind}:",
                f"{found.generated} cases, {seconds:.0f} s",
            )
            for kind in ("breaks", "fixes", "still_fails"):
                for each in getattr(found, kind):
                    print(f"     {kind}: {each.name}: {each.summary[:100]}")
            print(
                *(f"     {sentence}\n" for sentence in found.unchecked), sep="", end="", flush=True
            )
        print(f"{name}: {blamed} of {len(numbers)} are said to break a case")


if __name__ == "__main__":
    main()
