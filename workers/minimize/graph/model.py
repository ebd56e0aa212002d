"""A model as the host knows it: an outline, and bytes that it never opens."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, ValidationError

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE
from workers.model.minimized import Graph
from workers.model.value import Value

LONGEST_OUTLINE = 32 << 20
MOST_DRAWN = 150
_UNWRITTEN = 100_000
"""The length that code counts as having where there is none."""

FormatName = Annotated[str, Field(pattern=f"^({'|'.join(FORMATS)})$")]


class OutlineNode(Value):
    operator: str
    name: str = ""
    nested: bool = False
    folded: bool = False
    """Whether its result follows from constants and shapes alone."""
    operands: int = Field(0, le=10_000)
    parents: tuple[int, ...] = ()
    sources: tuple[int | None, ...] = ()
    """For each of the first operands, the node that computes it, if one does."""
    known: tuple[bool, ...] = ()
    """And whether it follows from constants and shapes alone."""
    attributes: tuple[str, ...] = ()
    bodies: tuple[str, ...] = ()


class OutlineTensor(Value):
    name: str
    shape: tuple[int, ...]
    dtype: str
    constant: bool
    code: str | None = None


class Outline(Value):
    """From the format's Reducer. Only a small graph has `tensors` and `code`."""

    nodes: tuple[OutlineNode, ...]
    format: FormatName = "onnx"
    outputs: int = Field(1, le=1_000_000)
    elements: int = 0
    dynamic: bool = False
    tensors: tuple[OutlineTensor, ...] = ()
    numbers: tuple[int, ...] = ()
    """Those among the nodes' arguments that `crop` can swap."""
    tolerance: tuple[float, float] = (1e-3, 1e-3)
    """The relative and the absolute error that rounding may cause."""
    edits: tuple[str, ...] = ()
    """Those that its format has."""
    code: str | None = None
    code_has_inputs: bool = False
    helper_test: str | None = None
    """A test that ends in the call of a helper from TVM's test file for this importer."""
    kept: str | None = None
    """The folder that holds a model too large to leave its sandbox."""

    @property
    def operators(self) -> list[int]:
        """The positions of the nodes other than Constant."""
        return [i for i, node in enumerate(self.nodes) if node.operator != "Constant"]

    def size(self) -> tuple[int, ...]:
        parts = sum(1 + node.operands + len(node.attributes) for node in self.nodes)
        spellings = [self.code, *(tensor.code for tensor in self.tensors)]
        unwritten = spellings.count(None) + sum(t.constant and not t.code for t in self.tensors)
        length = _UNWRITTEN * unwritten + sum(len(code or "") for code in spellings)
        return (
            len(self.operators),
            parts + self.outputs,
            self.dynamic,
            self.elements + sum(self.numbers),
            length,
        )

    def drawing(self) -> Graph:
        shown = {position: i for i, position in enumerate(self.operators)}
        if len(shown) > MOST_DRAWN:
            return Graph(size=len(shown))
        edges = [(p, i) for i in shown for p in self.nodes[i].parents if p in shown]
        return Graph(
            size=len(shown),
            operators=tuple(self.nodes[i].operator[:60] for i in shown),
            names=tuple(self.nodes[i].name[:200] for i in shown),
            edges=tuple((shown[source], shown[target]) for source, target in edges),
        )


@dataclass(frozen=True)
class Model:
    outline: Outline
    files: Mapping[str, bytes]
    """The model and its inputs. Empty while it is kept."""

    @classmethod
    def received(cls, files: Mapping[str, bytes], name: str) -> "Model | None":
        """The model that a trial handed over under this name, if it did."""
        text = files.get(f"{name}.json", b"")
        try:
            outline = Outline.model_validate_json(text[:LONGEST_OUTLINE])
            carried = () if outline.kept else (*FORMATS[outline.format].files, INPUTS_FILE)
            return cls(outline, {file: files[f"{name}.{file}"] for file in carried})
        except (ValidationError, KeyError):
            return None
