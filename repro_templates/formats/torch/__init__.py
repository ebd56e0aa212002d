"""PyTorch: an ExportedProgram, or a graph of FX or Dynamo. It is reduced as code, never pickled."""

import re

from repro_templates.formats.protocol import Format, Replay

CODE_FILE = "reduced.py"
GRAPH_FILE = "reduced.json"


def _replay(names: str, convert: str = "", call: str = "") -> Replay:
    return Replay(
        imports="import torch\n"
        "from tvm.relax.frontend.torch import from_exported_program, from_fx, relax_dynamo",
        load=f"from reduced import {names}",
        convert=convert,
        feed="",
        arrays="map(torch.Tensor.numpy, example_args)",
        call=call,
        expected="torch.utils._pytree.tree_leaves(model(*example_args))",
        only_expected="model(*example_args)",
        check="torch.testing.assert_close(torch.tensor(actual), expected, {tolerance}, "
        "equal_nan=True)",
    )


FORMAT = Format(
    title="PyTorch",
    suffix=".pt2",
    # A zip, but PyTorch pads each entry's header with a field named FB. `torch.save` has data.pkl.
    signature=re.compile(rb"(?s)PK\x03\x04.{26}[^/]+/(?!data\.pkl)[\w./]+FB.\x00"),
    template="torch_model",
    packages=("torch",),
    replays={
        "exported": _replay(
            "example_args, exported_program, model",
            "mod = from_exported_program(exported_program{flags})",
        ),
        "fx": _replay(
            "example_args, input_info, model",
            "mod = from_fx(torch.fx.symbolic_trace(model), input_info{flags})",
        ),
        "dynamo": _replay(
            "example_args, model",
            call="torch.compile(model, backend=relax_dynamo())(*example_args)",
        ),
    },
    files=(CODE_FILE, GRAPH_FILE),
    lazy_imports=("torch._dynamo", "torch.export._trace", "torch._functorch.aot_autograd"),
)
