"""What a run must show before TVM is blamed or cleared, on reports that say nothing in words."""

import textwrap

import pytest

from workers.model.case import Case, Program, Symptom
from workers.model.judgement import Expectation, Signature
from workers.model.trial import Build
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.trials.runner import Runner

PRELUDE = """
import multiprocessing, os, subprocess, sys
import numpy as np
import onnx.parser, onnxruntime
import tvm
from tvm import relax, te
from tvm.relax.frontend.onnx import from_onnx
from tvm.script import tirx as T

def parsed(body, ir=8):
    return onnx.parser.parse_model(f'<ir_version: {ir}, opset_import: ["" : 17]> g ' + body)

def run_onnx(body, *inputs):
    vm = relax.VirtualMachine(tvm.compile(from_onnx(parsed(body)), "llvm"), tvm.cpu())
    return vm["main"](*map(tvm.runtime.tensor, inputs)).numpy()

def run_te(compute, x):
    A = te.placeholder(x.shape, "float32")
    out = tvm.runtime.tensor(np.zeros_like(x))
    tvm.compile(te.create_prim_func([A, te.compute(x.shape, lambda i: compute(A, i))]))(tvm.runtime.tensor(x), out)
    return out.numpy()

def floats(*values):
    return np.array(values, "float32")

RAISES = "from tvm import tirx; tirx.floormod(tirx.const(1), tirx.const(0))"
noise = np.random.default_rng(0).normal(size=100_000).astype("float32")
"""  # noqa: E501
SILENT = Symptom(from_report=True)
MIXED = "'(float[2] x, int64[2] i) => (float[2] y) { y = Add(x, i) }'"
GATHER = "'(float[2] x, int64[1] i) => (float[1] y) { y = Gather(x, i) }'"
WIDE = "'(float[2,3] x) => (float[3] y) <int64[1] a = {0}> { y = Squeeze(x, a) }'"
KERNEL = """
@T.prim_func(s_tir=True)
def f(A: T.Buffer((4,), "float32"), J: T.Buffer((4,), "int32"), B: T.Buffer((4,), "float32")):
    for i in range(4):
        {}
a, j, b = map(tvm.runtime.tensor, (floats(1, 2, 3, 4), np.int32([0, 1, 2, 4]), floats(0, 0, 0, 0)))
tvm.compile(f)(a, j, b)
np.testing.assert_allclose(b.numpy(), -floats(1, 2, 3, 4))
"""
SCRIPTS = {
    "an invalid model": (f"from_onnx(parsed({MIXED}))", "invalid-input", "model is invalid"),
    "a model that only running refuses": (
        "from_onnx(parsed('(float[6] x) => (float[?] y) <int64[1] s = {4}> {y = Reshape(x, s)}'))",
        "invalid-input",
        "model is invalid",
    ),
    "an invalid model, of which nothing is asked": (
        f"from_onnx(parsed({WIDE}))",
        "invalid-input",
        "Squeeze",
    ),
    "a step, in a call by set_input": (
        "mod = from_onnx(parsed('(float[100000] x) => (int32[100000] y) <float k = {4000}>"
        "{ t = Tanh(x) s = Mul(t, k) y = Cast<to=6>(s) }'))\n"
        "vm = relax.VirtualMachine(tvm.compile(mod, 'llvm'), tvm.cpu())\n"
        "vm.set_input('main', noise)\nvm.invoke_stateful('main')\n"
        "np.testing.assert_equal(vm.get_outputs('main').numpy(), np.int32(np.tanh(noise) * 4000))",
        "passed",
        "the last bits decide",
    ),
    "an index out of range": (
        f"assert (run_onnx({GATHER}, floats(1, 2), np.int64([2])) == floats(-5)).all()",
        "invalid-input",
        "inputs are invalid",
    ),
    "the complaint is that it is accepted": (
        f"try:\n onnxruntime.InferenceSession(parsed({WIDE}).SerializeToString())\n"
        f"except Exception as error:\n print(error)\nfrom_onnx(parsed({WIDE}))",
        "reproduced",
        "accepts what the reference refuses",
    ),
    "a read past the end": (KERNEL.format("B[i] = A[i + 1]"), "invalid-input", "A[4]"),
    "an index from the data": (KERNEL.format("B[i] = A[J[i]]"), "invalid-input", "A[4]"),
    "a guarded read": (
        KERNEL.format("B[i] = T.if_then_else(i < 3, A[i + 1], T.float32(0))"),
        "reproduced",
        "wrong result",
    ),
    "a step in a model magnifies a last bit": (
        "run_onnx('(float[100000] x) => (float[100000] y) <float k = {4000}>"
        "{ t = Tanh(x) s = Mul(t, k) y = Floor(s) }', noise)",
        "passed",
        "right",
    ),
    "a step in a kernel magnifies a last bit": (
        "got = run_te(lambda A, i: te.floor(te.exp(A[i]) * 300), noise)\n"
        "np.testing.assert_allclose(got, np.floor(np.exp(noise.astype('f8')) * 300), atol=0.1)",
        "passed",
        "the last bits decide",
    ),
    "a wrong rule for an exact tie": (
        "got = run_te(lambda A, i: te.floor(A[i] + 0.5), floats(0.5, 2.5))\n"
        "np.testing.assert_allclose(got, floats(0, 2))",
        "reproduced",
        "2 of 2 values",
    ),
    "a small element that lost all its digits": (
        "x = floats(1e-9, 1, 2)\n"
        "np.testing.assert_allclose(run_te(lambda A, i: te.exp(A[i]) - 1, x), np.expm1(x), 1e-4)",
        "reproduced",
        "0.0 for 1e-09",
    ),
    "a reference that is coarser than the model": (
        "run_onnx('(double[3] x) => (double[3] y) { y = Erf(x) }', np.array([0.1, 0.7, -1.3]))",
        "passed",
        "right",
    ),
    "an IR version that onnxruntime refuses": (
        "model = parsed('(float[2] x) => (float[2] y) { y = Abs(x) }', ir=99)\n"
        "onnxruntime.InferenceSession(model.SerializeToString())\nexec(RAISES)",
        "reproduced",
        "Divide by zero",
    ),
    "a shell's child": ("os.system(f'{sys.executable} -c \"{RAISES}\"')", "reproduced", "zero"),
    "a pool's worker": (
        "def work():\n exec(RAISES)\nwith multiprocessing.Pool(1) as pool:\n pool.apply(work)",
        "reproduced",
        "Divide by zero",
    ),
    "a check of the machine": ("assert tvm.cuda().exist and False", "hardware", "lacks (cuda)"),
    "a check of the version": (
        "tvm.cpu()\nassert tvm.__version__ == 3",
        "script",
        "AssertionError",
    ),
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(Case(), WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")) as lab:
        yield lab


def judged(lab, script, expectation, **fields):
    program = Program(source=PRELUDE + textwrap.dedent(script))
    return Runner(lab).attempt(Build(version="0.26.0"), program, expectation, **fields).judgement


@pytest.mark.parametrize("name", SCRIPTS)
def test_outcome(lab, name):
    script, wanted, words = SCRIPTS[name]
    judgement = judged(lab, script, Expectation(symptom=SILENT))
    assert (judgement.obstacle or judgement.outcome) == wanted, judgement.summary
    assert words in judgement.summary


def test_a_name_that_is_missing_after_the_step_that_failed_does_not_hide_a_fix(lab):
    known = Expectation(signatures=(Signature(kind="exception", message="gone"),), failing_step=0)
    imports = "from_onnx(parsed('(float[2] x) => (float[2] y) { y = Abs(x) }'))"
    assert judged(lab, f"{imports}\nmine()", known).outcome == "passed"
    assert judged(lab, f"mine()\n{imports}", known).outcome == "inconclusive"


def test_a_compilers_warnings_do_not_crowd_out_its_error(lab):
    warnings = "a.h(1): warning #1-D: old\\n  f();\\n  ^\\n\\n" * 300
    script = f"""
        def fail():
            raise RuntimeError("{warnings}k.cu(9): error: no hfmod")
        tvm.register_global_func("fail", fail)()
    """
    assert judged(lab, script, Expectation()).summary == "RuntimeError: k.cu(9): error: no hfmod"


def test_long_work_is_no_hang(lab):
    script = "while True:\n run_te(lambda A, i: A[i], floats(1))"
    assert judged(lab, script, Expectation(symptom=SILENT), seconds=2).obstacle == "limit"


def test_memory_that_runs_away_inside_tvm(settings):
    script = "e = tvm.tirx.Var('v', 'int32')\nfor _ in range(40):\n e = e * e + e\nstr(e)"
    killed = Expectation(symptom=Symptom(kind="crash", signal="SIGKILL"))
    with Lab(Case(), settings.model_copy(update={"memory_mb": 600})) as lab:
        assert judged(lab, script, killed).signature.type == "out of memory"


def test_the_hash_seed_is_set_before_python_starts(settings):
    program = Program(source="import tvm\nprint(hash('a'))", env={"PYTHONHASHSEED": "0"})
    with Lab(Case(programs=(program,)), settings) as lab:
        seen = Runner(lab).attempt(Build(version="0.26.0"), program, Expectation()).observation
    assert seen.stdout.strip() == "4644417185603328019"


def test_an_old_schedule_that_reads_past_its_tensor_is_invalid(lab):
    source = """
        import numpy as np, tvm
        from tvm import te
        A = te.placeholder((4,), name="A")
        B = te.compute((4,), lambda i: A[i + 2])
        a, b = (tvm.nd.array(np.ones(4, "float32")) for _ in "ab")
        tvm.build(te.create_schedule(B.op), [A, B])(a, b)
        np.testing.assert_allclose(b.numpy(), 7)
    """
    program, claim = Program(source=textwrap.dedent(source)), Expectation(symptom=SILENT)
    judgement = Runner(lab).attempt(Build(version="0.19.0"), program, claim).judgement
    assert (judgement.obstacle, judgement.flaw.detail[:4]) == ("invalid-input", "A[4]")
