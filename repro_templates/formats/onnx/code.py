"""Writes a model as Python that a person can read."""

import math
import re

import onnx
import onnx.parser
import onnx.printer
from onnx import numpy_helper

from repro_templates.formats.arrays import MOST_LITERALS, array_code
from repro_templates.formats.onnx import graphs
from repro_templates.formats.protocol import Array

MOST_LITERALS_IN_TEXT = 12
LONGEST_TEXT = 20_000
TYPES_IN_TEXT = {"float32", "float64", "int64", "int32", "int16", "int8", "uint8", "bool"}


def _fits_in_text(value: Array) -> bool:
    """ONNX prints six digits, and older parsers know only the common types."""
    if str(value.dtype) not in TYPES_IN_TEXT or not 0 < value.size <= MOST_LITERALS_IN_TEXT:
        return False
    if value.dtype.kind != "f":
        return True
    return all(math.isfinite(x) and value.dtype.type(f"{x:.6g}") == x for x in value.ravel())


def model_code(model: onnx.ModelProto) -> str | None:
    """Statements that leave the model in `model`, or None if it cannot be written down."""
    appended, in_text = [], []
    for tensor in model.graph.initializer:
        value = numpy_helper.to_array(tensor)
        if _fits_in_text(value):
            in_text.append(tensor)
        elif code := array_code(value):
            appended.append(f"onnx.numpy_helper.from_array({code}, {tensor.name!r})")
        else:
            return None
    bare = onnx.ModelProto(
        ir_version=model.ir_version, opset_import=model.opset_import, functions=model.functions
    )
    bare.graph.name = re.sub(r"^\d|\W", "_", model.graph.name, flags=re.ASCII)[:20] or "main"
    for field in ("node", "input", "output"):
        getattr(bare.graph, field).extend(getattr(model.graph, field))
    bare.graph.initializer.extend(in_text)
    # Older parsers cannot read a node's name.
    names = [
        f"model.graph.node[{i}].name = {n.name!r}"
        for i, n in enumerate(bare.graph.node)
        if n.name and n.op_type != "Constant"
    ]
    for _, node in graphs.walk(bare.graph):
        node.ClearField("name")
    for tensor in _tensors(bare.graph):
        if math.prod(tensor.dims) > MOST_LITERALS:
            return None
        value = numpy_helper.to_array(tensor)
        if str(value.dtype) in TYPES_IN_TEXT:
            items = value.ravel().tolist()
            tensor.CopyFrom(
                onnx.helper.make_tensor(tensor.name, tensor.data_type, value.shape, items)
            )
    try:
        text = _compact(onnx.printer.to_text(bare))
        onnx.parser.parse_model(text)
    except Exception:
        return None
    if len(text) > LONGEST_TEXT:
        return None
    lines = [f"model = onnx.parser.parse_model({text!r})"]
    lines += [f"model.graph.initializer.append({tensor})" for tensor in appended]
    return "\n".join([*lines, *names])


def _tensors(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    tensors = list(graph.initializer)
    for _, node in graphs.walk(graph):
        for attribute in node.attribute:
            if attribute.HasField("t"):
                attribute.t.ClearField("name")
                tensors.append(attribute.t)
        tensors += [t for body in graphs.bodies(node).values() for t in body.initializer]
    return tensors


def _compact(text: str) -> str:
    header, _, rest = text.partition("\n>\n")
    header = "<" + " ".join(header[1:].split()) + ">"
    rest = re.sub(r"\s*\n\{", " {", rest).replace("=  {", "= {")
    # Floats keep their type, since 1.0 is printed as 1; so does an empty list.
    rest = re.sub(r": (int|ints|string|strings|graph) = (?!\[\])", " = ", rest)
    return "\n".join(["", header, *map(str.rstrip, rest.splitlines()), ""])
