"""Whole reports on real runs: the controls, the witnesses, and reports with several bugs."""
# ruff: noqa: E501  (a model's text stays on one line)

import textwrap

import pytest

from bot.downloads import Downloader
from bot.intake import Report, read_report
from workers.blobs import BlobStore
from workers.matrix import run_matrix
from workers.model.case import Case
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

OLD, NEW = "0.26.0", "0.27.0.post1"
IMPORTS = """\
import sys
import numpy as np
import onnx.parser
import tvm
from tvm import relax, te
from tvm.relax.frontend.onnx import from_onnx
from tvm.script import ir as I, relax as R, tirx as T
"""
ONNX = """
def run(text, *inputs):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]> g ' + text)
    machine = relax.VirtualMachine(tvm.compile(from_onnx(model), "llvm"), tvm.cpu())
    return machine["main"](*map(tvm.runtime.tensor, inputs)).numpy()

x = np.float32([np.nan, -1])
"""
MEAN = "'(float[2] x) => (float[2] y) <float[2] a = {1, 2}, float[2] b = {3, 4}> { m = Mean(a, b) y = Add(x, m) }'"
RELU = "'(float[2] x) => (float[2] y) { y = Relu(x) }'"
MIN = "'(float[2] x) => (float[2] y) <float[2] a = {1, 2}> { y = Min(x, a) }'"
ABS = "'(float[2] x) => (float[2] y) { y = Abs(x) }'"
SCALAR_INDEX = "TypeError: only integer scalar arrays can be converted to a scalar index"
KERNEL = """
def run(scale=2, split=False):
    A = te.placeholder((8,), "float32")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([A, te.compute((8,), lambda i: A[i] * scale, "B")]))
    if split:
        schedule.split(*schedule.get_loops("B"), [2, 4])
    out = tvm.runtime.tensor(np.zeros(8, "float32"))
    tvm.compile(schedule.mod, "llvm")(tvm.runtime.tensor(np.random.rand(8).astype("float32")), out)
    return out.numpy()
"""
MODULE = """
@I.ir_module
class Net:
    @R.function
    def main(x: R.Tensor((2,), "float32")):
        with R.dataflow():
            y = R.negative(x)
            R.output(y)
        return y
"""
RUN_NET = """
def run(module):
    machine = relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    return machine["main"](tvm.runtime.tensor(np.float32([1, 2]))).numpy()
"""


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    """The Findings of a report. All reports share one warm server for each release."""
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")
    downloader = Downloader(BlobStore(settings), fetch=False)

    def judged(prose, *code, versions=(NEW,), pasted=""):
        script = IMPORTS + "".join(map(textwrap.dedent, code))
        log = f"```\n{pasted}\n```\n\n" * bool(pasted)
        body = f"TVM {versions[0]}. {prose}\n\n{log}```python\n{script}\n```\n"
        lab.case = read_report(Report("[Bug] A fault", body), downloader).but(versions=versions)
        return run_matrix(lab)

    with Lab(Case(), settings) as lab:
        yield judged


def parts(findings):
    return [(part.what, part.findings.verdict) for part in findings.parts]


def test_cases_in_a_loop_get_a_verdict_each_and_a_control_gets_none(judged):
    script = f"""
        def main():
            for text in [{ABS}, {MEAN}, {RELU}, '(float[2] x) => (float[2] y) {{ y = Nothing(x) }}']:
                try:
                    print(run(text, x))
                except Exception as error:
                    print(error)
        main()
    """
    prose = "Constant Mean fails, and Relu loses NaN. Abs is fine."
    found = judged(prose, ONNX, script, versions=(OLD, NEW), pasted=SCALAR_INDEX)
    assert (found.verdict, parts(found)) == ("present", [("Relu", "present"), ("Mean", "fixed")])


def test_a_bug_behind_one_that_ends_the_script_is_found(judged):
    script = f"""
        got = run({RELU}, x)
        np.testing.assert_allclose(got, [np.nan, 0])
        got = run({MIN}, x)
        np.testing.assert_allclose(got, [np.nan, -1])
    """
    found = judged("Both Relu and Min lose NaN.", ONNX, script)
    assert parts(found) == [("Relu", "present"), ("Min", "present")]
    assert "Relu" not in found.parts[1].findings.program.source


def test_one_bug_on_several_inputs_is_one_bug(judged):
    found = judged("Relu loses NaN.", ONNX, f"for k in (1, 2):\n    print(run({RELU}, k * x))")
    assert (found.verdict, found.parts, found.witness) == ("present", (), "reference")


def test_two_kernels_on_different_random_inputs_show_nothing(judged):
    found = judged("It differs.", KERNEL, "np.testing.assert_allclose(run(split=True), run())")
    assert (found.verdict, found.runs[0].rule) == ("needs-info", "other-inputs")


def test_two_kernels_that_differ_on_the_same_inputs_too_are_not_excused(judged):
    found = judged("It differs.", KERNEL, "np.testing.assert_allclose(run(3), run())")
    assert found.verdict == "present"


@pytest.mark.parametrize(
    "change",
    [
        """
        tvm.ir.register_op_attr("relax.negative", "FLegalize", lambda b, c: b.call_te(tvm.topi.exp, *c.args), 11)
        """,
        """
        from unittest import mock
        mock.patch("tvm.compile", lambda m, t, build=tvm.compile: build(Other, t)).start()
        """,
    ],
    ids=["registered", "mocked"],
)
def test_a_failure_that_comes_of_the_scripts_change_to_tvm_is_not_confirmed(judged, change):
    other = MODULE.replace("Net", "Other").replace("negative", "exp")
    check = "np.testing.assert_allclose(run(Net), [-1, -2])"
    found = judged("It is wrong.", MODULE, other, change, RUN_NET, check)
    assert (found.verdict, found.runs[0].rule) == ("needs-info", "changes-tvm")


def test_a_change_to_tvm_that_does_not_matter_hides_no_bug(judged):
    found = judged("It is wrong.", ONNX, f"tvm.greeting = 1\nprint(run({RELU}, x))")
    assert found.verdict == "present"


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ("print('InternalError: wrong')\nsys.exit(1)", "needs-info"),
        ("if got[0] > 0:\n    sys.exit(0)\nsys.exit(1)", "present"),
    ],
    ids=["whatever TVM gives", "after an early exit"],
)
def test_an_exit_status_counts_only_if_tvms_result_decides_it(judged, ending, verdict):
    assert judged("It is wrong.", MODULE, RUN_NET, f"got = run(Net)\n{ending}").verdict == verdict


@pytest.mark.parametrize(
    ("script", "pasted", "witness"),
    [
        ("np.testing.assert_allclose(run(Net), [1, 2])", "", "own-check"),
        ("print('sum', run(Net).sum())", "sum -3.0", "pasted-output"),
        ("Net['absent']", "ValueError: Cannot find global var", "deliberate-error"),
        (
            "relax.VirtualMachine(tvm.compile(Net, 'llvm'), tvm.cpu())['absent']",
            "",
            "deliberate-error",
        ),
        ("assert 'call_tir' not in str(relax.transform.LegalizeOps()(Net))", "", "without-passes"),
    ],
)
def test_what_speaks_against_tvm(judged, script, pasted, witness):
    assert judged("It is wrong.", MODULE, RUN_NET, script, pasted=pasted).witness == witness


def test_a_refusal_at_run_time_is_not_the_claimed_crash(judged):
    script = "relax.VirtualMachine(tvm.compile(Net, 'llvm'), tvm.cpu())['main']()"
    log = "ValueError: Invoking function main expects 1 arguments\nSegmentation fault"
    assert judged("It dies.", MODULE, script, pasted=log).verdict == "needs-info"


def test_a_script_runs_up_to_a_placeholder_in_a_function(judged):
    script = f"""
        def main():
            run({MEAN}, x)
            check(...)
        main()
    """
    found = judged("It fails.", ONNX, script, versions=(OLD, NEW), pasted=SCALAR_INDEX)
    assert found.verdict == "fixed"


BREAKS_IR = """
@tvm.transform.module_pass(opt_level=0)
def drop_parameters(module, context):
    return tvm.IRModule({"main": relax.Function([], module["main"].body)})
"""


@pytest.mark.parametrize(
    ("step", "verdict"),
    [("relax.transform.LegalizeOps()", "needs-info"), ("drop_parameters", "present")],
)
def test_printed_ir_is_checked_without_an_expectation(judged, step, verdict):
    found = judged("The IR looks odd.", MODULE, BREAKS_IR, f"{step}(Net).show()")
    assert found.verdict == verdict
    assert "well formed" in (found.runs[0].summary if verdict == "present" else found.notes[0])


def test_numpy_is_a_witness_for_a_module_that_came_from_no_model(judged):
    script = """
        machine = relax.VirtualMachine(tvm.compile(Net, "llvm"), tvm.cpu())
        assert np.isnan(machine["main"](tvm.runtime.tensor(np.float32([np.nan, 1]))).numpy()[0])
    """
    assert (
        judged("It is wrong.", MODULE.replace("negative", "nn.relu"), script).witness == "reference"
    )
