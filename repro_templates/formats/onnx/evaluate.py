"""What onnxruntime and ONNX's own checker say about a model."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import onnx

from repro_templates.formats.arrays import is_degenerate
from repro_templates.formats.onnx.graphs import needed_nodes, refill
from repro_templates.formats.onnx.reference import plain_session
from repro_templates.formats.onnx.subject import OnnxSubject, declare, invent
from repro_templates.formats.protocol import Array, Invalid


def part(
    subject: OnnxSubject, nodes: Iterable[onnx.NodeProto], names: Collection[str]
) -> OnnxSubject:
    """These nodes with the inputs and initializers among `names`, and no outputs yet."""
    whole = subject.model
    model = onnx.ModelProto(
        ir_version=whole.ir_version, opset_import=whole.opset_import, functions=whole.functions
    )
    model.graph.name = whole.graph.name
    model.graph.node.extend(nodes)
    model.graph.input.extend(value for value in whole.graph.input if value.name in names)
    model.graph.initializer.extend(t for t in whole.graph.initializer if t.name in names)
    return OnnxSubject(model, {name: v for name, v in subject.inputs.items() if name in names})


def runner(model: onnx.ModelProto) -> Any:
    """onnxruntime; or ONNX's own, laxer evaluator where onnxruntime only lacks a kernel."""
    try:
        return plain_session(model)
    except Exception as error:
        if "NOT_IMPLEMENTED" not in str(error):
            raise
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(model)


def run(subject: OnnxSubject) -> list[Array] | None:
    """The outputs, or None if the model is refused."""
    try:
        with np.errstate(all="ignore"):
            return list(runner(subject.model).run(None, subject.inputs))
    except Exception:
        return None


def passes_checker(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except Exception:
        return False
    return True


def inferred_types(model: onnx.ModelProto) -> dict[str, onnx.ValueInfoProto]:
    try:
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    except Exception as error:
        raise Invalid(str(error)) from error
    return {value.name: value for value in (*graph.output, *graph.value_info)}


def real_values(subject: OnnxSubject, names: list[str]) -> dict[str, Array]:
    """Intermediate values: the real ones, or made-up ones where onnxruntime cannot run."""
    if not names:
        return {}
    before = part(subject, *needed_nodes(subject.model.graph, names))
    before.model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    values = run(before)
    if values is None:
        del before.model.graph.output[:]
        types = inferred_types(before.model)
        values = [invent(types.get(name, onnx.ValueInfoProto(name=name))) for name in names]
    if not all(isinstance(value, np.ndarray) and value.dtype != object for value in values):
        raise Invalid("only tensors of numbers can be fed")
    return dict(zip(names, values, strict=True))


def symbols(subject: OnnxSubject) -> set[str]:
    """The names of the inputs' dynamic dimensions; an unnamed one is the empty string."""
    dims = (d for value in subject.free_inputs() for d in value.type.tensor_type.shape.dim)
    return {d.dim_param for d in dims if not d.HasField("dim_value")}


def settle(edited: OnnxSubject, original: OnnxSubject) -> None:
    """Declare the edited model's outputs, and refuse it if it is less valid than the original."""
    graph = edited.model.graph
    if not graph.node or not graph.output:
        raise Invalid("nothing is left")
    declared = {value.name: value for value in original.model.graph.output}
    refill(graph.output, [onnx.ValueInfoProto(name=value.name) for value in graph.output])
    results = run(edited)
    if results is None or (is_degenerate(results) and not edited.is_excerpt):
        earlier = run(original)
        if earlier is not None and (results is None or not is_degenerate(earlier)):
            raise Invalid("onnxruntime refuses it, or its result is empty or not finite")
    names = [value.name for value in graph.output]
    found = zip(names, results or (), strict=False)
    tensors = {name: declare(name, v) for name, v in found if isinstance(v, np.ndarray)}
    if symbols(edited):
        for value in tensors.values():
            for dim in value.type.tensor_type.shape.dim:
                dim.Clear()
    del graph.output[:]
    types = tensors if len(tensors) == len(names) else inferred_types(edited.model) | tensors
    if not all(name in types or name in declared for name in names):
        raise Invalid("an output's type is unknown")
    graph.output.extend(types.get(name) or declared[name] for name in names)
    if not passes_checker(edited.model) and passes_checker(original.model):
        raise Invalid("the checker refuses it")
