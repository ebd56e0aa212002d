"""Whole models on real TVM."""

import json
import subprocess

import pytest

from bot.comment import model_check, render
from tests.command import tvm_repro
from workers.check.report import check_model
from workers.check.stages import check_on_request, count_other_problems
from workers.engine import applies
from workers.errors import BadInput
from workers.matrix import run_matrix
from workers.model.case import Case, Program
from workers.model.findings import Findings
from workers.model.minimized import Graph, Minimized
from workers.model.order import Order, Stage
from workers.trials.lab import Lab

# Celu has no converter, and MaxPool with auto_pad fails if any size is open.
# On 0.25, LpPool drops an abs, and Mod of constants takes the wrong sign.
NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
g (float[N,2,5,5] x) => (float[?,?,?] y)
<int64 zero = {0}, int64[1] axis = {0}, int64[2] rest = {2, -1},
 int64[1] a = {-7}, int64[1] b = {3}>
{
  first = Relu(x)
  again = Relu(first)
  pooled = MaxPool<kernel_shape=[2,2], auto_pad="SAME_LOWER", strides=[2,2]>(again)
  shape = Shape(pooled)
  batch = Gather(shape, zero)
  listed = Unsqueeze(batch, axis)
  target = Concat<axis=0>(listed, rest)
  flat = Reshape(pooled, target)
  smooth = Celu(flat)
  remainder = Mod(a, b)
  offset = Cast<to=1>(remainder)
  shifted = Sub(smooth, offset)
  y = LpPool<kernel_shape=[2], p=1>(shifted)
}"""
BUILDER = f"import onnx.parser\nmodel = onnx.parser.parse_model({NETWORK!r})\n"
SCRIPT = Program(source=f"{BUILDER}from tvm.relax.frontend.onnx import from_onnx\nfrom_onnx(model)")
TORCH = """
import torch
from tvm.relax.frontend.torch import from_exported_program

class Model(torch.nn.Module):
    def forward(self, x):
        ramp = torch.arange(36).to(torch.float32)
        return torch.lgamma((x + 9).relu_().view(x.size(0), -1) + ramp)

batch = [{0: torch.export.Dim.AUTO}]
from_exported_program(torch.export.export(Model(), (torch.randn(2, 9, 4),), dynamic_shapes=batch))
"""


def faults(found):
    return {row.operator: row.status for row in found.operators if row.status != "ok"}


def test_an_investigation_counts_the_other_problems_and_a_check_lists_them(settings):
    case, progress = Case(programs=(SCRIPT,), versions=("0.25.0",)), []
    with Lab(case, settings, progress.append) as lab:
        graphs = {"graph_before": Graph(size=13), "graph_after": Graph(size=1, operators=("Celu",))}
        findings = run_matrix(lab).but(minimized=Minimized(version="0.25.0", **graphs))
        assert applies(Stage.OTHER_PROBLEMS, findings)
        order = Order(stage=Stage.OTHER_PROBLEMS, case=case, findings=findings)
        assert "3 other problems in this model" in render(case, count_other_problems(order, lab))
        found = check_model(lab, SCRIPT, ["0.25.0", "0.27.0.post1"], explain=False)
    assert "Checking 13 nodes on 0.25.0, as 6 distinct cases" in progress
    assert faults(found) == {"MaxPool": "fails", "Celu": "unsupported"}
    assert [row.nodes for row in found.operators if row.operator == "Relu"] == [2]
    assert {(p.operator, p.node, p.status, p.fixed_in) for p in found.problems} == {
        ("MaxPool", "pooled", "fails", None),
        ("Celu", "smooth", "unsupported", None),
        ("LpPool", "y", "wrong", "0.27.0.post1"),
        ("Mod", "remainder", "wrong", "0.27.0.post1"),
    }
    assert "This model has 2 problems on TVM 0.27.0.post1." in model_check(found)


def test_the_command_gives_each_problem_its_case_and_its_place(settings, tmp_path):
    text = NETWORK.partition("g (")[0] + "g (float[2] x) => (float[2] y) { a = Abs(x) y = Celu(a) }"
    with Lab(Case(), settings) as lab:
        python = lab.environments.ensure("0.26.0").python
    build = f"import onnx.parser; onnx.save(onnx.parser.parse_model({text!r}), 'net.onnx')"
    subprocess.run([python, "-c", build], cwd=tmp_path, check=True)
    options = ["--versions", "0.26.0", "--json", "--out", "out", "--exit-code"]
    done = tvm_repro("check", "net.onnx", *options, folder=tmp_path)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    statuses = {row["operator"]: row["status"] for row in result["operators"]}
    assert statuses == {"Celu": "unsupported", "Abs": "ok"}
    [problem] = result["problems"]
    assert problem["locations"][0]["function"] == "_get_convert_map"
    script = (tmp_path / "out/1-Celu/repro.py").read_text()
    assert "Celu" in script and "Abs" not in script and script.strip() in result["comment"]


def test_a_pytorch_model_keeps_its_open_batch_and_its_operators_in_place(settings):
    program = Program(source=TORCH)
    with Lab(Case(programs=(program,)), settings) as lab:
        lab.parallelism = 1  # A second server would cost a second import of PyTorch.
        found = check_model(lab, program, ["0.26.0"], explain=False)
    assert faults(found) == {"lgamma": "unsupported"}
    assert {"add", "relu_", "sym_size", "view", "to"} < {row.operator for row in found.operators}


def test_a_tflite_model_is_run_whole_once_its_nodes_are_right(cases, tmp_path):
    model = cases / "tflite-fp16-weights-no-attribute-cast/files/gesture_fp16.tflite"
    done = tvm_repro(
        "check", model, "--versions", "0.27.0.post1", "--json", "--exit-code", folder=tmp_path
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert {row["status"] for row in (*result["operators"], result["whole"])} == {"ok"}


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("notes.md", "is not a model"),
        *((f"net.{s}", "is damaged") for s in ("onnx", "pt2", "tflite")),
    ],
)
def test_a_file_that_is_no_model_gets_a_clear_error(name, said, tmp_path):
    (tmp_path / name).write_text("<html>Not found</html>")
    done = tvm_repro("check", name, folder=tmp_path)
    assert (done.returncode, f"{name} {said}" in done.stderr) == (2, True), done.stderr


def test_a_report_with_no_model_is_told_so(settings):
    order = Order(stage=Stage.CHECK, case=Case(), findings=Findings(verdict="needs-info"))
    with Lab(Case(), settings) as lab, pytest.raises(BadInput, match="no model to check"):
        check_on_request(order, lab)


@pytest.mark.parametrize(("verdict", "nodes"), [("present", 2), ("fixed", 50)])
def test_a_tiny_or_cured_model_is_not_checked_unasked(verdict, nodes):
    small = Minimized(version="0.26.0", graph_before=Graph(size=nodes), graph_after=Graph(size=1))
    assert not applies(Stage.OTHER_PROBLEMS, Findings(verdict=verdict, minimized=small))
