"""PyTorch's reference and edits, in a real sandbox."""

import pytest

PRELUDE = """
import sys, tempfile
from pathlib import Path
import numpy as np, torch, torch._dynamo, torch.export._trace, torch._functorch.aot_autograd, tvm
import torch.nn.functional as F
from torch import nn
from tvm.relax.frontend.torch import from_fx
from repro_templates.formats import step
from repro_templates.formats.protocol import ImporterCall
from repro_templates.formats.torch import reference
from repro_templates.formats.torch.reducer import REDUCER
sys.setprofile(None)
x = torch.arange(24.0).view(2, 3, 4) - 9

def module(function, **members):
    class Net(nn.Module):
        def forward(self, x):
            return function(self, x)
    net = Net()
    for name, member in members.items():
        setattr(net, name, member)
    return net

def captured(net, importer, **options):
    graphs = []
    if importer == "dynamo":
        torch.compile(net, backend=lambda g, _: graphs.append(g) or g, **options)(x.clone())
    elif importer == "fx":
        graphs.append(torch.fx.symbolic_trace(net))
    else:
        graphs.append(torch.export.export(net, (x,), **options))
    given = [] if importer == "dynamo" else [x.numpy()]
    call = ImporterCall(importer, graphs[0], {"input_info": [(x.shape, "float32")]}, given, {})
    folder = Path(tempfile.mkdtemp())
    REDUCER.capture(call)[0].save(folder)
    return REDUCER.load(folder)

def edited(graph, *edits):
    for edit in edits:
        graph = step.apply(graph, edit if isinstance(edit, dict) else {"name": edit})
    return graph

def keeping(graph, *operators):
    keep = [i for i, node in enumerate(graph.nodes) if node.operator in operators]
    return edited(graph, {"name": "cut", "keep": keep}, "tidy", "respell")

def opinion(model, *inputs):
    try:
        return [r.run([t.numpy() for t in inputs])[0].shape for r in reference.references(model)]
    except Exception as error:
        return type(error).__name__
"""
MIXED = """
def forward(self, x):
    h = self.norm(self.conv(x)).relu_()
    first, second = torch.split(h, 3, dim=2)[0], h[:, 1:, None, -1]
    steps, _ = self.lstm(first)
    with torch.no_grad():
        top = torch.topk(steps + self.shift, 2)
    picked = F.interpolate(top[0], size=5).masked_fill(second.sum() > 0, float("-inf"))
    return picked.view(x.shape[0], -1), (-2) ** top[1], torch.cat(h.chunk(2), 1).to(torch.float16)
net = module(
    forward, conv=nn.Conv1d(3, 4, 3, padding=1, bias=False), norm=nn.BatchNorm1d(4),
    lstm=nn.LSTM(3, 2, batch_first=True), shift=nn.Parameter(torch.ones(2)),
).eval()
"""


@pytest.mark.parametrize("importer", ["exported", "fx"])
def test_the_written_module_computes_what_the_original_did(python, importer):
    python(
        f"{MIXED}\n"
        f"graph = edited(captured(net, {importer!r}), 'tidy', 'respell')\n"
        "graph.save(Path())\n"
        "from reduced import example_args, model\n"
        "torch.testing.assert_close(model(*example_args), net(x), rtol=1e-6, atol=1e-6)\n"
        "assert 'aten' not in graph.code(), graph.code()"
    )


def test_a_cut_reads_as_a_person_would_write_it(python):
    code = python(
        f"{MIXED}\n"
        "print(keeping(captured(net, 'exported'), 'upsample_nearest1d').code())\n"
        "graph = keeping(captured(net, 'fx'), 'Conv1d')\n"
        "fresh = {'name': 'drop_attributes', 'node': 0, 'names': ['its weights']}\n"
        "print(edited(graph, fresh).code())"
    )
    assert "        return torch.nn.functional.interpolate(x, size=[5])" in code
    assert "        self.conv = torch.nn.Conv1d(3, 4, 3, padding=1, bias=False)" in code
    assert not any(".data" in line for line in code)


def test_a_cut_keeps_an_open_size_open(python):
    code = python(
        "net = module(lambda self, x: x.exp().view(x.size(0), -1).cos())\n"
        "print(keeping(captured(net, 'dynamo', dynamic=True), 'view').code())\n"
        "dims = [{0: torch.export.Dim('batch', max=8)}]\n"
        "exec(code := keeping(captured(net, 'exported', dynamic_shapes=dims), 'view').code())\n"
        "print(list(exported_program.range_constraints.values())[0].upper)"
    )
    assert "torch._dynamo.maybe_mark_dynamic(example_args[0], [0, 1, 2])" in code
    assert any(line.endswith("= x.size(0)") for line in code)
    assert code[-1] == "8"


def test_branches_and_writes_in_place_survive(python):
    python(
        "def forward(self, x):\n"
        "    y = torch.cond(x.sum() > 0, lambda t: t.sin() + 1, lambda t: t.cos(), (x,)) * 2\n"
        "    y[:, 0] = 5\n"
        "    return y\n"
        "net = module(forward)\n"
        "exec(edited(captured(net, 'exported'), 'tidy').code())\n"
        "torch.testing.assert_close(model(*example_args), net(x))"
    )


def test_an_edit_that_pytorch_refuses_is_refused(python):
    assert python(
        "graph = captured(module(lambda self, x: x.view(6, 4)), 'fx')\n"
        "for extents in ([], [[6, 3]]):\n"
        "    try:\n"
        "        crop = {'name': 'crop', 'shapes': {'x': [1, 3, 4]}, 'extents': extents}\n"
        "        print(edited(graph, crop).run()[0].shape)\n"
        "    except Exception as error:\n"
        "        print(type(error).__name__)"
    ) == ["Invalid", "(3, 4)"]


@pytest.mark.parametrize(
    ("net", "expected"),
    [
        ("nn.Sequential(nn.Dropout(), nn.BatchNorm1d(3)).eval()", "[(2, 3, 4)]"),
        ("nn.Sequential(nn.Dropout())", "Unspecified"),
        ("nn.Sequential(nn.BatchNorm1d(3))", "Unspecified"),
        ("module(lambda self, x: x + torch.rand_like(x))", "Unspecified"),
        ("module(lambda self, x: torch.topk(x.relu(), 2)[1])", "Unspecified"),
        ("module(lambda self, x: torch.topk(x.relu(), 2)[0])", "[(2, 3, 2)]"),
        ("module(lambda self, x: x.gather(2, x.long()))", "InvalidInput"),
        ("module(lambda self, x: torch.empty_like(x))", "[]"),
    ],
)
def test_pytorch_is_a_reference_only_where_one_result_is_right(python, net, expected):
    models = f"torch.export.export({net}, (x,)), torch.fx.symbolic_trace({net})"
    assert python(f"for model in ({models}): print(opinion(model, x))") == [expected] * 2


def test_weights_that_tvm_did_not_have_give_no_reference(python):
    assert python(
        "net = nn.Sequential(nn.Linear(4, 1, bias=False))\n"
        "graph, weight = torch.fx.symbolic_trace(net), net[0].weight.data\n"
        "from_fx(graph, [(x.shape, 'float32')], keep_params_as_input=True)\n"
        "print(opinion(graph, x, weight), opinion(graph, x, weight + 1))\n"
        "weight += 1\n"
        "print(opinion(graph, x, weight))"
    ) == ["[(2, 3, 1)] ValueError", "[]"]
