"""The search itself, with cheap predicates in place of the two releases."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from workers.minimize.bug import Bug
from workers.minimize.candidate import Candidate
from workers.minimize.problem import Problem, Shown
from workers.model.case import Kind, Program
from workers.model.judgement import Expectation, Signature
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.trials.runner import Runner


def drop_a_line(best):
    lines = best.source.splitlines()
    return ([Candidate("\n".join(lines[:i] + lines[i + 1 :]))] for i in range(len(lines)))


@pytest.mark.parametrize(("needed_to_pass", "left"), [("bug", "bug"), ("setup", "setup\nbug")])
def test_only_what_passes_on_the_other_release_is_kept(settings, needed_to_pass, left):
    asked = []

    class Cheap(Problem):
        def show(self, candidate, base=None):
            shown = Shown(candidate, Observation(ending="exit"), Signature(kind=Kind.EXCEPTION))
            return shown if "bug" in candidate.source else None

        def _still_passes(self, candidate):
            asked.append(candidate.source)
            return needed_to_pass in candidate.source

    lab = SimpleNamespace(settings=settings, parallelism=1, progress=lambda text: None)
    old, new = Build(version="0.25.0"), Build(version="0.26.0")
    bug = Bug(Program(source=""), Expectation(), Kind.EXCEPTION, old, new, True, 1)
    with ThreadPoolExecutor(1) as pool:
        problem = Cheap(Runner(lab), bug, pool, 60)
        problem.adopt([Candidate("a\nsetup\nb\nbug\nc")])
        assert problem.improve(drop_a_line)
    assert problem.best.candidate.source == left
    assert all(needed_to_pass in shown.candidate.source for shown in problem.history)
    assert needed_to_pass == "setup" or len(asked) == 2
