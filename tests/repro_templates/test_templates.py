"""Each template on its own, under a real TVM with nothing else."""

import os
import subprocess
from pathlib import Path

import pytest

from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

NEWEST = "0.27.0.post1"
MUTATING_STEP = """
def step(mod):
    name = mod.get_global_var("main")
    mod[name] = mod[name].with_attr("scheduled", True)
"""
CONSTANT_MODULE = """
import tvm
from tvm import relax
mod = tvm.IRModule({"main": relax.Function([], relax.const([1, 2], "int32"))})
"""
OVERWRITING_STEP = """
def step(mod):
    tensor = mod["main"].body.body.value
    tensor.copyfrom(tensor.numpy() * 0)
"""
RELAY_TEXT = """
def @main(%x: Tensor[(2, 3), float32]) {
  %0 = mean(%x, axis=[1]) /* first */;
  %1 = mean(%x, axis=[0]);
  %2 = mean(%x, axis=[1]) /* second */;
  add(%0, %2)
}
def @other(%x: Tensor[(2, 3), float32]) {
  %3 = mean(%x, axis=[0]);
}
"""


@pytest.fixture
def run(settings, tmp_path):
    environments = Environments(settings, Catalog(settings))

    def run(version, template, *argv):
        environment = environments.ensure(version)
        root = {"PYTHONPATH": str(Path(__file__).parents[2])}
        done = subprocess.run(
            [environment.python, "-m", f"repro_templates.templates.{template}", *argv],
            cwd=tmp_path,
            env=os.environ | environment.env | root | {"HOME": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout + done.stderr

    return run


def test_a_model_alone_is_compared_with_onnxruntime(run, cases):
    model = cases / "avgpool-ceil-mode-wrong-divisor/files/resnet_d.onnx"
    status, output = run("0.26.0", "onnx_model", model)
    assert status == 1
    assert "Not equal to tolerance" in output
    assert run(NEWEST, "onnx_model", model)[0] == 0


def test_a_corrupt_model_ends_in_a_sentence(run, tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"\x08\x08\x3a\xff\x7fcut short")
    status, output = run(NEWEST, "onnx_model", "m.onnx")
    assert status == 1
    assert "m.onnx cannot be read as an ONNX model" in output
    assert "Traceback" not in output


def test_a_pass_applied_twice(run, cases):
    model = cases / "relay-divtomul-differs-between-runs/files/norm_7.onnx"
    assert (
        "AssertionError: relay.DivToMul" in run("0.19.0", "pass_twice", model, "relay.DivToMul")[1]
    )
    assert run(NEWEST, "pass_twice", model, "relax.FoldConstant")[0] == 0


def test_a_step_that_really_mutates_is_caught(run, tmp_path):
    (tmp_path / "step.py").write_text(MUTATING_STEP)
    assert "AssertionError: step.py changed its input" in run(NEWEST, "input_mutated", "step.py")[1]
    assert run(NEWEST, "input_mutated", "decompose_reduction")[0] == 0


def test_a_step_that_rewrites_a_shared_node_is_caught(run, tmp_path):
    (tmp_path / "module.py").write_text(CONSTANT_MODULE)
    (tmp_path / "step.py").write_text(OVERWRITING_STEP)
    _, output = run(NEWEST, "input_mutated", "step.py", "module.py")
    assert "AssertionError: step.py changed a module that shares nodes" in output


def test_repeated_nodes_are_found_within_one_function(run, tmp_path):
    (tmp_path / "ir.txt").write_text(RELAY_TEXT)
    _, output = run(NEWEST, "duplicate_nodes", "ir.txt")
    assert output.endswith("AssertionError: %2 repeats %0: mean(%x, axis=[1])\n")
