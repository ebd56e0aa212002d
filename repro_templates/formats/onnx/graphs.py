"""Walking and tidying ONNX graphs, with the bodies of If, Loop and Scan."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onnx import GraphProto, NodeProto


def bodies(node: NodeProto) -> dict[str, GraphProto]:
    return {a.name: a.g for a in node.attribute if a.HasField("g")}


def walk(graph: GraphProto) -> Iterator[tuple[GraphProto, NodeProto]]:
    """Every node with its graph, each before those in its bodies. Edits count nodes this way."""
    for node in graph.node:
        yield graph, node
        for body in bodies(node).values():
            yield from walk(body)


def reads(node: NodeProto) -> list[str]:
    """The node's inputs, and what its bodies take from outside."""
    names = [name for name in node.input if name]
    for body in bodies(node).values():
        local = {value.name for value in (*body.input, *body.initializer)}
        local.update(name for inner in body.node for name in inner.output)
        used = [name for inner in body.node for name in reads(inner)]
        names += [name for name in (*used, *(v.name for v in body.output)) if name not in local]
    return names


def refill(field: Any, items: Iterable[Any]) -> None:
    """Set a repeated field, perhaps to some of its own items."""
    kept = list(items)
    del field[:]
    field.extend(kept)


def needed_nodes(graph: GraphProto, names: Iterable[str]) -> tuple[list[NodeProto], set[str]]:
    """The nodes that compute these values, and all the values involved."""
    needed, nodes = set(names), []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed.update(reads(node))
    return nodes[::-1], needed


def prune(graph: GraphProto, *, inputs: bool = True) -> None:
    """Remove what no output depends on. A body's inputs are positional, so they stay."""
    for node in graph.node:
        for body in bodies(node).values():
            prune(body, inputs=False)
    nodes, needed = needed_nodes(graph, (value.name for value in graph.output))
    refill(graph.node, nodes)
    for field in (graph.initializer, graph.input) if inputs else (graph.initializer,):
        for position in reversed(range(len(field))):
            if field[position].name not in needed:
                del field[position]
    del graph.value_info[:]


def rename(graph: GraphProto, names: Mapping[str, str]) -> None:
    for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
        value.name = names.get(value.name, value.name)
    for node in graph.node:
        for field in (node.input, node.output):
            refill(field, [names.get(name, name) for name in field])
        for body in bodies(node).values():
            rename(body, names)


def known_at_import(graph: GraphProto) -> set[str]:
    """The values that follow from constants and shapes alone, which importers fold."""
    known = {tensor.name for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type in ("Shape", "Size") or known.issuperset(reads(node)):
            known.update(node.output)
    return known
