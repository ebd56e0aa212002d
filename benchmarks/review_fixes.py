"""How often `review` sees the test of one of TVM's own fixes fail before it and pass after.

    TVM_REPRO_TVM_GIT=... python -m benchmarks.review_fixes [COMMIT...]

It takes every commit between v0.25.0 and v0.26.0 that has "fix" in its subject, changes TVM's
Python and no native code, and adds or edits a test. Those that add a test are also counted apart.
TVM's own CI passed these tests, so `review` is wrong if it says that one fails with the commit.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterator

from workers.changes.change import Change
from workers.changes.own_tests import own_tests
from workers.changes.resolve import between
from workers.changes.review import review
from workers.history.clone import open_history
from workers.history.span import read_span
from workers.model.changes import Status
from workers.settings import WorkerSettings

RELEASES = ("0.25.0", "0.26.0")


def fixes(settings: WorkerSettings, only: list[str]) -> Iterator[tuple[str, Change]]:
    repository = open_history(settings)
    older, newer = (f"refs/tags/v{version}" for version in RELEASES)
    commits = read_span(repository, older, newer).changes
    # Shuffled, so that a run that is cut short is a fair sample.
    for commit in random.Random(0).sample(commits, len(commits)):
        wanted = commit.sha.startswith(tuple(only) or "")
        if wanted and not commit.native and "fix" in commit.subject.lower():
            change = between(commit.short, repository, commit.parent, commit.sha)
            if own_tests(change, None).added:
                yield commit.subject, change


def main() -> None:
    settings, every, adding = WorkerSettings(), Counter[str](), Counter[str]()
    for subject, change in fixes(settings, sys.argv[1:]):
        found = review(change, settings, operators=False)
        sides = Counter((test.before.value, test.after.value) for test in found.tests)
        grade = "shown" if (Status.FAILED, Status.PASSED) in sides else "not shown"
        grade = "false" if any(after == Status.FAILED for _, after in sides) else grade
        every[grade] += 1
        adding[grade] += any(test.added for test in found.tests)
        print(f"{grade:10}{change.name} {subject[:70]}\n    {found.without}: {dict(sides)}")
        if grade != "shown":
            print("   ", *{test.summary for test in found.tests}, *found.unchecked[:1])
        sys.stdout.flush()
    for kind, tally in (("add", adding), ("add or edit", every)):
        shown = f"{tally['shown']} of {tally.total()} shown, {tally['false']} false"
        print(f"Fixes that {kind} a test: {shown}")


if __name__ == "__main__":
    main()
