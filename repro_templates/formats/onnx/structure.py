"""Edits to a model's nodes. Each returns a new Subject, whose outputs are yet to be declared."""

import re
from collections import Counter

import numpy as np
import onnx
from onnx import numpy_helper

from repro_templates.formats.arrays import stays_constant
from repro_templates.formats.onnx import graphs
from repro_templates.formats.onnx.evaluate import inferred_types, part, real_values, symbols
from repro_templates.formats.onnx.subject import OnnxSubject, declare
from repro_templates.formats.protocol import Array, Invalid

READABLE_NAME = re.compile(r"[A-Za-z_]\w{0,19}", re.ASCII)


def cut(subject: OnnxSubject, keep: list[int], feed: str = "") -> OnnxSubject:
    """Keep these top-level nodes, fed with the values that they had.

    See `arrays.stays_constant`. With the feed "open", what ONNX cannot infer of a new input's
    shape stays open.
    """
    graph = subject.model.graph
    everything = [node for _, node in graphs.walk(graph)]
    chosen = [everything[position] for position in keep]
    read = dict.fromkeys(name for node in chosen for name in graphs.reads(node))
    constants = [n for n in graph.node if n.op_type == "Constant" and n.output[0] in read]
    result = part(subject, constants + chosen, read)

    made = {name for node in constants + chosen for name in node.output}
    computed = {name for node in graph.node for name in node.output}
    values = real_values(subject, [name for name in read if name in computed and name not in made])
    known = graphs.known_at_import(graph)
    dynamic = symbols(subject) - {""}
    types = inferred_types(subject.model) if values and (dynamic or feed == "open") else {}
    if feed == "open":
        shapes = (types[name].type.tensor_type.shape for name in values if name in types)
        dynamic |= {dim.dim_param for shape in shapes for dim in shape.dim if dim.dim_param}
    for name, value in values.items():
        if not stays_constant(value, name in known, feed):
            _add_input(result, name, value, types.get(name), dynamic)
        elif feed == "constants":  # an initializer may be kept as a parameter
            tensor = numpy_helper.from_array(value)
            result.model.graph.node.insert(
                0, onnx.helper.make_node("Constant", [], [name], value=tensor)
            )
        else:
            add_constant(result, name, value)
    if feed and _way_fed(result) == _way_fed(cut(subject, keep)):
        raise Invalid("the plain cut gives the same")

    results = {value.name for value in graph.output}
    used = results.union(*map(graphs.reads, graph.node))
    for node in chosen:
        wanted = [name for name in node.output if name in used] or node.output[:1]
        for name in wanted:
            if name not in read or name in results:
                result.model.graph.output.add(name=name)
    result.is_excerpt = True
    return result


def _way_fed(subject: OnnxSubject) -> object:
    return list(subject.model.graph.input), len(subject.model.graph.initializer)


def add_constant(subject: OnnxSubject, name: str, value: Array) -> None:
    subject.model.graph.initializer.append(numpy_helper.from_array(value, name))
    if subject.model.ir_version < 4:
        subject.model.graph.input.append(declare(name, value))


def _add_input(
    subject: OnnxSubject,
    name: str,
    value: Array,
    like: onnx.ValueInfoProto | None,
    dynamic: set[str],
) -> None:
    declared = declare(name, value)
    inferred = like.type.tensor_type.shape.dim if like else ()
    for dim, other in zip(declared.type.tensor_type.shape.dim, inferred, strict=False):
        if other.dim_param in dynamic:
            dim.dim_param = other.dim_param
    subject.model.graph.input.append(declared)
    subject.inputs[name] = value


def _open(
    subject: OnnxSubject, position: int
) -> tuple[OnnxSubject, onnx.GraphProto, onnx.NodeProto]:
    result = subject.copy()
    graph, node = list(graphs.walk(result.model.graph))[position]
    return result, graph, node


def _pruned(subject: OnnxSubject) -> OnnxSubject:
    graphs.prune(subject.model.graph)
    return OnnxSubject(
        subject.model, {v.name: subject.inputs[v.name] for v in subject.free_inputs()}
    )


def bypass(subject: OnnxSubject, node: int, operand: int) -> OnnxSubject:
    """Let the node's readers read one of its operands."""
    result, graph, skipped = _open(subject, node)
    source, old = skipped.input[operand], skipped.output[0]
    is_local = any(source in other.output for other in graph.node)
    if is_local or all(value.name != old for value in graph.output):
        graph.node.remove(skipped)
        graphs.rename(graph, {old: source})
    else:
        skipped.CopyFrom(onnx.helper.make_node("Identity", [source], [old]))
    return _pruned(result)


def repeat_operand(subject: OnnxSubject, node: int, operand: int) -> OnnxSubject:
    """Give the node one of its operands in place of all: `Mul(a, b)` becomes `Mul(a, a)`."""
    result, _, changed = _open(subject, node)
    graphs.refill(changed.input, [changed.input[operand]] * len(changed.input))
    return _pruned(result)


def drop_operand(subject: OnnxSubject, node: int, operand: int) -> OnnxSubject:
    result, _, changed = _open(subject, node)
    del changed.input[operand]
    return _pruned(result)


def drop_attributes(subject: OnnxSubject, node: int, names: list[str]) -> OnnxSubject:
    result, _, changed = _open(subject, node)
    graphs.refill(changed.attribute, [a for a in changed.attribute if a.name not in names])
    return result


def keep_outputs(subject: OnnxSubject, keep: list[int]) -> OnnxSubject:
    result = subject.copy()
    outputs = result.model.graph.output
    graphs.refill(outputs, [outputs[position] for position in keep])
    return _pruned(result)


def enter(subject: OnnxSubject, node: int, body: str) -> OnnxSubject:
    """Put a branch in the place of its If, or one round of a body in the place of its loop."""
    result, graph, outer = _open(subject, node)
    inner = graphs.bodies(outer)[body]
    position = list(graph.node).index(outer)
    before, after = graph.node[:position], graph.node[position + 1 :]
    results = [value.name for value in inner.output]
    if outer.op_type == "Loop":
        add_constant(result, inner.input[0].name, np.array(0, "int64"))
        add_constant(result, inner.input[1].name, np.array(True))
        carried = zip(inner.input[2:], outer.input[2:], strict=True)
        graphs.rename(inner, {value.name: first for value, first in carried})
        results = [value.name for value in inner.output[1:]]
    elif outer.op_type == "Scan":
        scanned = next(a.i for a in outer.attribute if a.name == "num_scan_inputs")
        states = len(inner.input) - scanned
        for value, whole in zip(inner.input[states:], outer.input[states:], strict=True):
            add_constant(result, f"{value.name}_at", np.array(0, "int64"))
            before.append(
                onnx.helper.make_node("Gather", [whole, f"{value.name}_at"], [value.name])
            )
        carried = zip(inner.input[:states], outer.input, strict=False)
        graphs.rename(inner, {value.name: first for value, first in carried})
        results = [value.name for value in inner.output]
    elif outer.op_type != "If":
        raise Invalid(f"{outer.op_type} cannot be entered")
    graph.initializer.extend(inner.initializer)
    replaced = dict(zip(outer.output, results, strict=False))
    graphs.refill(graph.node, [*before, *inner.node, *after])
    graphs.rename(graph, replaced)
    return _pruned(result)


def tidy(subject: OnnxSubject) -> OnnxSubject:
    """Names for values that ONNX's text form can spell, and no unused opsets."""
    result = _pruned(subject.copy())
    model = result.model
    nodes = [node for _, node in graphs.walk(model.graph)]
    stems = {value.name: "x" for value in model.graph.input}
    stems |= {tensor.name: "w" for tensor in model.graph.initializer}
    stems |= {name: node.op_type.lower() for node in nodes for name in node.output if name}
    taken = {name for name in stems if READABLE_NAME.fullmatch(name)}
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, stem in stems.items():
        while name not in taken and name not in names:
            fresh = f"{stem}{counts[stem] or ''}"
            counts[stem] += 1
            if fresh not in taken:
                names[name] = fresh
    for node in nodes:  # the reporter knows an unnamed node by its result
        if not node.name and node.output[0] in names:
            node.name = node.output[0]
    graphs.rename(model.graph, names)
    if not model.functions:
        domains = {"", "ai.onnx", *(node.domain for node in nodes)}
        graphs.refill(model.opset_import, [o for o in model.opset_import if o.domain in domains])
    return OnnxSubject(model, {names.get(name, name): v for name, v in result.inputs.items()})


def hoist_constants(subject: OnnxSubject) -> OnnxSubject:
    """Turn Constant nodes into initializers, which the edits of tensors can reach."""
    result = subject.copy()
    graph = result.model.graph
    names = [node.output[0] for node in graph.node if node.op_type == "Constant"]
    for name, value in real_values(subject, names).items():
        add_constant(result, name, value)
    graphs.refill(graph.node, [node for node in graph.node if node.op_type != "Constant"])
    return result


def expose(subject: OnnxSubject) -> OnnxSubject:
    """Make an output of each value that is computed when the model runs, in the nodes' order."""
    result = subject.copy()
    graph = result.model.graph
    known = graphs.known_at_import(graph)
    used = {value.name for value in graph.output}.union(*map(graphs.reads, graph.node))
    del graph.output[:]
    for name in (name for node in graph.node for name in node.output):
        if name in used and name not in known:
            graph.output.add(name=name)
    result.is_excerpt = True
    return result
