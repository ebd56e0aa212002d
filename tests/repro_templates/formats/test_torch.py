"""PyTorch's reference and edits, in a real sandbox.

The first export of a run is slow, so a test makes many.
"""

PRELUDE = """
import contextlib, sys, tempfile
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
        runs = (r.run([t.numpy() for t in inputs]) for r in reference.references(model))
        return [getattr(result, "shape", None) for results in runs for result in results]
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


def test_the_written_module_computes_the_same_and_a_cut_reads_as_a_persons(python):
    code = python(
        f"{MIXED}\n"
        "exported, traced = captured(net, 'exported'), captured(net, 'fx')\n"
        "for graph in (exported, traced):\n"
        "    (graph := edited(graph, 'tidy', 'respell')).save(Path())\n"
        "    exec(Path('reduced.py').read_text())\n"
        "    torch.testing.assert_close(model(*example_args), net(x), rtol=1e-6, atol=1e-6)\n"
        "    assert 'aten' not in graph.code(), graph.code()\n"
        "print(keeping(exported, 'upsample_nearest1d').code())\n"
        "fresh = {'name': 'drop_attributes', 'node': 0, 'names': ['its weights']}\n"
        "print(edited(keeping(traced, 'Conv1d'), fresh).code())"
    )
    assert "        return torch.nn.functional.interpolate(x, size=[5])" in code
    assert "        self.conv = torch.nn.Conv1d(3, 4, 3, padding=1, bias=False)" in code
    assert not any(".data" in line for line in code)


def test_a_cut_keeps_an_open_size_open(python):
    code = python(
        "net = module(lambda self, x: x.exp().view(x.size(0), -1).cos())\n"
        "print(keeping(captured(net, 'dynamo', dynamic=True), 'view').code())\n"
        "x = torch.ones(4, 3)\n"
        "for size in (batch := torch.export.Dim('batch', min=1, max=8), 2 * batch):\n"
        "    exec(keeping(captured(net, 'exported', dynamic_shapes=[{0: size}]), 'view').code())\n"
        "    print(max(r.upper for r in exported_program.range_constraints.values()))\n"
        "print(any(size.is_Mul for size in exported_program.range_constraints))"
    )
    assert "torch._dynamo.maybe_mark_dynamic(example_args[0], [0, 1, 2])" in code
    assert any(line.endswith("= x.size(0)") for line in code)
    assert code[-3:] == ["8", "16", "True"]


def test_branches_assertions_and_writes_in_place_survive(python):
    assert python(
        "def branching(self, x):\n"
        "    y = torch.cond(x.sum() > 0, lambda t: t.sin() + 1, lambda t: t.cos(), (x,)) * 2\n"
        "    y[:, 0] = 5\n"
        "    torch._assert_async(x.max() > 0)\n"
        "    return y\n"
        "def unread(self, x):\n"
        "    F.relu(y := x + 1, inplace=True)\n"
        "    return y\n"
        "for net, importer in ((module(branching), 'exported'), (module(unread), 'fx')):\n"
        "    exec(code := edited(captured(net, importer), 'tidy').code())\n"
        "    torch.testing.assert_close(model(*example_args), net(x))\n"
        "    print('_assert_async' in code)"
    ) == ["True", "False"]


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


OPINIONS = {
    "nn.Sequential(nn.Dropout(), nn.BatchNorm1d(3)).eval()": "[(2, 3, 4)]",
    "nn.Sequential(nn.BatchNorm1d(3, track_running_stats=False)).eval()": "[(2, 3, 4)]",
    "nn.Sequential(nn.Dropout())": "Unspecified",
    "nn.Sequential(nn.BatchNorm1d(3))": "Unspecified",
    "module(lambda self, x: F.batch_norm(x, x[0, :, 0], x[1, :, 0], training=True))": "Unspecified",
    "module(lambda self, x: x + torch.rand_like(x))": "Unspecified",
    "module(lambda self, x: torch.topk(x.relu(), 2)[1])": "Unspecified",
    "module(lambda self, x: torch.topk(x.relu(), 2)[0])": "[(2, 3, 2)]",
    "module(lambda self, x: x.relu().view(-1).topk(2)[1])": "[(2,)]",
    "module(lambda self, x: x.relu().argsort(1))": "Unspecified",
    "module(lambda self, x: (None, x + 1))": "[None, (2, 3, 4)]",
    "module(lambda self, x: x.gather(2, x.long()))": "InvalidInput",
    "module(lambda self, x: torch.empty_like(x))": "[]",
}


def test_pytorch_is_a_reference_only_where_one_result_is_right(python):
    lines = python(
        f"for net in map(eval, {list(OPINIONS)}):\n"
        "    print(opinion(torch.export.export(net, (x,)), x))\n"
        "    print(opinion(torch.fx.symbolic_trace(net), x))"
    )
    assert dict(zip(OPINIONS, lines[::2], strict=True)) == OPINIONS
    assert dict(zip(OPINIONS, lines[1::2], strict=True)) == OPINIONS


def test_shapes_in_another_layout_do_not_make_the_model_invalid(python):
    assert python(
        "for layout in ('NCHW', 'NHWC'):\n"
        "    graph = torch.fx.symbolic_trace(nn.Sequential(nn.Conv2d(3, 1, 1)))\n"
        "    with contextlib.suppress(Exception):\n"
        "        from_fx(graph, [((1, 2, 2, 3), 'float32')], default_image_layout=layout)\n"
        "    print(reference.flaw(graph) is None)"
    ) == ["False", "True"]


def test_weights_that_tvm_did_not_have_give_no_reference(python):
    assert python(
        "net = nn.Sequential(nn.Linear(4, 1, bias=False))\n"
        "graph, weight = torch.fx.symbolic_trace(net), net[0].weight.data\n"
        "from_fx(graph, [(x.shape, 'float32')], keep_params_as_input=True)\n"
        "print(opinion(graph, x, weight), opinion(graph, x, weight + 1))\n"
        "weight += 1\n"
        "print(opinion(graph, x, weight))"
    ) == ["[(2, 3, 1)] ValueError", "[]"]
