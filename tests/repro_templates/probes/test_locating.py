"""What the probes that locate a bug report, on real TVM."""

import linecache

import pytest

from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

VERSION = "0.25.0"
IMPORTS = """
import onnx.parser, onnxruntime, tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.script import relax as R, tirx as T
"""
KERNEL = """
@T.prim_func(s_tir=True)
def kernel(a: T.Buffer((18,), "int32")):
    for i in range(18):
        a[i] = T.popcount({})
tvm.compile(kernel, target="llvm")
"""
MODEL = """
from_onnx(onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 20]> g {}'))
"""
DECLINED = """
@R.function
def main(x: R.Tensor((1, 1, 4, 4), "float32")):
    return R.nn.max_pool2d(x, layout="NCHW", out_layout="NHWC")
relax.transform.LegalizeOps()(tvm.IRModule({"main": main}))
tvm.arith.Analyzer().simplify(tvm.tirx.const(1))
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")
    with Lab(Case(programs=(Program(source=IMPORTS),)), settings) as lab:
        yield lab


def reports(lab, code, **probes):
    trial = Trial(program=Program(source=IMPORTS + code), probes=probes)
    seen = lab.warm(Build(version=VERSION), trial)
    assert seen.status == 0, seen.stderr
    return seen.probes


def test_an_analysis_is_blamed_only_where_a_value_refutes_it(lab):
    wrong = reports(lab, KERNEL.format("(i * 8 + 6) % 12"), arithmetic={})["arithmetic"]
    assert (wrong["analysis"], wrong["answer"]) == ("const_int_bound", "[6, 2]")
    probes = {"arithmetic": {}, "intrinsics": {}, "passes": {"verify": True}}
    sound = reports(lab, KERNEL.format("T.truncmod(i - 9, 4) + i // 5"), **probes)
    assert sound["arithmetic"] == sound["malformed"] == {}
    assert sound["intrinsics"] == {"rules": {"tirx.popcount": "llvm"}, "replaceable": []}


def test_a_rule_that_declines_is_known_by_its_condition(lab):
    origins = reports(lab, DECLINED, origins={})["origins last"]
    (rule,) = origins["rules"]
    packages = lab.environments.ensure(VERSION).site_packages
    file = packages / rule["place"]["file"].removeprefix("python/")
    assert rule["declines"] and "out_layout !=" in linecache.getline(
        str(file), rule["place"]["line"]
    )
    assert [(call["function"], call["native"]) for call in origins["called"]] == [
        ("LegalizeOps", "_ffi_api.LegalizeOps"),
        ("Analyzer.simplify", "_ffi_api.AnalyzerSimplify"),
    ]


@pytest.mark.parametrize(("operator", "fails_later"), [("Abs", False), ("LpPool", True)])
def test_a_model_that_only_imports_is_run_before_it_is_said_to_pass(lab, operator, fails_later):
    attributes = "<p = 1, kernel_shape = [1]>" * (operator == "LpPool")
    text = f"(float[1,1,4] x) => (float[1,1,4] y) {{ n = Neg(x) y = {operator}{attributes}(n) }}"
    found = reports(lab, MODEL.format(text), variants={"finish": True})
    assert found["variants"] == {"fails_later": fails_later}


def test_what_is_unusual_about_a_model_is_varied_first(lab):
    text = "(bool[n,3] x) => (bool y) { y = ReduceMax<keepdims = 0>(x) }"
    planned = reports(lab, MODEL.format(text), variants={"plan": "import"})["variants"]["planned"]
    assert [tuple(change.values()) for change in planned[1:4]] == [
        ("dimensions", "symbolic", "fixed"),
        ("keepdims", "0", "1"),
        ("dtype", "bool", "int64"),
    ]


def test_each_variant_of_several_nodes_changes_one_thing_that_it_names(lab):
    text = """(float[2,3] x) => (float[3] y) <float[3] w = {1, -2, 3}, int64[1] a = {0}> {
        s = Add(x, w) y = ReduceSum<keepdims = 0>(s, a) }""".replace("\n", "")
    code = f"""mod = {MODEL.format(text).strip()}
x = tvm.runtime.tensor(__import__("numpy").array([[1, float("nan"), 2], [3, 4, 5]], "float32"))
relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())["main"](x)"""
    planned = reports(lab, code, variants={"plan": "run"})["variants"]["planned"]
    changes = {tuple(change.values()) for change in planned}
    assert len(changes) == len(planned)
    assert changes >= {
        ("ReduceSum.keepdims", "0", "1"),
        ("ReduceSum.axes", "[0]", "[-2]"),
        ("dtype", "float32", "float64"),
        ("kind of w", "a constant", "an input"),
        ("values of x", "not all finite", "finite"),
        ("values of w", "some negative", "none negative"),
    }
    assert any(what == "shape of x" for what, _, _ in changes)
