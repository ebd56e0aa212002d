"""A model as a plain list of operators. A format that subclasses `Dataflow` gets every edit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from repro_templates.formats import arrays
from repro_templates.formats.protocol import Array, Arrays, Invalid

MOST_DETAILED = 60
"""Nodes. The tensors of a larger graph do not matter yet, and cost time."""


@dataclass(frozen=True)
class Node:
    operator: str
    """`Constant` for a literal, which is not counted."""
    name: str
    """What the reporter knows it by."""
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    """Those that have a default."""
    detail: Any = None
    """The format's own."""
    mutates: bool = False


@dataclass
class Dataflow(ABC):
    nodes: list[Node]
    inputs: dict[str, Array]
    constants: dict[str, Array]
    outputs: list[str]
    notes: dict[str, Any]
    """The format's own, by value."""
    setting: Any
    """The format's own, about the whole model."""
    is_excerpt: bool = False
    """Whether it computes only values that the graph which it came from did."""

    format: ClassVar[str]
    patterns: ClassVar[Mapping[str, arrays.Pattern]] = arrays.PATTERNS
    code_has_inputs: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def run(self) -> list[Any]:
        """The reference's value for each output. Raises if it refuses the model."""

    @abstractmethod
    def values(self, names: list[str]) -> list[Any]:
        """Intermediate values, as their nodes gave them."""

    @abstractmethod
    def code(self) -> str | None:
        """Statements that stand in for `Replay.load`."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The outline's `dynamic`, `numbers` and `tolerance`."""

    @abstractmethod
    def renumbered(self, node: Node, swaps: Mapping[int, int]) -> Node:
        """With these extents swapped in its arguments."""

    @abstractmethod
    def fixed(self) -> Self:
        """With no open dimension."""

    def array_code(self, name: str, value: Array) -> str | None:
        return arrays.array_code(value)

    def feed(self, name: str, value: Any, *, constant: bool) -> None:
        """Supply a value whose node has been cut away. The tensors come first."""
        (self.constants if constant else self.inputs)[name] = value

    def trimmed(self, node: Node) -> Node:
        """Without the inputs that belonged to attributes which it has lost."""
        return node

    def results(self) -> Arrays | None:
        try:
            return self.run()
        except Exception:
            return None

    def but(self, **changes: Any) -> Self:
        """A copy, without what neither an output nor a mutation depends on."""
        changes.setdefault("is_excerpt", False)
        graph = replace(self, **changes)
        needed, nodes = set(graph.outputs), []
        for node in reversed(graph.nodes):
            if node.mutates or needed.intersection(node.outputs):
                nodes.append(node)
                needed.update(node.inputs)
        graph.nodes, graph.outputs = nodes[::-1], list(dict.fromkeys(graph.outputs))
        graph.inputs = {name: v for name, v in graph.inputs.items() if name in needed}
        graph.constants = {name: v for name, v in graph.constants.items() if name in needed}
        return graph

    def renamed(self, names: Mapping[str, str]) -> Self:
        def new(old: Iterable[str]) -> list[str]:
            return [names.get(name, name) for name in old]

        kept = {*self.inputs, *self.constants}.union(*(node.outputs for node in self.nodes))
        kept |= self.notes.keys() - {*names, *names.values()}
        return self.but(
            nodes=[replace(n, inputs=new(n.inputs), outputs=new(n.outputs)) for n in self.nodes],
            inputs=dict(zip(new(self.inputs), self.inputs.values(), strict=True)),
            constants=dict(zip(new(self.constants), self.constants.values(), strict=True)),
            outputs=new(self.outputs),
            notes={
                names.get(name, name): note for name, note in self.notes.items() if name in kept
            },
        )

    def known_at_import(self) -> set[str]:
        """The values that follow from constants alone, which importers fold."""
        known = {"", *self.constants}
        for node in self.nodes:
            if known.issuperset(node.inputs) or node.operator.lower() in ("shape", "size"):
                known.update(node.outputs)
        return known

    def producer(self, output: int) -> int | None:
        name = self.outputs[output]
        return next((i for i, node in enumerate(self.nodes) if name in node.outputs), None)

    def settle(self, original: "Dataflow") -> None:
        """Keep the outputs that are tensors, and refuse a graph less valid than the original."""
        results = self.results()
        if results is None:
            # With no reference to ask, only a part of the original is known to be valid.
            if not self.is_excerpt or original.results() is not None:
                raise Invalid("the reference refuses it")
        else:
            is_doubtful = arrays.is_degenerate(results) and not self.is_excerpt
            if is_doubtful and not arrays.is_degenerate(original.results() or []):
                raise Invalid("its result is empty or not finite")
            kinds = dict(zip(self.outputs, map(type, results), strict=True))
            tensors = [name for name, kind in kinds.items() if kind is np.ndarray]
            lists = [name for name, kind in kinds.items() if kind is list]
            vars(self).update(vars(self.but(outputs=tensors or lists[:1])))
        if not self.outputs or all(node.operator == "Constant" for node in self.nodes):
            raise Invalid("nothing is left")

    def outline(self) -> dict[str, Any]:
        producers = {name: i for i, node in enumerate(self.nodes) for name in node.outputs}
        known, tensors = self.known_at_import(), self.inputs | self.constants
        nodes = [
            {
                "operator": node.operator,
                "name": node.name,
                "operands": len(node.inputs),
                "parents": sorted({producers[name] for name in node.inputs if name in producers}),
                "sources": [producers.get(name) for name in node.inputs[:3]],
                "known": [name in known for name in node.inputs[:3]],
                "attributes": list(node.attributes),
                "folded": known.issuperset(node.outputs),
            }
            for node in self.nodes
        ]
        outline = self.summary() | {"nodes": nodes, "outputs": len(self.outputs)}
        outline["elements"] = sum(value.size for value in tensors.values())
        outline["code_has_inputs"] = self.code_has_inputs
        if len(nodes) <= MOST_DETAILED:
            outline["tensors"] = [
                arrays.describe(n, v, self.array_code(n, v), constant=n in self.constants)
                for n, v in tensors.items()
            ]
        if len(nodes) <= MOST_DETAILED or self.code_has_inputs:
            outline["code"] = self.code()
        return outline
