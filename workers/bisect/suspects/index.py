"""The words in each part of a commit. Finding them takes seconds for a release, so it is kept."""

import re
from collections.abc import Sequence

from workers.bisect.suspects.terms import phrases_in, words_in
from workers.history.changes import CommitDiff, FileChange, is_native, is_python
from workers.settings import WorkerSettings
from workers.trials.cache import ResultCache

MAX_DIFF = 30_000
"""Characters read of each file's diff. What is longer is a move or a rewrite."""

Words = dict[str, str]
"""By part, its distinct words with spaces between them."""


def words_of_commits(
    changes: Sequence[CommitDiff], settings: WorkerSettings, base: str
) -> dict[str, Words]:
    """By commit. They are kept together with the others that follow the commit `base`."""
    kept = ResultCache(settings, "words", base)
    kept.add({each.sha: words_of_commit(each) for each in changes if each.sha not in kept.values})
    return kept.values


def words_of_commit(change: CommitDiff) -> Words:
    tests = [file for file in change.files if file.path.startswith("tests/")]
    diff = diff_of_code(change)
    headings = re.findall(r"^@@ .*? @@ ([^(\n]*)", diff, re.MULTILINE)
    parts = {
        "subject": words_in(change.subject) | phrases_in(change.subject).keys(),
        "message": words_in(change.body),
        "file names": words_in(" ".join(file.path for file in code_files(change))),
        "functions": words_in(" ".join(headings)),
        "diff": words_in(diff),
        "tests": words_in("".join(file.path + file.diff[:MAX_DIFF] for file in tests)),
    }
    return {part: " ".join(words) for part, words in parts.items()}


def code_files(change: CommitDiff) -> list[FileChange]:
    return [file for file in change.files if is_python(file.path) or is_native(file.path)]


def diff_of_code(change: CommitDiff) -> str:
    return "".join(file.diff[:MAX_DIFF] for file in code_files(change))
