"""Splits a model into pieces: small models that each check one node, fed with its real inputs.

An importer works out shapes and small constants as it reads a model, and hands the result to the
next node in a form of its own. So a piece also holds the nodes that compute such operands. They are
its helpers. A format provides a `Splitter`, as `SPLITTER` in its module `pieces`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from repro_templates.formats.dataflow import Node
from repro_templates.formats.protocol import Invalid, Subject

LARGEST_FOLDED = 16
"""Elements. A larger value that is known at import is fed, like any other."""
MOST_HELPERS = 200
_TELLING_SIZE = {"f": 5, "i": 64, "u": 64, "b": 64}
"""By kind of dtype, the size up to which a constant is an argument, such as axes, and no weight."""


@dataclass(frozen=True)
class Cut:
    """What a piece is made of. Its last node is the one that it checks."""

    nodes: list[Node]
    fed: list[str]
    outputs: list[str]
    is_fixed: bool
    """No dimension is open, and the helpers' results are constants."""


class Splitter(ABC):
    """A model, with what the reference computed at each of its nodes."""

    def __init__(
        self,
        nodes: Sequence[Node],
        outputs: Sequence[str],
        weights: set[str],
        known: set[str],
        values: Mapping[str, Any],
    ) -> None:
        """`known` are the values that follow from `weights` and shapes alone."""
        self.nodes, self.values, self.known = nodes, values, known
        self.producers = {name: i for i, node in enumerate(nodes) for name in node.outputs}
        self.results = set(outputs)
        self.used = self.results.union(*(node.inputs for node in nodes))
        self.constants = set(weights)
        for node in nodes:
            if self.constants.issuperset(filter(None, node.inputs)):
                self.constants.update(node.outputs)

    @abstractmethod
    def build(self, cut: Cut) -> Subject: ...

    @abstractmethod
    def arguments(self, node: Node) -> object:
        """What two nodes of one operator must share to be alike, beside their operands."""

    @abstractmethod
    def declaration(self, name: str) -> object:
        """What the model says of a value beside its dtype and shape, such as its open axes."""

    def is_counted(self, node: Node) -> bool:
        """False for a node that we added to the model."""
        return True

    def is_constant(self, name: str, cut: Cut) -> bool:
        return name in self.constants or (cut.is_fixed and self._is_folded(name))

    def _is_folded(self, name: str) -> bool:
        value = self.values.get(name)
        return name in self.known and np.size(value) <= LARGEST_FOLDED

    def _needs_producer(self, name: str, is_fixed: bool) -> bool:
        """A list of tensors cannot be fed, and a size can only as a fixed number."""
        if name not in self.producers or name not in self.values:
            return False
        if isinstance(self.values[name], np.ndarray):
            return not is_fixed and self._is_folded(name)
        return not (is_fixed and isinstance(self.values[name], int | float))

    def is_helper_only(self, position: int) -> bool:
        """True if the pieces of all the node's readers hold it, so that it needs no own run."""
        used = self.used.intersection(self.nodes[position].outputs)
        carried = all(self._needs_producer(name, is_fixed=False) for name in used)
        return bool(used) and carried and self.results.isdisjoint(used)

    def helpers(self, position: int, is_fixed: bool) -> list[int]:
        found, waiting = set[int](), [position]
        while waiting:
            for name in self.nodes[waiting.pop()].inputs:
                if self._needs_producer(name, is_fixed) and self.producers[name] not in found:
                    found.add(self.producers[name])
                    waiting.append(self.producers[name])
            if len(found) > MOST_HELPERS:
                raise Invalid(f"its operands take more than {MOST_HELPERS} nodes to work out")
        return sorted(found)

    def cut(self, position: int, helpers: list[int], is_fixed: bool) -> Cut:
        nodes = [self.nodes[i] for i in (*helpers, position)]
        made = {name for node in nodes for name in node.outputs}
        read = dict.fromkeys(name for node in nodes for name in node.inputs if name)
        fed = [name for name in read if name not in made]
        if any(name in self.producers and name not in self.values for name in fed):
            raise Invalid("the reference gives no value for one of its inputs")
        own = [name for name in nodes[-1].outputs if name]
        return Cut(nodes, fed, [name for name in own if name in self.used] or own[:1], is_fixed)

    def likeness(self, cut: Cut) -> str:
        """Equal for two pieces that differ only in names, weights and the values fed."""
        numbers = {"": 0}

        def numbered(names: Sequence[str]) -> list[int]:
            return [numbers.setdefault(name, len(numbers)) for name in names]

        nodes = [
            (node.operator, self.arguments(node), numbered(node.inputs), numbered(node.outputs))
            for node in cut.nodes
        ]
        values = [self._describe(name, cut) for name in (*cut.fed, *cut.outputs)]
        return repr((nodes, values, numbered(cut.outputs), cut.is_fixed))

    def _describe(self, name: str, cut: Cut) -> object:
        value = self.values.get(name)
        if not isinstance(value, np.ndarray):
            return value if isinstance(value, int | float) else name
        is_constant = self.is_constant(name, cut)
        is_argument = is_constant and value.size <= _TELLING_SIZE.get(value.dtype.kind, 0)
        is_finite = value.dtype.kind != "f" or bool(np.isfinite(value).all())
        content = value.tobytes() if is_argument else is_finite
        return value.dtype.name, value.shape, is_constant, content, self.declaration(name)


def split(splitter: Splitter, save: Callable[[int, Subject], None]) -> list[dict[str, Any]]:
    """Save each distinct piece, and return the fields of `workers.check.splitting.ModelPiece`."""
    pieces: list[dict[str, Any]] = []
    by_likeness: dict[str, int] = {}
    of_node: dict[int, int] = {}

    def piece_for(position: int, is_fixed: bool) -> int:
        node, number = splitter.nodes[position], len(pieces)
        fields: dict[str, Any] = {"operator": node.operator[:100], "node": node.name[:200]}
        try:
            helpers = splitter.helpers(position, is_fixed)
            cut = splitter.cut(position, helpers, is_fixed)
            likeness = f"{splitter.is_helper_only(position)}{splitter.likeness(cut)}"
            if likeness in by_likeness:
                return by_likeness[likeness]
            by_likeness[likeness] = number
            fields["helpers"] = list(dict.fromkeys(of_node[i] for i in helpers if i in of_node))
            fields["is_helper_only"] = splitter.is_helper_only(position)
            save(number, splitter.build(cut))
        except Exception as error:
            fields["obstacle"] = str(error)[:300] or type(error).__name__
        pieces.append(fields)
        if fields.get("helpers") and not is_fixed:
            fields["fixed"] = piece_for(position, is_fixed=True)
        return number

    for position in _counted(splitter):
        of_node[position] = piece_for(position, is_fixed=False)
    for number, count in Counter(of_node.values()).items():
        pieces[number]["nodes"] = count
    return pieces


def _counted(splitter: Splitter) -> Iterator[int]:
    return (i for i, node in enumerate(splitter.nodes) if splitter.is_counted(node))
