"""Captures a TFLite model from a script, and gives its tensors short names."""

import re
from collections.abc import Mapping
from typing import Any

from repro_templates.formats import dataflow_edits
from repro_templates.formats.protocol import ImporterCall
from repro_templates.formats.tflite import reference
from repro_templates.formats.tflite.subject import TfliteGraph


def capture(call: ImporterCall) -> tuple[TfliteGraph, str]:
    graph = TfliteGraph.read(reference.content(call.model))
    # A signature lets the reproduction run LiteRT in one line.
    graph.setting.signatureDefs = call.is_compared
    shapes = call.options.pop("shape_dict", None) or {}
    call.options.pop("dtype_dict", None)
    for position, name in enumerate(graph.inputs):
        graph.notes[name].shape = [int(n) for n in shapes.get(name, graph.notes[name].shape)]
        is_given = position < len(call.inputs) and call.inputs[position] is not None
        graph.inputs[name] = call.inputs[position] if is_given else graph.made_up(name)
    return graph, "relax"


def converting(graph: TfliteGraph, variables: Mapping[str, Any]) -> int | None:
    position = variables.get("op_idx")
    return position if isinstance(position, int) else None


def tidy(graph: TfliteGraph) -> TfliteGraph:
    """An operator has no name but that of its result, so that one stays."""
    names = {name: f"x{i or ''}" for i, name in enumerate(graph.inputs)}
    names |= {name: f"w{i or ''}" for i, name in enumerate(graph.constants)}
    if any(re.fullmatch(r"[xw]\d*", name) for node in graph.nodes for name in node.outputs):
        return graph
    return graph.renamed(names)


def prepare_for_test(graph: TfliteGraph) -> TfliteGraph:
    """Give the model a signature, through which the test runs LiteRT."""
    graph.setting.signatureDefs = True
    return graph


REDUCER = dataflow_edits.reducer(TfliteGraph, capture, converting, tidy, prepare_for_test)
