"""The parts that run nothing."""

import pytest

from tests.samples import run
from workers.locate import places, scripts
from workers.locate.conditions import VariationResult, conditions
from workers.locate.places import Clues, Spectrum
from workers.locate.sources import source_of
from workers.locate.traces import Origins, Planned, Translation, Wrapper
from workers.model.diagnosis import Location
from workers.model.findings import Findings
from workers.model.observation import Frame

FRONTEND = "python/tvm/relax/frontend/onnx/onnx_frontend.py"


def work(operator, **fields):
    place = Frame(file=FRONTEND, function=f"{operator}._impl_v1", line=9)
    return Translation(operator=operator, node=operator.lower(), place=place, **fields)


def ranked(candidates):
    return [(place.function or place.file, place.line) for place in places.best(candidates)]


@pytest.mark.parametrize(
    ("name", "version", "relay", "file"),
    [
        ("FoldConstant", "0.19.0", True, "src/relay/transforms/fold_constant.cc"),
        ("FoldConstant", "0.19.0", False, "src/relax/transform/fold_constant.cc"),
        ("VectorizeLoop", "0.21.0", False, "src/tir/transforms/vectorize_loop.cc"),
        ("VectorizeLoop", "0.25.0rc0", False, "src/tirx/transform/vectorize_loop.cc"),
        ("cache_write", "0.27.0.post1", False, "src/s_tir/schedule/primitive/cache_read_write.cc"),
        ("Analyzer.int_set", "0.27.0.post1", False, "src/sym/int_set.cc"),
        ("InlinePrivateFunctions", "0.26.0", False, None),
        ("MyOwnPass", "0.26.0", False, None),
    ],
)
def test_the_file_of_a_pass(name, version, relay, file):
    assert source_of(name, version, relay=relay) == file


def test_being_one_of_many_operators_is_no_evidence():
    many = Origins(conversions=tuple(map(work, ("Add", "Mul", "Relu", "Exp"))))
    assert ranked(places.of_wrong_result(Clues("0.26.0", many, Spectrum()))) == []
    pinned = Clues("0.26.0", many.but(miscomputed="mul"), Spectrum())
    assert ranked(places.of_wrong_result(pinned)) == [("Mul._impl_v1", 9)]


def test_a_line_that_only_failing_variants_run_comes_first():
    add, mul = work("Add"), work("Mul")

    def ran(*lines):
        return Origins(conversions=(add, mul), lines=((add.place, lines), (mul.place, (1,))))

    spectrum = Spectrum.of(failing=[ran(1, 2, 3), ran(1, 3)], passing=[ran(1, 4)])
    found = places.of_wrong_result(Clues("0.26.0", ran(1, 2, 3), spectrum))
    assert ranked(found) == [("Add._impl_v1", 3), ("Mul._impl_v1", 9)]


def test_a_line_that_most_passing_variants_skip_is_linked_but_not_called_exclusive():
    add = work("Add")
    runs = [Origins(conversions=(add,), lines=((add.place, lines),)) for lines in [(1, 2), (1,)]]
    clues = Clues("0.26.0", runs[0], Spectrum.of(failing=runs[:1], passing=runs))
    assert ranked(places.of_wrong_result(clues)) == [("Add._impl_v1", 2)]
    assert not [*clues.of_spectrum("/frontend/")]


def test_a_rule_that_declined_an_operator_comes_before_the_converter_that_emitted_it():
    rule = Frame(file="python/tvm/relax/transform/legalize_ops/nn.py", function="_pool", line=3)
    declined = Translation(operator="relax.nn.pool", place=rule, declines=True)
    origins = Origins(conversions=(work("Pool", emits={"pool": 7}),), rules=(declined,))
    clues = Clues("0.26.0", origins, Spectrum())
    found = places.of_failure(clues, [], (), None, "cannot handle Op(relax.nn.pool)")
    assert ranked(found) == [("_pool", 3), ("Pool._impl_v1", 7)]


def test_an_intrinsic_leads_to_its_rule_or_else_to_the_code_generator():
    clues = Clues("0.21.0", Origins(), Spectrum())
    found = places.of_generated_code(clues, "llvm", {"tir.clz": "llvm", "tir.isnan": ""})
    files = [f"src/target/llvm/{name}_llvm.cc" for name in ("intrin_rule", "codegen")]
    assert [place.file for place in found] == files
    assert not [*places.of_generated_code(clues, "llvm", {})]


def test_a_function_that_the_script_calls_leads_to_the_native_code_behind_it():
    calls = (
        Wrapper(file="python/tvm/relax/transform/transform.py", function="FuseOps"),
        Wrapper(file="python/tvm/tirx/function.py", function="f", native="_ffi_api.Specialize"),
        Wrapper(file="python/tvm/relax/utils.py", function="split", line=4),
    )
    assert ranked(places.of_last_calls(Clues("0.26.0", Origins(called=calls), Spectrum()))) == [
        ("src/relax/transform/fuse_ops.cc", None),
        ("split", 4),
        ("src/tirx/ir/specialize.cc", None),
    ]


def test_a_late_error_leads_to_the_line_that_emitted_the_operator_it_names():
    origins = Origins(conversions=(work("Take", emits={"squeeze": 7}), work("Add")))
    frames = [Frame(file="src/relax/backend/vm/codegen_vm.cc", function="Visit", line=1)]
    clues = Clues("0.26.0", origins, Spectrum())
    found = places.of_failure(clues, frames, (), None, "cannot handle Op(relax.squeeze)")
    assert ranked(found)[:2] == [("Take._impl_v1", 7), ("Visit", 1)]


@pytest.mark.parametrize("file", ["src/../../x.cc", "/etc/passwd", "python/tvm_ffi/a.py", ""])
def test_a_place_outside_tvms_repository_is_dropped(file):
    assert places.best([Location(file=file)]) == ()


def test_a_script_varies_in_one_thing_at_a_time():
    source = 'f(R.Tensor((0, 4), "int32"), np.zeros([0, 4], "int32"), R.sum(x, 0, keepdims=True))'
    (wider,) = scripts.dtypes(source)
    assert wider.source == source.replace("int32", "int64")
    assert next(scripts.sizes(source)).source == source.replace("0, 4", "1, 4")
    (flipped,) = scripts.options(source, of_operators=True)
    assert flipped.source == source.replace("True", "False")
    assert not [*scripts.options(source, of_operators=False)]


def test_what_is_unusual_in_a_script_is_undone():
    source = 'x: R.Tensor(("n", 2), "bool")\nn = T.int64()\nR.max(x, axis=[1])'
    assert next(scripts.symbols(source)).source.startswith('x: R.Tensor((4, 2), "bool")\nn = 4\n')
    assert '"int32")' in next(scripts.dtypes(source)).source
    assert next(scripts.options(source, of_operators=True)).source.rstrip().endswith("R.max(x)")


def test_an_extent_that_the_check_spells_out_is_not_varied():
    source = 'text = f(R.Tensor((76800, 2)))\nassert "T.int64(76800)" not in text'
    assert [variant.old for variant in scripts.sizes(source)] == ["2"]


def test_conditions_that_matter_come_first_and_the_grid_adds_its_targets():
    results = [
        VariationResult(Planned(what="dtype", old="a", new="b"), True, Origins()),
        VariationResult(Planned(what="mode", old="c", new="d"), False, Origins()),
    ]
    runs = (run("0.26.0", target="cuda"), run("0.26.0", "passed"))
    found = conditions(results, Findings(verdict="present", target="cuda", runs=runs))
    assert [(one.what, one.fails, one.passes) for one in found] == [
        ("mode", ("c",), ("d",)),
        ("target", ("cuda",), ("llvm",)),
        ("dtype", ("a", "b"), ()),
    ]


def test_of_several_models_the_last_is_not_blamed_for_being_last():
    origins = Origins(imports=2, conversions=(work("Add"),))
    assert ranked(places.of_wrong_result(Clues("0.26.0", origins, Spectrum()))) == []
    found = places.of_wrong_result(Clues("0.26.0", origins.but(miscomputed="add"), Spectrum()))
    assert ranked(found) == [("Add._impl_v1", 9)]


def test_a_crash_in_generated_code_is_not_laid_on_the_machine_that_called_it():
    rule = Frame(file="python/tvm/relax/transform/legalize_ops/binary.py", function="mod", line=3)
    origins = Origins(rules=(Translation(operator="relax.mod", place=rule),))
    clues = Clues("0.26.0", origins, Spectrum())
    callers = ("src/target/llvm/llvm_module.cc", "src/runtime/vm/vm.cc")
    assert ranked(places.of_kernel_crash(clues, callers)) == [("mod", 3)]
    builtin = "src/runtime/vm/builtin.cc"
    assert ranked(places.of_kernel_crash(clues, (builtin, *callers)))[0] == (builtin, None)
