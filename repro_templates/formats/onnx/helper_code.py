"""Writes a model as TVM's own ONNX tests do: with `onnx.helper`, for `check_correctness`."""

import math

import numpy as np
import onnx
from onnx import helper, numpy_helper

from repro_templates.formats.arrays import array_code
from repro_templates.formats.onnx.subject import OnnxSubject
from repro_templates.formats.protocol import Array, Invalid

DEFAULT_IR_VERSION = 8
"""That of `check_correctness`."""


def helper_test(subject: OnnxSubject) -> str | None:
    """The body of a test, which ends in the call of the helper. None if it cannot be written."""
    model = subject.model
    if model.functions or len(model.opset_import) != 1:
        return None
    try:
        nodes, graph = _nodes(model.graph), _graph(model.graph, "nodes")
        inputs = ", ".join(f"{name!r}: {_array(value)}" for name, value in subject.inputs.items())
    except Invalid:
        return None
    options = f"ir_version={model.ir_version}, " if model.ir_version > DEFAULT_IR_VERSION else ""
    options += f"opset={model.opset_import[0].version}, check_dtypes=True"
    return (
        f"nodes = {nodes}\ngraph = {graph}\nmodel = helper.make_model(graph)\n"
        f"inputs = {{{inputs}}}\ncheck_correctness(model, inputs, {options})"
    )


def _array(value: Array) -> str:
    if not (code := array_code(value)):
        raise Invalid("an array is too long to write")
    return code


def _tensor(tensor: onnx.TensorProto) -> str:
    name = f", {tensor.name!r}" if tensor.name else ""
    return f"numpy_helper.from_array({_array(numpy_helper.to_array(tensor))}{name})"


def _declaration(value: onnx.ValueInfoProto) -> str:
    if not (tensor := value.type.tensor_type).elem_type:
        raise Invalid("only tensors are declared")
    dims = [
        d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in tensor.shape.dim
    ]
    element, shape = onnx.TensorProto.DataType.Name(tensor.elem_type), tensor.HasField("shape")
    arguments = f"{value.name!r}, TensorProto.{element}, {dims if shape else None}"
    return f"helper.make_tensor_value_info({arguments})"


def _attribute(value: object) -> str:
    match value:
        case onnx.GraphProto():
            return _graph(value, _nodes(value))
        case onnx.TensorProto():
            return _tensor(value)
        case bytes():
            return repr(value.decode())
        case float():
            return _float(value)
        case int():
            return str(value)
        case [_, *_]:
            return f"[{', '.join(map(_attribute, value))}]"
    raise Invalid("an attribute cannot be written")


def _float(value: float) -> str:
    """The shortest text of the float32 that an attribute holds."""
    return str(np.float32(value)) if math.isfinite(value) else f"float({str(value)!r})"


def _nodes(graph: onnx.GraphProto) -> str:
    def call(node: onnx.NodeProto) -> str:
        given = (f"{a.name}={_attribute(helper.get_attribute_value(a))}" for a in node.attribute)
        arguments = [repr(node.op_type), str(list(node.input)), str(list(node.output)), *given]
        return f"helper.make_node({', '.join(arguments)})"

    return f"[{', '.join(map(call, graph.node))}]"


def _graph(graph: onnx.GraphProto, nodes: str) -> str:
    arguments = [nodes, repr(graph.name)]
    arguments.append(f"inputs=[{', '.join(map(_declaration, graph.input))}]")
    arguments.append(f"outputs=[{', '.join(map(_declaration, graph.output))}]")
    if graph.initializer:
        arguments.append(f"initializer=[{', '.join(map(_tensor, graph.initializer))}]")
    return f"helper.make_graph({', '.join(arguments)})"
