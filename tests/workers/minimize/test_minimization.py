"""The whole stage on real TVM. What it publishes is run here again, with plain Python."""

import os
import signal
import subprocess
from textwrap import dedent

import pytest

from tests.workers.minimize.test_regression import apply, repository_with
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.case import Case, Program
from workers.trials.lab import Lab

traps = pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 traps on n // 0")

LINK = "https://github.com/example/tvm/issues/7"
ONNX_TESTS = "tests/python/relax/test_frontend_onnx.py"
FILE_WITH_A_HELPER = """\
import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import tvm
from tvm.relax.frontend.onnx import from_onnx


def check_correctness(model, inputs, ir_version, opset, check_dtypes, **tolerances):
    model.ir_version, model.opset_import[0].version = ir_version, opset
    (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    vm = tvm.relax.VirtualMachine(tvm.compile(from_onnx(model), "llvm"), tvm.cpu())
    actual = vm["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
    np.testing.assert_allclose(actual, expected, strict=check_dtypes, **tolerances)


def test_of_a_later_release():
    tvm.a_later_function()
"""
HEAVY_MODEL = """
import numpy as np
from onnx import TensorProto, helper, numpy_helper
from tvm.relax.frontend.onnx import from_onnx

nodes = [
    helper.make_node("MatMul", ["x", "weight"], ["/fc/0"]),
    helper.make_node("Softmax", ["/fc/0"], ["/softmax/0"]),
    helper.make_node("TopK", ["/softmax/0", "k"], ["values", "indices"], name="/router/TopK"),
    helper.make_node("Add", ["indices", "k"], ["shifted"]),
    helper.make_node("Neg", ["shifted"], ["y"]),
]
constants = {"weight": np.ones((1200, 1200), "float32"), "k": np.array([2])}
graph = helper.make_graph(
    nodes,
    "router",
    [helper.make_tensor_value_info("x", TensorProto.FLOAT, [3, 1200])],
    [helper.make_tensor_value_info("y", TensorProto.INT64, [3, 2])],
    [numpy_helper.from_array(value, name) for name, value in constants.items()],
)
try:
    from_onnx(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]))
except Exception as error:
    print(error)
"""
PRINTED_MISMATCH = '''
import numpy as np, onnx, onnxruntime, tvm
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 18]>
g (float[1,1,2] x) => (float[1,1,2] y) {
    negative = Neg(x)
    y = LpPool<p = 1, kernel_shape = [1]>(negative)
}""")
x = np.array([[[1, 2]]], "float32")
vm = tvm.relax.VirtualMachine(tvm.compile(from_onnx(model), "llvm"), tvm.cpu())
got = vm["main"](tvm.runtime.tensor(x)).numpy()
session = onnxruntime.InferenceSession(model.SerializeToString())
print(np.allclose(got, session.run(None, {"x": x})[0]))
'''
ON_ANY_RELEASE = '''
import numpy as np, onnx, onnxruntime, tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<ir_version: 6, opset_import: ["" : 11]>
g (float[1,2,2] x) => (float[1,2,2] y) {
    positive = Exp(x)
    mean = ReduceMean<axes = [-1]>(positive)
    y = Div(positive, mean)
}""")
x = np.arange(4, dtype="float32").reshape(1, 2, 2)
tensor = tvm.runtime.tensor if hasattr(tvm.runtime, "tensor") else tvm.nd.array
vm = relax.VirtualMachine(relax.build(from_onnx(model), "llvm"), tvm.cpu())
want = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]
np.testing.assert_allclose(vm["main"](tensor(x)).numpy(), want, rtol=1e-4)
'''
CRASH = """
from tvm import relax
from tvm.script import ir as I, relax as R

@I.ir_module
class Module:
    @R.function
    def main():
        with R.dataflow():
            mean = R.divide(R.const([9, 4], "int32"), R.const([0, 2], "int32"))
            R.output(mean)
        return mean

for step in [relax.transform.Normalize(), relax.transform.FoldConstant()]:
    Module = step(Module)
"""
DIFFERS_BETWEEN_RUNS = """
import tvm
from tvm import te

A = te.placeholder((8, 8), "float32")
mod = tvm.IRModule({"main": te.create_prim_func([A, te.compute((8, 8), lambda i, j: A[j, i])])})
instrument = tvm.s_tir.transform.InstrumentProfileIntrinsics()
first = instrument(mod)
second = instrument(mod)
assert first.script() == second.script(), "they differ"
"""


@pytest.fixture
def minimized(settings, tmp_path):
    """Gives the result, and a function that runs its script or its test on a release."""

    def minimized(source, *versions, tvm_git="", tamper=lambda findings: findings):
        case = Case(programs=(Program(source=dedent(source)),), versions=versions, link=LINK)
        with Lab(case, settings.model_copy(update={"tvm_git": str(tvm_git)})) as lab:
            result = minimize(lab, tamper(run_matrix(lab)))
            pythons = {version: lab.environments.ensure(version).python for version in versions}

        def run(version, *, test=False):
            (tmp_path / "test_it.py").write_text(result.regression_test if test else result.script)
            command = [pythons[version], *(["-m", "pytest", "-q"] if test else []), "test_it.py"]
            env = os.environ | {"TOPHUB_LOCATION": "NONE", "ORT_DISABLE_TELEMETRY": "1"}
            return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

        return result, run

    return minimized


def test_a_caught_error_in_a_heavy_model_becomes_two_nodes_and_a_test(minimized, tmp_path):
    clone = repository_with(tmp_path / "tvm", ONNX_TESTS, FILE_WITH_A_HELPER)
    result, run = minimized(HEAVY_MODEL, "0.25.0", "0.26.0", tvm_git=clone)
    assert (result.graph_before.size, result.graph_after.operators) == (5, ("TopK", "Add"))
    assert (result.passes_on, result.files, result.reason) == ("0.26.0", {}, "")
    assert result.model.size < 500 and result.lines_after <= 14
    assert result.graph_after.names == ("/router/TopK", "shifted")
    assert '.name = "/router/TopK"' in result.script
    assert "must have the same datatype" in run("0.25.0").stderr

    assert (result.test_passes_on, result.test_notices_spoiled) == ("0.26.0", True)
    assert "router" not in result.regression_test
    apply(clone, result.test_patch)
    added = (clone / ONNX_TESTS).read_text().removeprefix(FILE_WITH_A_HELPER)
    assert added.startswith("\n\ndef test_top_k_add_matches_reference():")
    assert LINK in added and "check_correctness(" in added


def test_a_printed_mismatch_ends_in_an_assertion_on_the_values_that_it_needs(minimized):
    result, _ = minimized(PRINTED_MISMATCH, "0.25.0")
    assert result.graph_after.operators == ("LpPool",)
    assert "np.array([[[-1.0, -2.0]]]" in result.script
    assert "np.testing.assert_allclose(actual, expected" in result.script


def test_a_case_that_runs_across_a_change_of_api_still_does_once_it_is_small(minimized):
    result, _ = minimized(ON_ANY_RELEASE, "0.21.0", "0.25.0")
    assert (result.graph_after.operators, result.passes_on) == (("ReduceMean",), "0.25.0")
    assert "relax.build(" in result.script and "tvm.nd" not in result.regression_test


@traps
def test_a_crash_ends_in_its_signal_and_keeps_only_the_guilty_pass(minimized):
    result, run = minimized(CRASH, "0.26.0")
    assert "FoldConstant" in result.script and "Normalize" not in result.script
    assert run("0.26.0", test=True).returncode == -signal.SIGFPE


def test_with_no_passing_release_a_check_is_not_made_trivially_false(minimized):
    result, _ = minimized(DIFFERS_BETWEEN_RUNS, "0.26.0")
    assert result.script.count("instrument(mod)") == 2
    assert result.lines_after < result.lines_before


def test_a_case_that_is_too_flaky_comes_back_as_it_came(minimized):
    def seldom(findings):
        return findings.but(runs=tuple(run.but(failures=1, attempts=20) for run in findings.runs))

    result, _ = minimized(DIFFERS_BETWEEN_RUNS, "0.26.0", tamper=seldom)
    assert result.lines_after == result.lines_before
    assert "1 of 20 runs" in result.reason


def test_a_pass_that_only_changes_the_dtype_ends_in_an_assertion_on_that(minimized):
    source = """
        import numpy as np, tvm
        from tvm.script import relax as R

        @R.function
        def main(x: R.Tensor((1, 1), "float16")):
            return R.matmul(x, R.add(x, x), out_dtype="float32")

        mod = tvm.relax.transform.ExpandMatmulOfSum()(tvm.IRModule({"main": main}))
        vm = tvm.relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())
        print(vm["main"](tvm.runtime.tensor(np.ones((1, 1), "float16"))).numpy().dtype)
    """
    result, _ = minimized(source, "0.26.0")
    assert ".dtype)" in result.script and "range(10)" not in result.script
