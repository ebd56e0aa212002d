"""A TFLite model while it is reduced, read and written through LiteRT's object API.

A value's note is its `TensorT`, whose `buffer` holds the bytes of a constant that numpy cannot.
A node's detail is its `OperatorCodeT` and `OperatorT`, and the setting is the `ModelT`.
"""

import copy
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from ai_edge_litert.tools import flatbuffer_utils as fb

from repro_templates.formats import arrays, dataflow
from repro_templates.formats.dataflow import Node
from repro_templates.formats.protocol import Invalid
from repro_templates.formats.tflite import MODEL_FILE, reference
from repro_templates.formats.tflite.code import changed_fields, enum_name, model_code, operator_code


def dtype_of(tensor: Any) -> Any:
    name = enum_name(fb.TensorType, tensor.type).lower()
    if name not in np.sctypeDict or name == "bfloat16" or name.endswith("int4") or tensor.sparsity:
        raise Invalid(f"a tensor of {name} is not an array")
    return np.dtype(name)


def _with(old: Any, **fields: Any) -> Any:
    new = copy.copy(old)
    vars(new).update(fields)
    return new


def _listed(items: Any) -> list[Any]:
    return [] if items is None else list(items)


def _options(operator: Any, *, optional: bool) -> dict[str, Any]:
    """Every field's default is zero, which for a stride or a softmax's beta makes no sense."""
    fields = changed_fields(operator.builtinOptions) if operator.builtinOptions else {}
    return {
        name: value
        for name, value in fields.items()
        if optional == (value is True or name in ("fusedActivationFunction", "newShape"))
    }


class TfliteGraph(dataflow.Dataflow):
    format = "tflite"

    @classmethod
    def read(cls, content: bytes) -> Self:
        model = fb.read_model_from_bytearray(bytearray(content))
        main, names = model.subgraphs[0], {-1: ""}
        graph = cls([], {}, {}, [], {}, model)
        for index, tensor in enumerate(main.tensors):
            name = (tensor.name or b"").decode(errors="replace")
            names[index] = name = name if name and name not in graph.notes else f"{name}_{index}"
            held = model.buffers[tensor.buffer].data
            data = b"" if held is None else bytes(held)
            shape = [int(extent) for extent in _listed(tensor.shape)]
            graph.notes[name] = note = _with(tensor, shape=shape, buffer=data)
            try:
                if data:
                    graph.constants[name] = np.frombuffer(data, dtype_of(tensor)).reshape(shape)
                    note.buffer = b""
            except Invalid:
                continue
        for operator in _listed(main.operators):
            code = model.operatorCodes[operator.opcodeIndex]
            inputs, outputs = (
                [names[i] for i in _listed(x)] for x in (operator.inputs, operator.outputs)
            )
            options = _options(operator, optional=True)
            kind = enum_name(fb.BuiltinOperator, max(code.builtinCode, code.deprecatedBuiltinCode))
            name = outputs[0] if outputs else kind
            graph.nodes.append(
                Node(kind, name, inputs, outputs, options, (code, operator), not outputs)
            )
        graph.inputs = {names[i]: graph.made_up(names[i]) for i in _listed(main.inputs)}
        graph.outputs = [names[i] for i in _listed(main.outputs)]
        return graph

    @classmethod
    def load(cls, folder: Path) -> Self:
        graph = cls.read((folder / MODEL_FILE).read_bytes())
        graph.inputs = arrays.load_arrays(folder)
        return graph

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_bytes(self.content())
        arrays.save_arrays(folder, self.inputs)

    def made_up(self, name: str) -> Any:
        return arrays.made_up(self.notes[name].shape, dtype_of(self.notes[name]))

    def content(self) -> bytes:
        model = self.model()
        for buffer in model.buffers:
            buffer.data = (
                None if buffer.data is None else np.frombuffer(buffer.data.tobytes(), "uint8")
            )
        return bytes(fb.convert_object_to_bytearray(model))

    def model(self) -> Any:
        """Its buffers hold arrays of their tensors' own types."""
        model = fb.ModelT(3, [], [], buffers=[fb.BufferT()])
        used = (name for node in self.nodes for name in (*node.inputs, *node.outputs) if name)
        index = {
            name: i for i, name in enumerate(dict.fromkeys([*self.inputs, *used, *self.outputs]))
        }
        inputs, outputs = ([index[name] for name in names] for names in (self.inputs, self.outputs))
        main = fb.SubGraphT([self._tensor(name, model) for name in index], inputs, outputs, [])
        for node in self.nodes:
            code, old = node.detail
            operator = _with(old, intermediates=None, opcodeIndex=_code_index(model, code))
            operator.inputs = [index.get(name, -1) for name in node.inputs]
            operator.outputs = [index[name] for name in node.outputs]
            if old.builtinOptions:
                operator.builtinOptions = type(old.builtinOptions)(
                    **_options(old, optional=False), **node.attributes
                )
            main.operators.append(operator)
        model.subgraphs = [main, *self._bodies(model, main.operators)]
        if self.setting.signatureDefs:
            entry = fb.schema_fb.TensorMapT
            feeds = [entry(name, index[name]) for name in self.inputs]
            results = [entry(f"y{position:04}", i) for position, i in enumerate(outputs)]
            model.signatureDefs = [fb.schema_fb.SignatureDefT(feeds, results, "main")]
        return model

    def _tensor(self, name: str, model: Any) -> Any:
        old = self.notes[name]
        value = self.constants.get(name, self.inputs.get(name))
        shape = old.shape if value is None else list(value.shape)
        data = self.constants.get(name, np.frombuffer(old.buffer, "uint8"))
        tensor = fb.TensorT(shape, old.type, _buffer_index(model, data), name)
        tensor.isVariable, tensor.sparsity = old.isVariable, old.sparsity
        if -1 in (signature := _listed(old.shapeSignature)) and len(signature) == len(shape):
            tensor.shapeSignature = [min(s, 0) or n for s, n in zip(signature, shape, strict=True)]
        if (steps := old.quantization) and _listed(steps.scale):
            axis = steps.quantizedDimension
            channels = shape[axis] if len(steps.scale) > 1 and axis < len(shape) else None
            tensor.quantization = fb.QuantizationParametersT(
                scale=steps.scale[:channels],
                zeroPoint=_listed(steps.zeroPoint)[:channels],
                # One scale is for the whole tensor, and then a converter names no axis.
                quantizedDimension=0 if channels == 1 else axis,
            )
        return tensor

    def _bodies(self, model: Any, operators: list[Any]) -> list[Any]:
        """The other subgraphs stay whole, for as long as an operator such as WHILE is left."""
        options = (o for one in operators for o in (one.builtinOptions, one.builtinOptions2) if o)
        if not any("ubgraph" in field for one in options for field in vars(one)):
            return []
        old, bodies = self.setting, []
        for body in old.subgraphs[1:]:
            tensors = [
                _with(t, buffer=_buffer_index(model, old.buffers[t.buffer].data))
                for t in body.tensors
            ]
            steps = [
                _with(one, opcodeIndex=_code_index(model, old.operatorCodes[one.opcodeIndex]))
                for one in _listed(body.operators)
            ]
            bodies.append(_with(body, tensors=tensors, operators=steps))
        return bodies

    def run(self) -> list[Any]:
        """Also corrects the shapes that the file declares, on which TVM relies."""
        names = [name for node in self.nodes for name in node.outputs]
        values = dict(zip(names, self._compute(names), strict=True)) | self.inputs | self.constants
        shapes = {name: _with(self.notes[name], shape=list(values[name].shape)) for name in names}
        self.notes = self.notes | shapes
        return [values[name] for name in self.outputs]

    def _compute(self, names: list[str]) -> list[Any]:
        graph = self.but(outputs=names)
        return reference.run(graph.content(), list(graph.inputs.values()))

    def values(self, names: list[str]) -> list[Any]:
        try:
            return self._compute(names)
        except (RuntimeError, ValueError):
            return list(map(self.made_up, names))

    def code(self) -> str | None:
        return model_code(self.model())

    def renumbered(self, node: Node, swaps: Mapping[int, int]) -> Node:
        if "newShape" not in node.attributes:
            return node
        shape = [swaps.get(extent, extent) for extent in node.attributes["newShape"]]
        return replace(node, attributes=node.attributes | {"newShape": shape})

    def fixed(self) -> Self:
        notes = {name: _with(note, shapeSignature=None) for name, note in self.notes.items()}
        return self.but(notes=notes)

    def is_quantized(self, name: str) -> bool:
        steps = self.notes[name].quantization
        return bool(steps and _listed(steps.scale))

    def outline(self) -> dict[str, Any]:
        """A quantized bias is a short list of int32, and must not be taken for a shape."""
        outline = super().outline()
        for tensor in outline.get("tensors", ()):
            tensor["dtype"] = "quantized " * self.is_quantized(tensor["name"]) + tensor["dtype"]
        return outline

    def summary(self) -> dict[str, Any]:
        tolerance = [1e-3, 1e-3]
        if any(map(self.is_quantized, self.outputs)):
            tolerance = [0, reference.STEPS_APART]
        elif any(map(self.is_quantized, self.constants)):
            tolerance = [reference.SHARE_APART, reference.SHARE_APART]
        return {
            "dynamic": any(-1 in _listed(self.notes[name].shapeSignature) for name in self.inputs),
            "numbers": [
                n for node in self.nodes for n in node.attributes.get("newShape", ()) if n > 0
            ],
            "tolerance": tolerance,
        }


def _buffer_index(model: Any, data: Any) -> int:
    if data is None or not len(data := np.ravel(data)):
        return 0
    model.buffers.append(fb.BufferT(data))
    return len(model.buffers) - 1


def _code_index(model: Any, code: Any) -> int:
    known = [vars(other) for other in model.operatorCodes]
    if vars(code := operator_code(code)) not in known:
        model.operatorCodes.append(code)
    return [*known, vars(code)].index(vars(code))
