"""Cold runs of the files to be published, as a maintainer would run them: alone in a folder."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from workers.judge import plain
from workers.minimize.problem import Problem, Shown
from workers.minimize.publish.leaks import GROWTH_MESSAGE
from workers.model.case import Kind, Program
from workers.model.observation import Observation
from workers.model.trial import Build, Trial

SCRIPT = ("repro.py",)
_PYTEST_OPTIONS = ("-q", "--tb=native", "--assert=plain")
"""pytest's own style of traceback parses each file in it, which takes up to a second.
Its rewritten assertions would have other messages than the trials saw."""
TEST_FILE, PATCHED_FILE = "test_regression.py", "test_patched.py"
TEST = ("-m", "pytest", *_PYTEST_OPTIONS, TEST_FILE)
TEST_THEN_PATCH = (
    "-c",
    f"import sys, pytest; sys.exit(pytest.main({[*_PYTEST_OPTIONS, TEST_FILE]})"
    f" or pytest.main({[*_PYTEST_OPTIONS, PATCHED_FILE]}))",
)
"""Two sessions, or the imports of the second file would make up for those that the first lacks."""
RUNS_WHEN_UNSURE = 3
"""A difference that no reference explains may come from stray memory, and so come and go."""
_LAUNCHER = """\
import os, sys
os.chdir("published")
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


@dataclass(frozen=True)
class Confirmer:
    problem: Problem
    shown: Shown
    files: Mapping[str, bytes]

    def fails(self, command: tuple[str, ...]) -> bool:
        """Whether it ends on the failing release as the trial that the judge accepted did."""
        bug = self.problem.bug
        if bug.is_leak:
            return plain.fails_check(self.run(bug.failing, command), GROWTH_MESSAGE)
        accepted = (self.shown.observation, self.shown.signature)
        runs = (
            plain.fails_alike(self.run(bug.failing, command), *accepted) for _ in itertools.count()
        )
        if bug.repeats > 1:
            return any(itertools.islice(runs, bug.repeats))
        is_unsure = bug.kind == Kind.WRONG_RESULT and not (
            bug.passing or self.shown.candidate.lifted
        )
        return all(itertools.islice(runs, RUNS_WHEN_UNSURE if is_unsure else 1))

    def passes(self, command: tuple[str, ...]) -> bool:
        bug = self.problem.bug
        if not (bug.passing and bug.same_api):
            return True
        return plain.succeeds(self.run(bug.passing, command))

    def run(self, build: Build, command: tuple[str, ...]) -> Observation:
        lab = self.problem.lab
        files = {file.name: b"" for file in lab.case.files}
        files |= {f"published/{name}": content for name, content in self.files.items()}
        program = Program(source=_LAUNCHER, argv=command)
        seconds = lab.settings.run_seconds + lab.settings.hang_seconds
        trial = Trial(program=program, files=files, seconds=seconds, plain=True)
        return self.problem.runner.observe(build, trial, cold=True)
