"""Cold runs of the files to be published, as a maintainer would run them: alone in a folder."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from workers.judge import judge, strict
from workers.judge.plain import as_if_probed
from workers.minimize.bug import MOST_REPEATS
from workers.minimize.problem import Problem, Shown
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Outcome
from workers.model.observation import Observation
from workers.model.trial import Build, Trial

SCRIPT = ("repro.py",)
TEST = ("-m", "pytest", "-q", "--tb=native", "--assert=plain", "test_regression.py")
"""pytest's own style of traceback parses each file in it, which takes up to a second.
Its rewritten assertions would have other messages than the trials saw."""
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
        runs = (self._is_alike(self._run(bug.failing, command)) for _ in itertools.count())
        if bug.repeats > 1:
            return any(itertools.islice(runs, min(bug.repeats, 3 * MOST_REPEATS)))
        is_unsure = bug.kind == Kind.WRONG_RESULT and not (
            bug.passing or self.shown.candidate.lifted
        )
        return all(itertools.islice(runs, RUNS_WHEN_UNSURE if is_unsure else 1))

    def passes(self, command: tuple[str, ...]) -> bool:
        bug = self.problem.bug
        if not (bug.passing and bug.same_api):
            return True
        observation = self._run(bug.passing, command)
        return observation.ending == "exit" and observation.status == 0

    def _run(self, build: Build, command: tuple[str, ...]) -> Observation:
        lab = self.problem.lab
        files = {file.name: b"" for file in lab.case.files}
        files |= {f"published/{name}": content for name, content in self.files.items()}
        program = Program(source=_LAUNCHER, argv=command)
        seconds = lab.settings.run_seconds + lab.settings.hang_seconds
        return lab.cold(build, Trial(program=program, files=files, seconds=seconds, plain=True))

    def _is_alike(self, cold: Observation) -> bool:
        accepted, signature = self.shown.observation, self.shown.signature
        if signature.kind == Kind.WRONG_RESULT and (error := strict.ending_error(accepted)):
            # With no probe to compare values, it shows only as the check in which it ends.
            ended = Observation(
                ending="exit", status=1, used_tvm=True, raised=(error.but(flaw=None),)
            )
            signature = judge(ended, Expectation()).signature or signature
        judgement = judge(as_if_probed(cold, accepted), Expectation(signatures=(signature,)))
        return judgement.outcome == Outcome.REPRODUCED
