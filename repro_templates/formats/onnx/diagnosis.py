"""For locating a bug: the first node that goes wrong, and a variant in the model's place."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx
from onnx import version_converter

from repro_templates import compat
from repro_templates.arrays import difference
from repro_templates.formats.onnx import graphs
from repro_templates.formats.onnx.evaluate import real_values, run
from repro_templates.formats.onnx.reducer import capture
from repro_templates.formats.onnx.reference import allowance
from repro_templates.formats.onnx.subject import OnnxSubject, declare
from repro_templates.formats.protocol import Arrays, Imported, ImporterCall


def subject_of(imported: Imported, inputs: Arrays) -> OnnxSubject:
    model = onnx.ModelProto()
    model.CopyFrom(imported.model)
    importer = "tvm.relax.frontend.onnx:from_onnx"
    return capture(ImporterCall(importer, model, dict(imported.kwargs), inputs, {}))[0]


def node_name(node: onnx.NodeProto) -> str:
    return str(node.name or node.output[0])


def mistyped(imported: Imported, importer: Any, failing: str | None) -> tuple[str, str] | None:
    """The first node that the importer gave another dtype or shape than the reference does."""
    subject, made = subject_of(imported, []), importer._nodes
    if run(subject) is None:  # its values would be made up, and their shapes partly so
        return None
    nodes = list(subject.model.graph.node)
    if failing:
        operands = [name for node in nodes if node_name(node) == failing for name in node.input]
        nodes = graphs.needed_nodes(subject.model.graph, operands)[0]
    owners = {name: node for node in nodes for name in node.output if name in made}
    for name, wanted in real_values(subject, list(owners)).items():
        with contextlib.suppress(AttributeError, TypeError):  # not a tensor of a static shape
            tensor = compat.member(made[name], "ty")
            dtype = str(tensor.dtype).removeprefix("T.")
            if dtype and dtype != wanted.dtype.name:
                return node_name(owners[name]), f"dtype {dtype}, expected {wanted.dtype.name}"
            if (shape := tuple(map(int, tensor.shape))) != wanted.shape:
                return node_name(owners[name]), f"shape {shape}, expected {wanted.shape}"
    return None


def miscomputed(
    imported: Imported, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
) -> tuple[str, str] | None:
    """The first node whose result is wrong, from one run with every value as an output."""
    subject = subject_of(imported, inputs)
    graph = subject.model.graph
    if run(subject) is None:
        return None
    is_known = len(graph.node) == len(graph.output) == len(graph.node[0].output) == 1
    known = graphs.known_at_import(graph) - {value.name for value in graph.output}
    owners = {node.output[0]: node for node in graph.node if node.output[0] not in known}
    wanted = real_values(subject, list(owners))
    graphs.refill(graph.output, [declare(name, value) for name, value in wanted.items()])
    results = outputs if is_known else run_in_tvm(subject.model)
    for (name, want), got in zip(wanted.items(), results, strict=True):
        result, detail = difference(got, want, *allowance(subject.model))
        if result in ("values", "shape"):
            return node_name(owners[name]), detail
    return None


def substitute(own: onnx.ModelProto, folder: Path) -> tuple[onnx.ModelProto, Arrays, int]:
    """The variant saved there, its inputs in order, and how many the script's own model has."""
    subject = OnnxSubject.load(folder)
    inputs = [subject.inputs[value.name] for value in subject.free_inputs()]
    return subject.model, inputs, len(OnnxSubject(own, {}).free_inputs())


def with_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    return version_converter.convert_version(model, opset)
