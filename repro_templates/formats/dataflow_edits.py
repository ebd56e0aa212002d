"""The edits of a `Dataflow`. Each returns a new one, which is yet to be settled."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from repro_templates.formats import arrays
from repro_templates.formats.dataflow import Dataflow, Node
from repro_templates.formats.protocol import Array, ImporterCall, Invalid, Reducer


def cut(graph: Dataflow, keep: list[int], feed: str = "") -> Dataflow:
    """Keep these nodes, fed with the values that they had. See `arrays.stays_constant`."""
    chosen = [graph.nodes[position] for position in keep]
    read = dict.fromkeys(name for node in chosen for name in node.inputs)
    literals = [n for n in graph.nodes if n.operator == "Constant" and n.outputs[0] in read]
    made = {name for node in literals + chosen for name in node.outputs}
    computed = {name for node in graph.nodes for name in node.outputs}
    used = set(graph.outputs).union(*(node.inputs for node in graph.nodes))
    outputs = [
        name
        for node in chosen
        for name in [name for name in node.outputs if name in used] or node.outputs[:1]
        if name not in read or name in graph.outputs
    ]
    result = graph.but(nodes=literals + chosen, outputs=outputs, is_excerpt=True)

    missing = [name for name in read if name in computed and name not in made]
    values = dict(zip(missing, graph.values(missing) if missing else (), strict=True))
    known = graph.known_at_import()
    constant = {n: arrays.stays_constant(v, n in known, feed) for n, v in values.items()}
    if feed and all(constant[name] == (name in known) for name in values):
        raise Invalid("the plain cut gives the same")
    for name in sorted(values, key=lambda name: not isinstance(values[name], np.ndarray)):
        result.feed(name, values[name], constant=constant[name])
    return result


def expose(graph: Dataflow) -> Dataflow:
    """Make an output of each value that is computed when the model runs, in the nodes' order."""
    hidden = graph.known_at_import().union(*(n.inputs[:1] for n in graph.nodes if n.mutates))
    names = [name for node in graph.nodes for name in node.outputs if name not in hidden]
    return graph.but(outputs=names, is_excerpt=True)


def keep_outputs(graph: Dataflow, keep: list[int]) -> Dataflow:
    return graph.but(outputs=[graph.outputs[position] for position in keep], is_excerpt=True)


def _with_node(graph: Dataflow, position: int, *nodes: Node, **changes: Any) -> Dataflow:
    before, after = graph.nodes[:position], graph.nodes[position + 1 :]
    return replace(graph, nodes=[*before, *nodes, *after], **changes)


def bypass(graph: Dataflow, node: int, operand: int) -> Dataflow:
    """Let the node's readers read one of its operands."""
    skipped = graph.nodes[node]
    return _with_node(graph, node).renamed({skipped.outputs[0]: skipped.inputs[operand]})


def repeat_operand(graph: Dataflow, node: int, operand: int) -> Dataflow:
    old = graph.nodes[node]
    inputs = [old.inputs[operand]] * len(old.inputs)
    return _with_node(graph, node, replace(old, inputs=inputs)).but()


def drop_attributes(graph: Dataflow, node: int, names: list[str]) -> Dataflow:
    old = graph.nodes[node]
    kept = {name: value for name, value in old.attributes.items() if name not in names}
    return _with_node(graph, node, graph.trimmed(replace(old, attributes=kept))).but()


def _changed(graph: Dataflow, change: Callable[[str, Array], Array], **changes: Any) -> Dataflow:
    inputs = {name: change(name, value) for name, value in graph.inputs.items()}
    constants = {name: change(name, value) for name, value in graph.constants.items()}
    return graph.but(inputs=inputs, constants=constants, **changes)


def crop(graph: Dataflow, shapes: dict[str, list[int]], extents: list[list[int]]) -> Dataflow:
    """Cut tensors down to these shapes, and swap each (old, new) extent in the arguments."""
    swaps = {old: new for old, new in extents}  # noqa: C416
    nodes = [graph.renumbered(node, swaps) for node in graph.nodes]
    return _changed(
        graph, lambda n, value: arrays.cropped(value, shapes.get(n), swaps), nodes=nodes
    )


def fill(graph: Dataflow, names: list[str], pattern: str, in_range: bool = False) -> Dataflow:
    """Give these tensors values that are short to write."""
    return _changed(
        graph,
        lambda n, value: (
            arrays.filled(value, pattern, in_range, graph.patterns) if n in names else value
        ),
    )


def fix_shapes(graph: Dataflow) -> Dataflow:
    return graph.fixed()


def unfreeze(graph: Dataflow, names: list[str]) -> Dataflow:
    """Turn these constants into inputs."""
    constants = {name: value for name, value in graph.constants.items() if name not in names}
    inputs = graph.inputs | {name: graph.constants[name] for name in names}
    return graph.but(inputs=inputs, constants=constants, is_excerpt=True)


def reducer(
    kind: type[Dataflow],
    capture: Callable[[ImporterCall], tuple[Any, str]],
    converting: Callable[[Any, Mapping[str, Any]], int | None],
    *own_edits: Callable[..., Any],
) -> Reducer:
    edits = (cut, expose, keep_outputs, bypass, repeat_operand, drop_attributes)
    return Reducer(
        capture=capture,
        load=kind.load,
        edits=(*edits, crop, fill, fix_shapes, unfreeze, *own_edits),
        settle=kind.settle,
        outline=kind.outline,
        results=kind.results,
        producer=kind.producer,
        converting=converting,
    )
