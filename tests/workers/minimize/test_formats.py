"""A real PyTorch bug and a real TFLite bug, from the report to the regression test."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli.source import with_shapes
from workers.errors import BadInput
from workers.model.case import Case, Program

COMMAND = Path(sys.executable).with_name("tvm-repro")
TORCH_REPORT = """\
# Logits are a little off

```python
import torch, tvm
from torch import fx, nn
from tvm.relax.frontend.torch import from_fx

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Linear(4, 4), nn.Linear(4, 2)

    def forward(self, x):
        parts = torch.split(self.embed(x).relu(), 4, dim=0)
        return self.head(parts[0].mean(0) * parts[1].mean(0))

net, x = Net().eval(), torch.randn(6, 4)
mod = from_fx(fx.symbolic_trace(net), [((6, 4), "float32")])
vm = tvm.relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())
print(vm["main"](tvm.runtime.tensor(x.numpy())).numpy(), net(x))
```
"""


@pytest.fixture
def investigate(tmp_path):
    """Gives the JSON, and the folder in which the test was confirmed by a cold run."""

    def investigate(source, version, *options):
        out = tmp_path / "out"
        env = os.environ | {"TVM_REPRO_HOME": str(tmp_path / "home"), "TVM_REPRO_TVM_GIT": ""}
        flags = ["--versions", version, "--no-fetch", "--json", "--out", out, *options]
        done = subprocess.run([COMMAND, "minimize", source, *flags], env=env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout), out

    return investigate


def test_a_printed_pytorch_mismatch_becomes_one_operator(investigate, tmp_path):
    (report := tmp_path / "report.md").write_text(TORCH_REPORT)
    result, out = investigate(report, "0.26.0")
    assert result["verdict"] == "present"
    assert result["minimized"]["graph_after"]["operators"] == ["split"]
    assert result["minimized"]["test_location"].endswith("test_frontend_from_fx.py")
    test = ast.parse((out / result["regression_test"]).read_text())
    (forward,) = (node for node in ast.walk(test) if getattr(node, "name", "") == "forward")
    assert ast.unparse(forward.body).startswith("return torch.split(x, ")
    assert "assert_close" in (out / "repro.py").read_text()


def test_a_lone_tflite_file_becomes_one_operator_built_in_code(investigate, cases):
    model = cases / "tflite-fp16-weights-no-attribute-cast/files/gesture_fp16.tflite"
    result, out = investigate(model, "0.25.0")
    assert result["verdict"] == "present"
    assert result["minimized"]["graph_after"]["operators"] == ["DEQUANTIZE"]
    assert "BuiltinOperator.DEQUANTIZE" in (out / result["regression_test"]).read_text()
    assert (out / "model.tflite").stat().st_size < model.stat().st_size / 4


def test_a_shape_reaches_the_template_of_a_lone_model():
    template = Program(source="", origin="template", argv=("m.onnx", "--target", "llvm"))
    case = with_shapes(Case(programs=(template,)), ["ids=2,16"])
    assert case.programs[0].argv[-1] == "--exact-shape=ids=2,16"
    with pytest.raises(BadInput, match="NAME=DIMS"):
        with_shapes(case, ["2x16"])
    with pytest.raises(BadInput, match="without a script"):
        with_shapes(Case(programs=(Program(source="import tvm"),)), ["ids=2,16"])
