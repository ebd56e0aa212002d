"""The judge on real runs: each script is one way in which a report can mislead."""

import textwrap

import pytest

from workers.model.case import Case, Program, Symptom
from workers.model.judgement import Expectation
from workers.model.trial import Build
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.trials.runner import Runner

PRELUDE = """
import os, sys
import numpy as np
import onnx.parser
import tvm
from tvm import relax, te
from tvm.relax.frontend.onnx import from_onnx

x = np.arange(1, 5, dtype="float32")

def doubled(target="llvm", device=tvm.cpu()):
    A = te.placeholder((4,), "float32")
    B = te.compute((4,), lambda i: A[i] * 2, "B")
    schedule = tvm.s_tir.Schedule(te.create_prim_func([A, B]))
    if target != "llvm":
        schedule.bind(schedule.get_loops("B")[0], "threadIdx.x")
    out = tvm.runtime.tensor(np.zeros(4, "float32"), device)
    tvm.compile(schedule.mod, target=target)(tvm.runtime.tensor(x, device), out)
    return out.numpy()

def run_onnx(body):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]> g ' + body)
    vm = relax.VirtualMachine(tvm.compile(from_onnx(model), "llvm"), tvm.cpu())
    return vm["main"](tvm.runtime.tensor(x)).numpy()

def raise_in_tvm():
    tvm.tirx.floormod(tvm.tirx.const(1), tvm.tirx.const(0))
"""
ERROR = Symptom(kind="exception", messages=("Divide by zero",))
WRONG = Symptom(kind="wrong-result")
CRASH = Symptom(kind="crash", signal="SIGSEGV")
RELU = "run_onnx('(float[4] x) => (float[4] y) { y = Relu(x) }')"
EXPAND = (
    "run_onnx('(float[4] x) => (float[1,4] y) <int64[1] one = {1}> "
    "{ s = Shape(x) t = Concat<axis=0>(one, s) y = Expand(x, t) }')"
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(Case(), WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")) as lab:
        yield lab


def judged(lab, script, symptom, **fields):
    program = Program(source=PRELUDE + textwrap.dedent(script))
    build, expectation = Build(version="0.25.0"), Expectation(symptom=symptom)
    return Runner(lab).attempt(build, program, expectation, **fields).judgement


SCRIPTS = {
    "the reported error": ("raise_in_tvm()", ERROR, "reproduced"),
    "caught and printed": (
        "try:\n raise_in_tvm()\nexcept Exception as e:\n print(e)",
        ERROR,
        "reproduced",
    ),
    "in a pytest test": ("def test_it():\n raise_in_tvm()", ERROR, "reproduced"),
    "a bare raise": ("doubled()\nraise ValueError('Divide by zero')", ERROR, "script"),
    "only printed": ("doubled()\nprint('Error: Divide by zero')", ERROR, "passed"),
    "another error": ("te.placeholder((4,), 'float32')[0, 0] + 1", ERROR, "other-failure"),
    "caught API drift": ("try:\n tvm.gone()\nexcept Exception:\n pass", ERROR, "api"),
    "a guarded import": (
        "try:\n import tvm.relay\nexcept Exception:\n pass\ndoubled()",
        ERROR,
        "passed",
    ),
    "a private module": ("import our_models", ERROR, "package"),
    "a missing file": ("open('model.onnx')", ERROR, "file"),
    "a failed assertion": ("np.testing.assert_allclose(doubled(), x)", WRONG, "reproduced"),
    "a printed allclose": ("print(np.allclose(doubled(), x))", WRONG, "reproduced"),
    "a printed distance": ("print(np.abs(doubled() - x).max())", WRONG, "reproduced"),
    "side by side": ("print('got', doubled(), 'expected', x * 3)", WRONG, "reproduced"),
    "side by side, right": ("expected = x * 2\nprint(doubled(), expected)", WRONG, "passed"),
    "rounding": (
        "np.testing.assert_allclose(doubled(), x * 2.000002, rtol=1e-9)",
        WRONG,
        "passed",
    ),
    "rounding in a bare assert": (
        "assert np.abs(doubled() - x * 2.000002).max() < 1e-9",
        WRONG,
        "passed",
    ),
    "a sum of a million terms": (
        """
        data = np.full(1_000_000, 0.1, "float32") + np.random.rand(1_000_000).astype("float32")
        vm = relax.VirtualMachine(tvm.compile(from_onnx(onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["" : 17]> g (float[1000000] x) => (float[1] y)'
            '{ y = ReduceSum(x) }')), "llvm"), tvm.cpu())
        got = vm["main"](tvm.runtime.tensor(data)).numpy()
        np.testing.assert_allclose(got, data.sum() * 1.0002, rtol=1e-7)
        """,
        WRONG,
        "passed",
    ),
    "nothing of TVM's is compared": ("doubled()\nprint(np.allclose(x, -x))", WRONG, "no-check"),
    "an assertion on nothing of TVM's": ("doubled()\nassert False, 'wrong'", WRONG, "script"),
    "numpy against numpy": ("doubled()\nnp.testing.assert_allclose(x, -x)", WRONG, "script"),
    "an assertion that TVM's result decides": (
        "bad = []\nfor v in doubled():\n if v > 1:\n  bad.append(1)\nassert not bad",
        WRONG,
        "reproduced",
    ),
    "it gives up for another reason": ("doubled()\nsys.exit('no data')", WRONG, "script"),
    "onnxruntime sees the shape": (f"print({EXPAND})", WRONG, "reproduced"),
    "onnxruntime agrees": (f"print({RELU})", WRONG, "passed"),
    "the reporter's reference is wrong": (
        f"np.testing.assert_allclose({RELU}, -x)",
        WRONG,
        "script",
    ),
    "prints what was pasted": (
        "print('sum', doubled().sum())",
        WRONG.but(output="sum 20.0"),
        "reproduced",
    ),
    "prints something else": (
        "print('sum', doubled().sum())",
        WRONG.but(output="sum 7.0"),
        "no-check",
    ),
    "prints it, with a version and other rounding": (
        "print(tvm.__version__)\nprint(doubled() / 3)",
        WRONG.but(output="0.24.dev0\n[0.6666668 1.3333334 2.  2.6666667]"),
        "reproduced",
    ),
    "an error in a child process": (
        "import subprocess\n"
        "code = 'from tvm import tirx; tirx.floormod(tirx.const(1), tirx.const(0))'\n"
        "print(subprocess.run([sys.executable, '-c', code], capture_output=True).returncode)",
        ERROR,
        "reproduced",
    ),
    "a child that dies outside TVM": (
        "import subprocess\nsubprocess.run([sys.executable, '-c', 'import os; os.abort()'])",
        CRASH,
        "script",
    ),
    "needs a GPU": (
        "np.testing.assert_allclose(doubled('metal', tvm.metal()), x)",
        WRONG,
        "hardware",
    ),
    "a crash outside TVM": ("doubled()\nos.abort()", CRASH, "script"),
    "endless output": ("while True:\n print('x' * 100_000)", ERROR, "limit"),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_outcome(lab, name):
    script, symptom, wanted = SCRIPTS[name]
    judgement = judged(lab, script, symptom)
    assert (judgement.obstacle or judgement.outcome) == wanted, judgement.summary


def test_a_script_that_never_calls_tvm_has_not_passed(lab):
    program = Program(source="import tvm\ndef main():\n    tvm.cpu()\n")
    result = Runner(lab).attempt(Build(version="0.25.0"), program, Expectation(symptom=ERROR))
    assert result.judgement.summary == "the script ends without calling TVM"


def test_a_hang_outside_tvm_is_no_reproduction(lab):
    judgement = judged(lab, "while True:\n pass", Symptom(kind="hang"), seconds=1)
    assert judgement.outcome == "inconclusive"
    assert judgement.summary == "still running after 1 s, outside TVM"


def test_a_hang_inside_tvm(lab):
    script = """
        e = tvm.tirx.Var("v", "int32")
        analyzer = tvm.arith.Analyzer()
        for _ in range(60):
            e = e * e + e
        analyzer.simplify(e)
    """
    assert judged(lab, script, Symptom(kind="hang"), seconds=2).outcome == "reproduced"


def test_a_watchdog_that_stops_the_script_is_a_timeout_and_a_hasty_one_proves_no_hang(lab):
    script = """
        e = tvm.tirx.Var("v", "int32")
        for _ in range(60):
            e = e * e + e
        __import__("faulthandler").dump_traceback_later(0.3, exit=True)
        tvm.arith.Analyzer().simplify(e)
    """
    hasty = judged(lab, script, Symptom(kind="hang"))
    assert (hasty.outcome, hasty.signature.kind) == ("inconclusive", "hang")
