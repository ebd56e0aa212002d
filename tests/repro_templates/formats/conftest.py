import pytest

from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab


@pytest.fixture(scope="module")
def python(request, tmp_path_factory):
    """Runs the module's PRELUDE and some code in a real sandbox, and gives the lines printed."""
    prelude = request.module.PRELUDE
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")
    with Lab(Case(programs=(Program(source=prelude),)), settings) as lab:

        def python(code):
            trial = Trial(program=Program(source=f"{prelude}\n{code}"))
            seen = lab.warm(Build(version="0.26.0"), trial)
            assert seen.status == 0, seen.stderr
            return seen.stdout.splitlines()

        yield python
