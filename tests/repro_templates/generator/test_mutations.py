"""The parts of the generator that need neither NumPy nor a reference."""

import math
import os
import signal
from dataclasses import replace

import pytest

from repro_templates.generator.calls import CONSTANT, Call, Parameter, Tensor, traits, weight
from repro_templates.generator.isolation import Died, isolated
from repro_templates.generator.mutations import as_operator, mutations, simplifications
from repro_templates.generator.sampling import features, most_varied

DATA = Tensor("float32", (2, 3, 4), (1.5, -2.0))
SHAPE = Tensor("int64", (2,), (6, 4), CONSTANT, is_setting=True)
CALL = Call("onnx", "Op", 18, {"x": DATA, "y": DATA, "shape": SHAPE, "strides": [1, 1]})
PARAMETERS = {
    "x": Parameter("tensor", choices=("float32", "float16", "int32"), group="T"),
    "y": Parameter("tensor", choices=("float32", "float16", "int32"), group="T"),
    "shape": Parameter("tensor", choices=("int64",), is_setting=True),
    "strides": Parameter("ints", optional=True),
    "axis": Parameter("int", optional=True),
    "mode": Parameter("choice", optional=True, choices=("edge", "wrap")),
}
MUTANTS = [call for way in mutations(CALL, PARAMETERS, ()).values() for call in way]


@pytest.mark.parametrize(
    "trait",
    [
        *("axis negative", "mode=wrap", "strides uneven", "shape negative", "shape with 0"),
        *("rank 0", "an empty tensor", "unequal shapes", "float16", "integers", "nan", "inf"),
        *("constant data", "only constants", "shape as input", "shape as shape", "ties"),
        "a symbolic dimension",
    ],
)
def test_one_mutation_reaches_what_importers_get_wrong(trait):
    assert trait not in traits(CALL)
    assert any(trait in traits(call) for call in MUTANTS)


def test_tensors_of_one_type_change_their_dtype_together():
    assert {call.data["x"].dtype == call.data["y"].dtype for call in MUTANTS} == {True}


def test_every_call_survives_its_text():
    assert all(Call.loads(call.dumps()).dumps() == call.dumps() for call in MUTANTS)
    assert Call.loads(CALL.dumps()) == CALL


def test_each_oddity_can_be_taken_back():
    for call in MUTANTS:
        for trait in traits(call) - traits(CALL):
            plainer = simplifications(call, PARAMETERS, ())
            assert trait == "several outputs" or any(trait not in traits(c) for c in plainer), call


def test_a_call_is_written_with_its_exact_values():
    odd = replace(DATA, values=(math.nan, -math.inf), symbolic=(0,), special="nan")
    assert odd.code() == "np.resize(np.array([np.nan, -np.inf], 'float32'), (2, 3, 4))"
    call = Call("onnx", "Op", 11, {"x": odd, "shape": SHAPE})
    assert str(call) == "Op(float32[?,3,4] with nan, shape=[6,4]), opset 11"
    assert weight(call) > weight(Call("onnx", "Op", 18, {"x": DATA, "shape": SHAPE}))


def test_a_sibling_gets_the_tensors_by_position():
    schemas = {"Op": PARAMETERS, "Other": {"a": Parameter("tensor"), "b": Parameter("tensor")}}
    other = as_operator(CALL, "Other", lambda call: schemas[call.operator])
    assert other.arguments == {"a": DATA, "b": DATA}


def test_a_sample_covers_the_rare_traits():
    items = [{"common"}] * 50 + [{"rare"}, {"common", "odd"}]
    assert set().union(*most_varied(items, features, 3)) == {"common", "rare", "odd"}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_work_goes_on_after_an_item_that_crashes_or_raises():
    def work(number):
        if number == 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        return 6 // (number - 2)

    assert list(isolated(work, [0, 1, 2, 3])) == [-3, Died("SIGSEGV"), Died(""), 6]
