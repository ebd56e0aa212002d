"""Edits of ONNX models, in a real sandbox, seen as the minimizer sees them."""

import pytest

from workers.minimize.candidate import Candidate
from workers.minimize.graph.model import Model
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

MAKE = """
import numpy as np, onnx
from repro_templates.formats.step import hand_over
from repro_templates.formats.onnx.subject import OnnxSubject
model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + {text!r})
hand_over(OnnxSubject(model, {{"x": np.array([-1, 2], "float32")}}), "step", "first")
"""
SHOW = """
import numpy as np, onnx, onnxruntime
onnx.checker.check_model("reduced.onnx", full_check=True)
results = onnxruntime.InferenceSession("reduced.onnx").run(None, dict(np.load("reduced.npz")))
print([result.tolist() for result in results])
"""
CHAIN = """
g (float[2] x) => (float[1,2] y) <int64[1] one = {1}> {
    a = Neg(x)
    b = Relu(a)
    s = Shape(b)
    t = Concat<axis = 0>(one, s)
    y = Reshape(b, t)
}"""
BRANCH = """
g (float[2] x) => (float[2] y) <bool c = {0}> {
    r = If(c) <
        then_branch = t () => (float[2] p) { n = Neg(x)  p = Add(n, n) },
        else_branch = e () => (float[2] q) { q = Abs(x) }>
    y = Relu(r)
}"""
LOOP = """
g (float[2] x) => (float[2] y) <int64 n = {3}, bool go = {1}> {
    y = Loop(n, go, x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {
        d = Identity(c)
        w = Add(v, v)
    }>
}"""
SCAN = """
g (float[2] x) => (float y) <float zero = {5}> {
    y = Scan(zero, x) <num_scan_inputs = 1, body = b (float s, float v) => (float w) {
        w = Add(s, v)
    }>
}"""


@pytest.fixture(scope="module")
def edit(tmp_path_factory):
    """Gives the operators, the results and the outline; or None for an edit that is refused."""
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")
    with Lab(Case(), settings) as lab:

        def run(source, files):
            trial = Trial(program=Program(source=source), files=files)
            return lab.warm(Build(version="0.26.0"), trial)

        def edit(text, name, **arguments):
            model = Model.received(run(MAKE.format(text=text), {}).files, "step")
            candidate = Candidate(SHOW, model, {"name": name, **arguments})
            seen = run(candidate.trial_source, candidate.trial_files)
            if not (edited := Model.received(seen.files, "step")):
                return None
            operators = " ".join(edited.outline.drawing().operators)
            return operators, seen.stdout.strip(), edited.outline

        yield edit


def test_a_cut_is_fed_the_real_values_and_what_importers_fold_stays_constant(edit):
    operators, results, outline = edit(CHAIN, "cut", keep=[4])
    assert (operators, results) == ("Reshape", "[[[1.0, 0.0]]]")
    assert {tensor.name: tensor.constant for tensor in outline.tensors} == {"b": False, "t": True}


@pytest.mark.parametrize(
    ("text", "name", "arguments", "operators", "results"),
    [
        (BRANCH, "enter", {"node": 0, "body": "then_branch"}, "Neg Add Relu", "[[2.0, 0.0]]"),
        (BRANCH, "bypass", {"node": 1, "operand": 0}, "If Add Abs Relu", "[[1.0, 2.0]]"),
        (LOOP, "enter", {"node": 0, "body": "body"}, "Add", "[[-2.0, 4.0]]"),
        (SCAN, "enter", {"node": 0, "body": "body"}, "Gather Add", "[4.0]"),
        (CHAIN, "bypass", {"node": 0, "operand": 0}, "Relu Shape Concat Reshape", "[[[0.0, 2.0]]]"),
        (
            CHAIN,
            "crop",
            {"shapes": {"x": [1]}, "extents": []},
            "Neg Relu Shape Concat Reshape",
            "[[[1.0]]]",
        ),
    ],
    ids=["branch", "inside a branch", "loop", "scan", "bypass", "crop"],
)
def test_an_edit_gives_a_valid_model(edit, text, name, arguments, operators, results):
    assert edit(text, name, **arguments)[:2] == (operators, results)


def test_an_edit_that_breaks_the_model_is_refused(edit):
    assert edit(CHAIN, "drop_attributes", node=3, names=["axis"]) is None
    assert edit(CHAIN, "bypass", node=2, operand=0) is None


def test_an_edit_that_makes_the_result_infinite_is_refused(edit):
    text = "g (float[2] x) => (float[2] y) <float[2] w = {3, 4}> { y = Div(x, w) }"
    assert edit(text, "fill", names=["w"], pattern="ones")
    assert edit(text, "fill", names=["w"], pattern="zeros") is None


def test_new_values_can_be_kept_within_the_range_of_the_old_ones(edit):
    text = "g (float[2] x) => (float[2] y) <float[2] w = {0.4551, 0.4949}> { y = Acos(w) }"
    assert edit(text, "fill", names=["w"], pattern="ones", in_range=True) is None
    assert "{0.456,0.494}" in edit(text, "fill", names=["w"], pattern="rounded")[2].code


def test_a_model_whose_results_are_all_equal_is_refused_for_a_test(edit):
    text = "g (float[2] x) => (float[2] y) <float[2] w = {0, 0}> { y = Mul(x, w) }"
    assert edit(text, "fill", names=["x"], pattern="varied", telling=True) is None
    assert edit(text, "fill", names=["x", "w"], pattern="varied", telling=True)
    assert edit(text, "add_reader", telling=True)[0] == "Mul Add"


def test_a_value_that_the_text_would_round_is_written_in_python(edit):
    text = "g (float[2] x) => (float[2] y) <float[2] w = {0.12345678, 4}> { y = Div(x, w) }"
    assert 'from_array(np.array([0.12345678, 4.0], "float32")' in edit(text, "tidy")[2].code


@pytest.mark.parametrize(
    ("feed", "operators", "constant"),
    [("inputs", ["Reshape"], [False, False]), ("constants", ["Constant", "Reshape"], [False])],
)
def test_a_computed_shape_can_be_fed_in_another_form(edit, feed, operators, constant):
    _, results, outline = edit(CHAIN, "cut", keep=[4], feed=feed)
    assert results == "[[[1.0, 0.0]]]"
    assert [node.operator for node in outline.nodes] == operators
    assert [tensor.constant for tensor in outline.tensors] == constant


def test_a_feed_that_changes_nothing_costs_no_run_of_tvm(edit):
    assert edit(CHAIN, "cut", keep=[1], feed="inputs") is None
