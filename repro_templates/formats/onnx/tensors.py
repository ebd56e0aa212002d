"""Edits to a model's inputs and initializers."""

from collections.abc import Callable

from onnx import numpy_helper

from repro_templates.formats.arrays import cropped, filled
from repro_templates.formats.onnx import graphs
from repro_templates.formats.onnx.subject import OnnxSubject, declare
from repro_templates.formats.protocol import Array


def _changed(subject: OnnxSubject, change: Callable[[str, Array], Array]) -> OnnxSubject:
    result = subject.copy()
    graph = result.model.graph
    result.inputs = {name: change(name, value) for name, value in subject.inputs.items()}
    values = dict(result.inputs)
    for tensor in graph.initializer:
        values[tensor.name] = change(tensor.name, numpy_helper.to_array(tensor))
        tensor.CopyFrom(numpy_helper.from_array(values[tensor.name], tensor.name))
    for declared in graph.input:
        dims = declared.type.tensor_type.shape.dim
        for dim, extent in zip(dims, values[declared.name].shape, strict=False):
            if dim.HasField("dim_value"):
                dim.dim_value = extent
    del graph.value_info[:]
    return result


def crop(
    subject: OnnxSubject, shapes: dict[str, list[int]], extents: list[list[int]]
) -> OnnxSubject:
    """Cut tensors down to these shapes, and swap each (old, new) extent in constant shapes."""
    swaps = {old: new for old, new in extents}  # noqa: C416
    return _changed(subject, lambda name, value: cropped(value, shapes.get(name), swaps))


def fill(
    subject: OnnxSubject, names: list[str], pattern: str, in_range: bool = False
) -> OnnxSubject:
    """Give these tensors values that are short to write."""
    return _changed(
        subject, lambda name, value: filled(value, pattern, in_range) if name in names else value
    )


def fix_shapes(subject: OnnxSubject) -> OnnxSubject:
    """Give dynamic inputs the shapes of their values."""
    result = subject.copy()
    for declared in result.free_inputs():
        declared.CopyFrom(declare(declared.name, result.inputs[declared.name]))
    return result


def unfreeze(subject: OnnxSubject, names: list[str]) -> OnnxSubject:
    """Turn these initializers into inputs."""
    result = subject.copy()
    graph = result.model.graph
    for tensor in graph.initializer:
        if tensor.name in names:
            result.inputs[tensor.name] = numpy_helper.to_array(tensor)
    graphs.refill(graph.initializer, [t for t in graph.initializer if t.name not in names])
    graphs.refill(graph.input, [value for value in graph.input if value.name not in names])
    graph.input.extend(declare(name, result.inputs[name]) for name in names)
    result.inputs = {value.name: result.inputs[value.name] for value in result.free_inputs()}
    return result
