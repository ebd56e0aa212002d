"""The later stages run while the regression test is being proved."""

import threading

import psutil
import pytest

from workers import engine
from workers.errors import Fault
from workers.minimize import minimization
from workers.model.case import Case, Program
from workers.model.order import Stage

SOURCE = "import tvm\nspare = 1\ntvm.tirx.floormod(tvm.tirx.const(1), tvm.tirx.const(0))"
CASE = Case(programs=(Program(source=SOURCE),), versions=("0.26.0",))


@pytest.fixture
def interrupted(settings, monkeypatch):
    """What is kept if locating raises the error. The test's proof does not begin before that."""
    is_locating, run_stage = threading.Event(), engine.run_stage
    prove = minimization.with_regression_test

    def late_proof(*arguments):
        assert is_locating.wait(120)
        return prove(*arguments)

    def interrupted(error):
        def failing_stage(order, lab):
            if order.stage == Stage.LOCATE:
                is_locating.set()
                raise error
            return run_stage(order, lab)

        monkeypatch.setattr(engine, "run_stage", failing_stage)
        monkeypatch.setattr(minimization, "with_regression_test", late_proof)
        kept = []
        with pytest.raises(type(error)):
            engine.investigate(CASE, settings, on_findings=kept.append)
        return kept[-1].minimized

    return interrupted


def test_a_fault_in_a_later_stage_loses_neither_the_script_nor_its_test(interrupted):
    small = interrupted(Fault("The disk is full."))
    assert "floormod" in small.regression_test and "spare" not in small.script


def test_ctrl_c_keeps_the_script_and_does_not_wait_for_the_test(interrupted):
    before = set(psutil.Process().children())
    small = interrupted(KeyboardInterrupt())
    assert "floormod" in small.script and not small.regression_test
    assert set(psutil.Process().children()) <= before
