"""Captures an ONNX model from a script, and lists its edits."""

import importlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from repro_templates.formats.arrays import PATTERNS
from repro_templates.formats.onnx import graphs, structure, tensors
from repro_templates.formats.onnx.evaluate import run, settle, symbols
from repro_templates.formats.onnx.outline import outline, position_of
from repro_templates.formats.onnx.reference import IMPORTERS, plain_session
from repro_templates.formats.onnx.subject import OnnxSubject, declare, invent
from repro_templates.formats.protocol import ImporterCall, Reducer

# A server imports this module once, so that each of its forks is spared these.
importlib.import_module("numpy.random")
importlib.import_module("onnxruntime")
onnx.defs.has("Add")

OLDEST_RUNTIME_IR, OLDEST_RUNTIME_OPSET = 10, 21


def capture(call: ImporterCall) -> tuple[OnnxSubject, str]:
    shapes = call.options.pop("shape_dict", None) or call.options.pop("shape", None) or {}
    subject = OnnxSubject(call.model, {})
    subject = subject.copy() if shapes else subject
    invented = []
    for position, declared in enumerate(subject.free_inputs()):
        dims = declared.type.tensor_type.shape.dim
        for dim, extent in zip(dims, shapes.get(declared.name, ()), strict=False):
            if isinstance(extent, int):
                dim.dim_value = extent
        is_given = position < len(call.inputs)
        value = call.inputs[position] if is_given else call.feeds.get(declared.name)
        if not (isinstance(value, np.ndarray) and value.ndim == len(dims)):
            value = invent(declared)
            invented.append(declared)
        subject.inputs[declared.name] = value
    _restamp(subject.model, call.is_compared)
    if invented and symbols(subject):
        _size_open_dimensions(subject, invented)
    replay = IMPORTERS[call.importer]
    if call.is_compared and not _runs_in_onnxruntime(subject):
        replay += " without onnxruntime"
    return subject, replay


def _runs_in_onnxruntime(subject: OnnxSubject) -> bool:
    try:
        plain_session(subject.model).run(None, subject.inputs)
    except Exception:
        return False
    return True


def prepare_for_test(subject: OnnxSubject) -> OnnxSubject:
    """Replace the reporter's names with plain ones, and let onnxruntime load the model."""
    model = subject.copy().model
    graph, nodes = model.graph, [node for _, node in graphs.walk(model.graph)]
    stems = {value.name: "x" for value in graph.input}
    stems |= {tensor.name: "w" for tensor in graph.initializer}
    stems |= {name: node.op_type.lower() for node in nodes for name in node.output if name}
    stems |= {value.name: "y" for value in graph.output}
    counts: Counter[str] = Counter()
    names = {}
    for name, stem in stems.items():
        names[name] = f"{stem}{counts[stem] or ''}"
        counts[stem] += 1
    graphs.rename(graph, names)
    for node in nodes:
        node.ClearField("name")
    graph.name = "test"
    _restamp(model, is_compared=True)
    return OnnxSubject(model, {names[name]: value for name, value in subject.inputs.items()})


def add_reader(subject: OnnxSubject) -> OnnxSubject:
    """Add the first result to a new input whose elements differ, and output that sum too."""
    result, first = subject.copy(), (run(subject) or [np.empty(0)])[0]
    graph = result.model.graph
    result.inputs["addend"] = addend = PATTERNS["ramp"].make(first.shape, first.dtype)
    graph.input.append(declare("addend", addend))
    graph.node.append(onnx.helper.make_node("Add", [graph.output[0].name, "addend"], ["sum"]))
    graph.output.append(declare("sum", addend))
    return result


def _restamp(model: onnx.ModelProto, is_compared: bool) -> None:
    """`make_model` stamps an IR version and an opset that the onnxruntime of its day may refuse."""
    for opset in model.opset_import if is_compared else ():
        if not opset.domain and opset.version == onnx.defs.onnx_opset_version():
            operators = {node.op_type for _, node in graphs.walk(model.graph) if not node.domain}
            since = (onnx.defs.get_schema(name, opset.version).since_version for name in operators)
            opset.version = max([min(opset.version, OLDEST_RUNTIME_OPSET), *since])
    newest = onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    model.ir_version = min(model.ir_version, max(newest, OLDEST_RUNTIME_IR))


def _size_open_dimensions(subject: OnnxSubject, invented: list[onnx.ValueInfoProto]) -> None:
    """A model that cannot run gives a cut no real values. The last size tried is the fallback."""
    for extent in (2, 8, 32, 1):
        subject.inputs |= {value.name: invent(value, extent) for value in invented}
        if extent == 1 or run(subject) is not None:
            return


def producer(subject: OnnxSubject, output: int) -> int | None:
    graph = subject.model.graph
    name = graph.output[output].name
    return next((i for i, (_, node) in enumerate(graphs.walk(graph)) if name in node.output), None)


def converting(subject: OnnxSubject, variables: Mapping[str, Any]) -> int | None:
    node = variables.get("node")
    return position_of(subject.model, node) if isinstance(node, onnx.NodeProto) else None


_EDITS = (
    *(structure.cut, structure.enter, structure.bypass, structure.keep_outputs, structure.expose),
    *(structure.repeat_operand, structure.drop_operand, structure.drop_attributes),
    *(structure.hoist_constants, structure.tidy, prepare_for_test, add_reader),
    *(tensors.crop, tensors.fill, tensors.fix_shapes, tensors.unfreeze),
)
REDUCER = Reducer(capture, OnnxSubject.load, _EDITS, settle, outline, run, producer, converting)
