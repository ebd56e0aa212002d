"""The stage on real TVM, from programs that were not minimized."""

import json
import platform

import pytest

from bot.downloads import Downloader
from bot.intake import read_file
from tests.samples import run
from workers.blobs import BlobStore
from workers.locate import locate
from workers.matrix import run_matrix
from workers.model.case import Case, Kind, Program, Symptom
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Signature
from workers.model.minimized import Minimized
from workers.model.order import Order, Stage
from workers.reasons.culprit import Guilt
from workers.reasons.locate import Known, Workaround
from workers.trials.lab import Lab

ONNX = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
POOL = '''
import numpy as np, onnx, onnxruntime, tvm
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
<ir_version: 8, opset_import: ["" : 17]>
main (float[1,1,4,5] x) => (float[1,1,2,3] y) {
   y = MaxPool <auto_pad = "SAME_LOWER", kernel_shape = [2, 2], strides = [2, 2]> (x)
}""")
x = np.arange(20, dtype="float32").reshape(1, 1, 4, 5)
vm = tvm.relax.VirtualMachine(tvm.compile(from_onnx(model), target="llvm"), tvm.cpu())
want = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})[0]
np.testing.assert_allclose(vm["main"](tvm.runtime.tensor(x)).numpy(), want)
'''


@pytest.fixture
def diagnose(settings, cases):
    def diagnose(name, version="0.25.0", minimal=None):
        links = json.loads((cases / name / "expected.json").read_text())["links"]
        links = {url: cases / name / path for url, path in links.items()}
        downloader = Downloader(BlobStore(settings), links=links, fetch=False)
        case = read_file(cases / name / "issue.md", downloader).but(versions=(version,))
        with Lab(case, settings) as lab:
            small = minimal and Minimized(version=version, script=minimal)
            findings = run_matrix(lab).but(minimized=small)
            return locate(Order(stage=Stage.MINIMIZE, case=case, findings=findings), lab).diagnosis

    return diagnose


def test_the_converter_that_made_a_bad_operand_comes_before_the_one_that_failed(diagnose):
    found = diagnose("squeeze-opset11-ignores-axes")
    assert [(place.file, place.function) for place in found.locations] == [
        (ONNX, "Squeeze._impl_v13"),
        (ONNX, "Concat._impl_v13"),
    ]
    assert Known.MISTYPES.matches(found.locations[0].evidence)
    assert found.node == "/Squeeze_52"


def test_an_option_that_cures_the_reporters_own_script_is_a_workaround(diagnose):
    found = diagnose("constantofshape-with-keep-params")
    first = found.conditions[0]
    assert first.what == "keep_params_in_input"
    assert (first.fails, first.passes) == (("True",), ("False",))
    assert found.workarounds == (Workaround.OPTION(option="`keep_params_in_input=False`"),)


def test_a_wrong_result_is_varied_in_its_minimal_case(diagnose):
    found = diagnose("maxpool-same-lower-wrong-shape", minimal=POOL)
    assert found.locations[0].function == "Pool._impl_v1"
    padding = next(one for one in found.conditions if one.what == "auto_pad")
    assert padding.fails == ("SAME_LOWER",)
    assert padding.passes


def test_a_variant_does_not_pass_merely_because_another_reference_judges_it(settings):
    # onnxruntime has no kernel for float64, and onnx.reference divides as TVM does.
    average = "AveragePool <ceil_mode = 1, count_include_pad = 1"
    source = POOL.replace('MaxPool <auto_pad = "SAME_LOWER"', average)
    case = Case(programs=(Program(source=source),), versions=("0.26.0", "0.27.0.post1"))
    with Lab(case, settings) as lab:
        order = Order(stage=Stage.LOCATE, case=lab.case, findings=run_matrix(lab))
        passes = {one.what: one.passes for one in locate(order, lab).diagnosis.conditions}
    assert passes["ceil_mode"] == ("0",)
    assert "float64" not in passes.get("dtype", ())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 code is read")
def test_a_native_error_leads_past_its_helper_to_the_caller_and_the_pass(diagnose):
    found = diagnose("empty-tensor-divide-by-zero-in-lowering")
    assert [place.file for place in found.locations[:2]] == [
        "src/relax/analysis/tir_op_pattern_kind.cc",
        "src/relax/transform/rewrite_dataflow_reshape.cc",
    ]


def test_a_crash_has_its_pass_and_always_its_line_of_python(diagnose):
    found = diagnose("fold-constant-integer-zero-sigfpe")
    assert found.locations[0].file == "src/relax/transform/fold_constant.cc"
    assert found.stack[-1].file == "python/tvm/ir/transform.py"
    assert found.stack[-1].line


def test_a_crash_of_our_own_check_of_the_module_is_not_taken_for_the_bugs_place(diagnose):
    found = diagnose("second-segfault-behind-the-fixed-one", "0.26.0")
    assert found.locations[0].file == "src/tirx/transform/flatten_buffer.cc"


def test_an_intrinsic_is_blamed_only_if_the_c_library_does_better(diagnose):
    (place,) = diagnose("old-api-intrinsic-named-by-string", "0.21.0").locations
    assert place.file == "src/target/llvm/intrin_rule_llvm.cc"
    assert place.evidence.facts == {"name": "`tir.sinh`"}


PLANTED = """
import numpy as np, onnx.parser, tvm
from tvm.relax.frontend.onnx import from_onnx, onnx_frontend
from tvm.relax.transform.legalize_ops.common import _call_topi_without_attr as lower

{fault}
text = '<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) {{ y = Sin(x) }}'
mod = from_onnx(onnx.parser.parse_model(text))
vm = tvm.relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())
vm["main"](tvm.runtime.tensor(np.arange(4, dtype="float32")))
"""
IN_IMPORTER = "tvm.relax.op.sin = tvm.relax.op.cos"
IN_LOWERING = "tvm.ir.register_op_attr('relax.sin', 'FLegalize', lower(tvm.topi.cos), 99)"


@pytest.mark.parametrize(
    ("fault", "evidence"),
    [(IN_IMPORTER, Guilt.WRONG_IN_NUMPY), (IN_LOWERING, Guilt.RIGHT_IN_NUMPY)],
)
def test_a_wrong_import_is_told_from_a_wrong_lowering(settings, fault, evidence):
    program = Program(source=PLANTED.format(fault=fault))
    # The matrix would see that the script itself has planted the fault.
    wrong = Signature(kind=Kind.WRONG_RESULT, type="values", place="reference")
    findings = Findings(
        verdict="present",
        runs=(run("0.26.0", signature=wrong),),
        program=program,
        expectation=Expectation(signatures=(wrong,)),
    )
    with Lab(case := Case(programs=(program,)), settings) as lab:
        found = locate(Order(stage=Stage.LOCATE, case=case, findings=findings), lab)
    assert evidence.matches(found.culprit.evidence)
    assert ("/topi/" in found.locations[0].file) == (fault == IN_LOWERING)


MALFORMING = """
import tvm
from tvm import relax
from tvm.script import relax as R

@R.function
def main(x: R.Tensor((4,), "float32"), y: R.Tensor((4,), "float32")):
    return R.add(x, y)

@relax.transform.function_pass(opt_level=0, name="DropParameter")
def drop(function, mod, context):
    return relax.Function(function.params[:1], function.body, attrs=function.attrs)

relax.build(drop(tvm.IRModule({"main": main})), target="llvm")
"""


def test_the_pass_that_made_a_bad_module_is_guilty_and_not_the_step_that_met_it(settings):
    case = Case(programs=(Program(source=MALFORMING),), versions=("0.26.0",))
    with Lab(case, settings) as lab:
        found = locate(Order(stage=Stage.LOCATE, case=case, findings=run_matrix(lab)), lab)
    assert found.culprit.pass_name == "DropParameter"
    assert "y: R.Tensor" in found.culprit.before


EMPTY_PRODUCT = """
import ctypes, numpy as np, tvm
from tvm.script import relax as R

ctypes.CDLL(None).mallopt(-6, 190)  # so that unwritten memory is never zero

@R.function
def main(p: R.Tensor((4, 0), "float32"), v: R.Tensor((0, 64), "float32")):
    return R.add(R.matmul(R.exp(p), R.tanh(v)), R.const(1.0))

vm = tvm.relax.VirtualMachine(tvm.compile(tvm.IRModule({"main": main}), "llvm"), tvm.cpu())
inputs = (tvm.runtime.tensor(np.zeros(shape, "float32")) for shape in ((4, 0), (0, 64)))
np.testing.assert_allclose(vm["main"](*inputs).numpy(), 1)
"""


def test_the_operator_that_is_wrong_by_itself_is_picked_from_a_relax_module(settings):
    case = Case(programs=(Program(source=EMPTY_PRODUCT),), versions=("0.25.0",))
    with Lab(case, settings) as lab:
        found = locate(Order(stage=Stage.LOCATE, case=case, findings=run_matrix(lab)), lab)
    assert found.locations[0].file.endswith("legalize_ops/linear_algebra.py")
    assert Known.MISLOWERS.matches(found.locations[0].evidence)


def test_the_pass_that_hangs_is_named_without_waiting_for_it_again(settings, monkeypatch):
    source = """
import tvm

@tvm.transform.module_pass(opt_level=0, name="NeverDone")
def never_done(mod, context):
    chain = [tvm.tir.Var("v", "int32") for _ in range(64)]
    ranges = {b: tvm.arith.IntervalSet(a - 1, a + 1) for a, b in zip(chain, chain[1:])}
    tvm.arith.Analyzer().int_set(chain[-1], ranges)

never_done(tvm.IRModule())
"""
    hang = Signature(kind=Kind.HANG)
    findings = Findings(
        verdict="present",
        runs=[run("0.21.0", "reproduced").but(signature=hang)],
        program=Program(source=source),
        expectation=Expectation(signatures=[hang]),
    )
    with Lab(Case(), settings.model_copy(update={"hang_seconds": 2})) as lab:
        endings, warm = [], lab.warm

        def counted(build, trial):
            endings.append((seen := warm(build, trial)).ending)
            return seen

        monkeypatch.setattr(lab, "warm", counted)
        found = locate(Order(stage=Stage.LOCATE, case=lab.case, findings=findings), lab)
    assert (found.culprit.pass_name, endings.count("timeout")) == ("NeverDone", 1)


def test_memory_that_runs_out_under_the_scripts_own_limit_gets_no_place_and_no_run(settings):
    source = """
import resource, tvm

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 28),) * 2)
kept = [tvm.runtime.empty((1 << 22,), "float32") for _ in range(100)]
"""
    symptom = Symptom(kind=Kind.EXCEPTION, messages=["std::bad_alloc"])
    case = Case(programs=(Program(source=source),), symptom=symptom, versions=("0.26.0",))
    with Lab(case, settings) as lab:
        found = locate(Order(stage=Stage.LOCATE, case=case, findings=run_matrix(lab)), lab)
    assert found.verdict.reproduced
    assert (found.locations, found.diagnosis.trials) == ((), 0)
