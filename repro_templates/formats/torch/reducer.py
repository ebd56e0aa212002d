"""The edits that only PyTorch has, which make the code read as a person's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from repro_templates.formats import dataflow_edits
from repro_templates.formats.dataflow import Node
from repro_templates.formats.torch.calls import HOMES, INFIX
from repro_templates.formats.torch.capture import capture, converting
from repro_templates.formats.torch.subject import TorchGraph

_ATEN = "torch.ops.aten."
_SIGNS = INFIX | {"div": "/", "__and__": "&", "__or__": "|"}
_TO_THE_END = str((1 << 63) - 1)


def tidy(graph: TorchGraph) -> TorchGraph:
    """Short names for the inputs."""
    taken = set(graph.constants).union(*([n.detail["variable"], *n.outputs] for n in graph.nodes))
    names = (f"{stem}{number or ''}" for number in count() for stem in "xyzw")
    fresh = (name for name in names if name not in taken)
    return graph.renamed(dict(zip(graph.inputs, fresh, strict=False)))


def respell(graph: TorchGraph) -> TorchGraph:
    """For each of ATen's operators, the first public spelling that computes the very same."""
    wanted = graph.run()
    for position, node in enumerate(graph.nodes):
        for spelled in _spellings(node) if node.detail["form"].startswith(_ATEN) else ():
            nodes = [*graph.nodes[:position], spelled, *graph.nodes[position + 1 :]]
            try:
                np.testing.assert_equal(graph.but(nodes=nodes).run(), wanted)
            except Exception:
                continue
            graph = graph.but(nodes=nodes)
            break
    return graph


def _spellings(node: Node) -> Iterator[Node]:
    name, args, given = node.operator, node.detail["args"], node.attributes

    def spelled(form: str, args: list[str] = args, attributes: dict[str, str] = given) -> Node:
        return replace(
            node, attributes=attributes, detail=node.detail | {"form": form, "args": args}
        )

    if name in _SIGNS and len(args) == 2 and not given:
        yield spelled(f"{{0}} {_SIGNS[name]} {{1}}")
    elif name == "sym_size":
        yield spelled("{0}.size({rest})")
    elif name in ("slice", "select"):
        axis = int(args[1] if name == "select" else given.get("dim", 0))
        ends = (given.get(key, "").replace(_TO_THE_END, "") for key in ("start", "end", "step"))
        index = args[2] if name == "select" else ":".join(ends).removesuffix(":")
        axes = [*[":"] * axis, index] if axis >= 0 else ["...", index, *[":"] * (-1 - axis)]
        yield spelled("{0}[{1}]", [args[0], ", ".join(axes)], {})
    elif found := re.fullmatch(r"_?upsample_(\w+?)\dd(_aa)?", name):
        keywords = {"size": args[1], "scale_factor": args[-1] if len(args) > 2 else "None"}
        keywords["mode"] = repr(found[1].replace("_", "-")).replace("'nearest'", "None")
        keywords["align_corners"] = args[2] if len(args) > 3 else "None"
        keywords["antialias"] = "True" if found[2] else "None"
        keywords = {key: value for key, value in keywords.items() if value not in ("None", "False")}
        yield spelled("torch.nn.functional.interpolate({all})", args[:1], keywords)
    for prefix, home in HOMES.items():
        short = name.removeprefix(f"{prefix.split('.')[-2]}_")
        if hasattr(home, short):
            yield spelled(f"{prefix}{short}({{all}})")
    yield spelled(f"{{0}}.{name}({{rest}})")


REDUCER = dataflow_edits.reducer(TorchGraph, capture, converting, tidy, respell)
