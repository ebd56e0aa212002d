"""Splits an ONNX model into pieces. The reference runs one node at a time, so none stops the rest.

ONNX's shape inference often loses track of an open dimension. So the nodes also run on inputs whose
open dimensions are twice as large, and each extent that changes with them is taken to be open.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from repro_templates.formats.dataflow import Node
from repro_templates.formats.onnx import graphs
from repro_templates.formats.onnx.evaluate import inferred_types, part, runner
from repro_templates.formats.onnx.structure import add_constant
from repro_templates.formats.onnx.subject import OnnxSubject, declare, invent
from repro_templates.formats.pieces import Cut, Splitter
from repro_templates.formats.protocol import Invalid


class OnnxSplitter(Splitter):
    def __init__(self, subject: OnnxSubject) -> None:
        self.subject, graph = subject, subject.model.graph
        self._runners: dict[bytes, Any] = {}
        nodes = [
            Node(n.op_type, n.name or "".join(n.output[:1]), _inputs(n), list(n.output), detail=n)
            for n in graph.node
        ]
        weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        values = weights | subject.inputs
        for node in nodes:
            values |= self._run(node, values) or self._made_up(node)
        outputs = [value.name for value in graph.output]
        super().__init__(nodes, outputs, set(weights), graphs.known_at_import(graph), values)
        self._names: dict[tuple[int, int], str] = {}
        self._doubled = self._doubled_shapes(weights)

    def _run(self, node: Node, values: dict[str, Any]) -> dict[str, Any]:
        """The node's results, or none if the reference cannot compute them."""
        read, made = ([*dict.fromkeys(filter(None, x))] for x in (node.inputs, node.outputs))
        try:
            model = part(self.subject, [node.detail], ()).model
            model.graph.input.extend(_of_fixed_shape(name, values[name]) for name in read)
            model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
            # With the same names, like nodes share one session.
            names = {name: f"value {i} of a piece" for i, name in enumerate((*read, *made))}
            graphs.rename(model.graph, names)
            model.graph.node[0].ClearField("name")
            if (key := model.SerializeToString()) not in self._runners:
                self._runners[key] = runner(model)
            with np.errstate(all="ignore"):
                results = self._runners[key].run(None, {names[n]: values[n] for n in read})
        except Exception:
            return {}
        arrays = (result if isinstance(result, list) else np.asarray(result) for result in results)
        return dict(zip(made, arrays, strict=False))

    @cached_property
    def _types(self) -> dict[str, onnx.ValueInfoProto]:
        try:
            return inferred_types(self.subject.model)
        except Invalid:
            return {}

    def _made_up(self, node: Node) -> dict[str, Any]:
        """Data for the node's readers, where the model tells the type and the whole shape."""
        found = {}
        for name in filter(self._types.__contains__, node.outputs):
            tensor = self._types[name].type.tensor_type
            if tensor.HasField("shape") and all(d.HasField("dim_value") for d in tensor.shape.dim):
                with suppress(Invalid):
                    found[name] = invent(self._types[name])
        return found

    def _doubled_shapes(self, weights: dict[str, Any]) -> dict[str, tuple[int, ...]]:
        values = dict(weights)
        for declared in self.subject.free_inputs():
            value, dims = self.subject.inputs[declared.name], declared.type.tensor_type.shape.dim
            times = [1 if d.HasField("dim_value") and d.dim_value >= 0 else 2 for d in dims]
            values[declared.name] = np.tile(value, times) if 2 in times else value
            for dim, extent in zip(dims, value.shape, strict=False):
                if dim.dim_param and dim.dim_param not in self._names.values():
                    self._names.setdefault((extent, 2 * extent), dim.dim_param)
        shapes = {name: values[name].shape for name in self.subject.inputs}
        if all(shape == self.values[name].shape for name, shape in shapes.items()):
            return {}
        last_reader = {name: node for node in self.nodes for name in node.inputs}
        for node in self.nodes:
            values |= (results := self._run(node, values))
            shapes |= {n: v.shape for n, v in results.items() if isinstance(v, np.ndarray)}
            for name in (name for name in node.inputs if last_reader[name] is node):
                values.pop(name, None)
        return shapes

    def _dims(self, name: str) -> list[int | str]:
        """Two open dimensions have one name if they are equal at both sizes."""
        shape, doubled = self.values[name].shape, self._doubled.get(name, ())
        if len(shape) != len(doubled):
            return list(shape)
        return [
            a if a == b else self._names.setdefault((a, b), f"size_{len(self._names)}")
            for a, b in zip(shape, doubled, strict=True)
        ]

    def arguments(self, node: Node) -> object:
        attributes = [each.SerializeToString() for each in node.detail.attribute]
        return node.detail.domain, attributes

    def declaration(self, name: str) -> object:
        return self._dims(name)

    def build(self, cut: Cut) -> OnnxSubject:
        piece = part(self.subject, (node.detail for node in cut.nodes), ())
        # An open dimension beside a fixed one that should equal it would be another model.
        fed = [name for name in cut.fed if not self.is_constant(name, cut)]
        is_open = not cut.is_fixed and all(name in self._doubled for name in fed)
        for name in cut.fed:
            if self.values[name].dtype == object:
                raise Invalid("only tensors of numbers can be fed")
            if name in fed:
                piece.model.graph.input.append(self._declared(name, is_open))
                piece.inputs[name] = self.values[name]
        for name in (name for name in cut.fed if name not in fed):
            add_constant(piece, name, self.values[name])
        piece.model.graph.output.extend(self._declared(name, is_open) for name in cut.outputs)
        return piece

    def _declared(self, name: str, is_open: bool) -> onnx.ValueInfoProto:
        if (value := self.values.get(name)) is None:
            return self._types.get(name) or onnx.ValueInfoProto(name=name)
        if isinstance(value, list) or not is_open:
            return _of_fixed_shape(name, value)
        return helper.make_tensor_value_info(name, _element_type(value), self._dims(name))


def _inputs(node: onnx.NodeProto) -> list[str]:
    """With a gap for each optional input that is left out, then what its bodies read."""
    return [*node.input, *graphs.reads(node)[sum(map(bool, node.input)) :]]


def _element_type(value: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(value.dtype))


def _of_fixed_shape(name: str, value: Any) -> onnx.ValueInfoProto:
    if isinstance(value, list):
        element = _element_type(value[0]) if value else onnx.TensorProto.FLOAT
        return helper.make_tensor_sequence_value_info(name, element, None)
    return declare(name, value)


SPLITTER = OnnxSplitter
