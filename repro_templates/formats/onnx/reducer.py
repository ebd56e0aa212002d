"""Captures an ONNX model from a script, and lists its edits."""

import importlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from repro_templates.formats.onnx import graphs, structure, tensors
from repro_templates.formats.onnx.evaluate import run, settle
from repro_templates.formats.onnx.outline import outline, position_of
from repro_templates.formats.onnx.reference import IMPORTERS
from repro_templates.formats.onnx.subject import Subject, invent
from repro_templates.formats.protocol import ImporterCall, Reducer

# A server imports this module once, so that each of its forks is spared these.
importlib.import_module("numpy.random")
importlib.import_module("onnxruntime")
onnx.defs.has("Add")


def capture(call: ImporterCall) -> tuple[Subject, str]:
    shapes = call.options.pop("shape_dict", None) or call.options.pop("shape", None) or {}
    subject = Subject(call.model, {})
    subject = subject.copy() if shapes else subject
    for position, declared in enumerate(subject.free_inputs()):
        dims = declared.type.tensor_type.shape.dim
        for dim, extent in zip(dims, shapes.get(declared.name, ()), strict=False):
            if isinstance(extent, int):
                dim.dim_value = extent
        is_given = position < len(call.inputs)
        value = call.inputs[position] if is_given else call.feeds.get(declared.name)
        is_real = isinstance(value, np.ndarray) and value.ndim == len(dims)
        subject.inputs[declared.name] = value if is_real else invent(declared)
    # `make_model` stamps an IR version that the onnxruntime of its day may refuse.
    if all(opset.version <= 22 for opset in subject.model.opset_import):
        subject.model.ir_version = min(subject.model.ir_version, 10)
    return subject, IMPORTERS[call.importer]


def producer(subject: Subject, output: int) -> int | None:
    graph = subject.model.graph
    name = graph.output[output].name
    return next((i for i, (_, node) in enumerate(graphs.walk(graph)) if name in node.output), None)


def converting(subject: Subject, variables: Mapping[str, Any]) -> int | None:
    node = variables.get("node")
    return position_of(subject.model, node) if isinstance(node, onnx.NodeProto) else None


_EDITS = (
    *(structure.cut, structure.enter, structure.bypass, structure.keep_outputs, structure.expose),
    *(structure.repeat_operand, structure.drop_operand, structure.drop_attributes),
    *(structure.hoist_constants, structure.tidy),
    *(tensors.crop, tensors.fill, tensors.fix_shapes, tensors.unfreeze),
)
REDUCER = Reducer(capture, Subject.load, _EDITS, settle, outline, run, producer, converting)
