"""All that the minimizer learns of a model: its shape as a graph, as JSON."""

import math
from typing import Any

import onnx
from onnx import numpy_helper

from repro_templates.formats.arrays import array_code, describe
from repro_templates.formats.onnx import graphs
from repro_templates.formats.onnx.code import model_code
from repro_templates.formats.onnx.evaluate import symbols
from repro_templates.formats.onnx.helper_code import helper_test
from repro_templates.formats.onnx.reference import allowance
from repro_templates.formats.onnx.subject import OnnxSubject

MOST_NODES_IN_CODE = 60
MOST_TENSORS = 120


def outline(subject: OnnxSubject) -> dict[str, Any]:
    graph = subject.model.graph
    walked = list(graphs.walk(graph))
    producers = {name: i for i, (_, node) in enumerate(walked) for name in node.output if name}
    known = graphs.known_at_import(graph)
    nodes = [
        {
            "operator": node.op_type,
            "name": node.name or next(iter(node.output), ""),
            "folded": known.issuperset(node.output),
            "nested": owner is not graph,
            "operands": len(node.input),
            "parents": sorted({producers[n] for n in graphs.reads(node) if n in producers}),
            "sources": [producers.get(name) for name in node.input[:3]],
            "known": [name in known for name in node.input[:3]],
            "attributes": [a.name for a in node.attribute if not a.HasField("g")],
            "bodies": list(graphs.bodies(node)),
        }
        for owner, node in walked
    ]
    elements = sum(math.prod(tensor.dims) for tensor in graph.initializer)
    summary = {
        "nodes": nodes,
        "outputs": len(graph.output),
        "elements": elements + sum(value.size for value in subject.inputs.values()),
        "dynamic": bool(symbols(subject)),
        "tolerance": [1e-2, 1e-2] if allowance(subject.model)[1] else [1e-3, 1e-3],
    }
    # The details matter only once the graph is small, and cost time while it is not.
    if len(nodes) <= MOST_NODES_IN_CODE and len(graph.initializer) <= MOST_TENSORS:
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        summary["tensors"] = [
            describe(name, value, array_code(value), constant=name in constants)
            for name, value in (subject.inputs | constants).items()
        ]
        summary["code"] = model_code(subject.model)
        summary["helper_test"] = helper_test(subject)
    return summary


def position_of(model: onnx.ModelProto, node: onnx.NodeProto) -> int | None:
    found = (i for i, (_, n) in enumerate(graphs.walk(model.graph)) if n.output == node.output)
    return next(found, None)
