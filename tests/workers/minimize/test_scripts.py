"""The script side of the stage, on real TVM."""

import os
import re

import pytest

from workers.judge import judge, strict
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.case import Case, Program
from workers.model.judgement import Expectation
from workers.model.trial import Build, Trial
from workers.trials.lab import Lab

NOT_IMPLEMENTED = '''
import onnx
from tvm.relax.frontend.onnx import from_onnx

from_onnx(onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 18]>
g (float[2,2] x) => (float y) { y = Det(x) }"""))
'''
SCHEDULED = """
import numpy as np, tvm
from tvm.script import tirx as T

@T.prim_func(s_tir=True)
def f(C: T.Buffer((8,), "int32")):
    for i in range(8):
        with T.sblock("C"):
            v = T.axis.spatial(8, i)
            C[v] = C[v] + 1

sch = tvm.s_tir.Schedule(f)
outer, inner = sch.split(sch.get_loops("C")[0], [None, 4])
sch.cache_write("C", 0, "local")
sch.unroll(inner)
if not hasattr(tvm, "compile"):
    raise SystemExit("too old")
c = np.full(8, 12345, "int32")
tvm.compile(sch.mod, target="llvm")(c := tvm.runtime.tensor(c))
np.testing.assert_array_equal(c.numpy(), 12346)
"""
IN_A_WORKER = """
from concurrent.futures import ProcessPoolExecutor
from tvm import relax
import tvm

def fold():
    body = relax.op.divide(relax.const(1, "int32"), relax.const(0, "int32"))
    mod = relax.transform.Normalize()(tvm.IRModule.from_expr(relax.Function([], body, INT)))
    relax.transform.FoldConstant()(relax.transform.ConvertToDataflow(1)(mod))

INT = relax.TensorType((), "int32")
if __name__ == "__main__":
    try:
        ProcessPoolExecutor(1).submit(fold).result()
    except Exception:
        print("worker died")
"""
ILL_TYPED = """
import tvm
from tvm import relay
x = relay.var("x", shape=(2, 3))
relay.transform.InferType()(tvm.IRModule.from_expr({}))
"""


def minimized(settings, source, seconds=240):
    case = Case(programs=(Program(source=source),), versions=("0.26.0",))
    with Lab(case, settings.model_copy(update={"minimize_seconds": seconds})) as lab:
        return minimize(lab, run_matrix(lab))


def test_an_error_of_any_class_is_confirmed(settings):
    result = minimized(settings, NOT_IMPLEMENTED, seconds=0.001)
    assert "Det" in result.script and "Det" in result.regression_test


def test_only_the_guilty_step_of_a_schedule_stays(settings):
    result = minimized(settings, SCHEDULED)
    assert re.findall(r"sch\.(\w+)\(", result.script) == ["cache_write"]
    assert "too old" not in result.script
    assert result.test_location.endswith("test_tir_schedule_cache_read_write.py")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 traps on n // 0")
def test_a_crash_in_a_worker_becomes_the_scripts_own(settings):
    result = minimized(settings, IN_A_WORKER, seconds=0.001)
    assert result.regression_test and ".submit" not in result.script
    assert "time ran out" in result.reason


def test_two_relay_diagnostics_are_two_failures(settings):
    bodies = ["x + relay.var('y', shape=(5,))", "relay.exp(x) + relay.var('z', shape=(5,))"]
    bodies.append("relay.nn.bias_add(x, x)")
    with Lab(Case(), settings) as lab:
        trials = [Trial(program=Program(source=ILL_TYPED.format(body))) for body in bodies]
        seen = [lab.warm(Build(version="0.19.0"), trial) for trial in trials]
    first, edited, other = (strict.particulars(s, judge(s, Expectation()).signature) for s in seen)
    assert first == edited != other


def test_a_script_that_limits_its_process_is_not_minimized(settings):
    limit = "import resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
    fails = "import tvm\ntvm.tirx.floormod(tvm.tirx.const(1), tvm.tirx.const(0))\n"
    result = minimized(settings, limit + fails, seconds=0.001)
    assert result.script is None
    assert "sets a resource limit" in result.reason
