from workers.builds.coverage import COVERAGE_FILE, executed_functions
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.trials.lab import Lab

CRASHES = """
import os
from tvm import relax

relax.transform.FuseOps()
relax.op.nn.relu(relax.const(1.0))
os.abort()
"""


def test_lists_the_passes_and_operators_that_ran_before_a_crash(settings):
    trial = Trial(program=Program(source=CRASHES), probes={"coverage": {"file": COVERAGE_FILE}})
    with Lab(Case(), settings) as lab:
        observation = lab.cold(Build(version="0.26.0"), trial)
    executed = executed_functions(observation)
    assert observation.signal == "SIGABRT"
    assert "python/tvm/relax/transform/transform.py:FuseOps" in executed
    assert "python/tvm/relax/op/nn/nn.py:relu" in executed
    assert "python/tvm/relax/op/nn/nn.py:conv2d" not in executed
