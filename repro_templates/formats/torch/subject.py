"""A PyTorch model while it is reduced: JSON and arrays, from which its code is written.

A value's note may hold `axes` (its open ones, with their symbols), `symbol` (for a size),
`parameter`, and `dtype` (for bfloat16, which is held as float32).
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from repro_templates.formats import arrays, dataflow
from repro_templates.formats.dataflow import Node
from repro_templates.formats.protocol import INPUTS_FILE, Array
from repro_templates.formats.torch import CODE_FILE, GRAPH_FILE, binding, code
from repro_templates.formats.torch.calls import literal

_NUMBER = re.compile(r"(?<![\w.'-])\d+(?![\w.])")


def plain_node(operator: str, name: str, form: str, args: list[str], inputs: list[str]) -> Node:
    detail = {"variable": name, "form": form, "args": args, "picks": [""]}
    return Node(operator, name, inputs, [name], detail=detail)


def _noise(size: int) -> Array:
    return torch.randn(size, generator=torch.Generator().manual_seed(0)).numpy()


def _spread(size: int, low: float, high: float) -> Array:
    order = torch.randperm(size, generator=torch.Generator().manual_seed(0))
    return torch.linspace(low, high, size)[order].numpy()


class TorchGraph(dataflow.Dataflow):
    format = "torch"
    code_has_inputs = True
    patterns = {
        "ones": arrays.Pattern("torch.ones({shape}, dtype=torch.{dtype})", np.ones),
        "zeros": arrays.Pattern("torch.zeros({shape}, dtype=torch.{dtype})", np.zeros),
        "ramp": arrays.Pattern("torch.arange({size}).to(torch.{dtype}).view({shape})", np.arange),
        "noise": arrays.Pattern(
            "torch.randn({shape}, generator=torch.manual_seed(0)).to(torch.{dtype})", _noise
        ),
        "spread": arrays.Pattern(
            "torch.linspace({low}, {high}, {size})"
            "[torch.randperm({size}, generator=torch.manual_seed(0))]"
            ".to(torch.{dtype}).view({shape})",
            _spread,
        ),
    }

    @classmethod
    def load(cls, folder: Path) -> Self:
        fields, tensors = json.loads((folder / GRAPH_FILE).read_text()), arrays.load_arrays(folder)
        for kind in ("inputs", "constants"):
            fields[kind] = {name: tensors[name] for name in fields[kind]}
        return cls(**fields | {"nodes": [Node(**node) for node in fields["nodes"]]})

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        used = {*self.inputs, *self.constants}.union(*(node.outputs for node in self.nodes))
        fields = {
            "nodes": list(map(asdict, self.nodes)),
            "inputs": list(self.inputs),
            "constants": list(self.constants),
            "outputs": self.outputs,
            "notes": {name: note for name, note in self.notes.items() if name in used},
            "setting": self.setting,
        }
        (folder / GRAPH_FILE).write_text(json.dumps(fields))
        (folder / CODE_FILE).write_text(self.code())
        arrays.save_arrays(folder, self.inputs | self.constants)

    def array_code(self, name: str, value: Array) -> str | None:
        listed = "torch.tensor({items}, dtype=torch.{dtype})"
        if not (text := arrays.array_code(value, self.patterns, listed)):
            return None
        text = re.sub(r"np\.(nan|inf)", r"torch.\1", text.replace(", dtype=torch.float32", ""))
        text = re.sub(r"(arange\(\d+)\)\.to\(torch.float32\)", r"\1.0)", text)
        text = re.sub(r"(ones|zeros|randn|view)\(\((\d[^()]*?),?\)", r"\1(\2", text)
        return self._cast(name, text.replace(".to(torch.float32)", ""))

    def _cast(self, name: str, text: str) -> str:
        return f"{text}.bfloat16()" if self.notes.get(name, {}).get("dtype") else text

    def code(self) -> str:
        tensors = self.inputs | self.constants

        def spell(name: str) -> str:
            stored = self._cast(name, f"torch.from_numpy(data[{name!r}])")
            return self.array_code(name, tensors[name]) or stored

        text = code.model_code(self, spell) + code.importer_code(self)
        opened = f"import numpy as np\nimport torch\ndata = np.load({INPUTS_FILE!r})\n"
        return text.replace("import torch\n", opened, 1) if "(data[" in text else text

    def _helper_test(self) -> str | None:
        """A test for `verify_model_numerically`, which exports the model with fixed shapes."""
        if self.setting["importer"] != "exported" or any(code.open_axes(self)):
            return None
        tensors = {n: self.array_code(n, v) for n, v in (self.inputs | self.constants).items()}
        if not all(tensors.values()):
            return None
        text = code.model_code(self, lambda name: str(tensors[name]))
        return f"{text}verify_model_numerically(model, example_args)"

    def _execute(self, watched: list[str]) -> tuple[dict[str, Any], list[Any]]:
        seen: dict[str, Any] = {}
        tensors = {n: binding.to_tensor(v) for n, v in (self.inputs | self.constants).items()}
        scope: dict[str, Any] = {
            "tensors": tensors,
            "watch": lambda n, value: seen.update({n: self._held(n, value)}),
        }
        exec(code.model_code(self, lambda n: self._cast(n, f"tensors[{n!r}]"), watched), scope)
        model = scope["model"]
        with torch.no_grad():
            results = model(*scope["example_args"])
        return seen, [self._held(*pair) for pair in zip(self.outputs, results, strict=True)]

    def _held(self, name: str, value: Any) -> Any:
        if isinstance(value, tuple | list) and value and all(map(torch.is_tensor, value)):
            return [self._held(name, item) for item in value]
        if not torch.is_tensor(value):
            return value
        if value.dtype == torch.bfloat16:
            self.notes[name] = self.notes.get(name, {}) | {"dtype": "bfloat16"}
            value = value.float()
        return binding.to_array(value).copy()

    def run(self) -> list[Any]:
        return self._execute([])[1]

    def values(self, names: list[str]) -> list[Any]:
        seen, _ = self.but(outputs=names)._execute(names)
        for name in names:
            self._guess_axes(name, seen[name])
        return [seen[name] for name in names]

    def _guess_axes(self, name: str, value: Any) -> None:
        """Plain FX traces no shapes, so an extent is taken to be open if an input's like it is."""
        if self.setting["importer"] != "fx":
            return
        shapes = zip(self.inputs.values(), code.open_axes(self), strict=True)
        symbols = {array.shape[axis]: s for array, axes in shapes for axis, s in axes.items()}
        extents = enumerate(getattr(value, "shape", ()))
        axes = {str(axis): symbols[extent] for axis, extent in extents if extent in symbols}
        symbol = symbols.get(value) if isinstance(value, int) else None
        self.notes[name] = self.notes.get(name, {}) | {"axes": axes, "symbol": symbol}

    def feed(self, name: str, value: Any, *, constant: bool) -> None:
        if isinstance(value, np.ndarray):
            super().feed(name, value, constant=constant)
        else:
            node = self.size_node(name) or plain_node("Constant", name, "{0}", [literal(value)], [])
            self.nodes.insert(0, node)

    def size_node(self, name: str) -> Node | None:
        """Reads an open size off an input that has it."""
        wanted = self.notes.get(name, {}).get("symbol")
        for source, axes in zip(self.inputs, code.open_axes(self), strict=True):
            for axis in (axis for axis, symbol in axes.items() if symbol == wanted):
                return plain_node("size", name, f"{{0}}.size({axis})", ["_0"], [source])
        return None

    def trimmed(self, node: Node) -> Node:
        """A submodule's weights are its last inputs, and go with their attribute."""
        if "module" not in node.detail or code.WEIGHTS in node.attributes:
            return node
        return replace(node, inputs=node.inputs[: node.detail["module"]["operands"]])

    def renumbered(self, node: Node, swaps: Mapping[int, int]) -> Node:
        def swap(text: Any) -> Any:
            if not isinstance(text, str):
                return text
            return _NUMBER.sub(lambda found: str(swaps.get(int(found[0]), found[0])), text)

        detail = node.detail | {"args": list(map(swap, node.detail["args"]))}
        if module := detail.get("module"):
            detail["module"] = module | {"args": list(map(swap, module["args"]))}
        attributes = {name: swap(value) for name, value in node.attributes.items()}
        return replace(node, attributes=attributes, detail=detail)

    def fixed(self) -> Self:
        return self.but(notes={name: note | {"axes": {}} for name, note in self.notes.items()})

    def summary(self) -> dict[str, Any]:
        texts = [
            str(text)
            for node in self.nodes
            for text in (
                *node.detail["args"],
                *node.detail.get("module", {}).get("args", ()),
                *node.attributes.values(),
            )
        ]
        tensors = self.inputs | self.constants
        dtypes = [self.notes.get(n, {}).get("dtype", str(v.dtype)) for n, v in tensors.items()]
        is_half = re.search("float16|half", " ".join([*texts, *dtypes]))
        return {
            "helper_test": self._helper_test(),
            "dynamic": any(code.open_axes(self)),
            "numbers": [int(n) for n in _NUMBER.findall(" ".join(texts)) if len(n) < 7],
            "tolerance": [1e-2, 1e-2] if is_half else [1e-3, 1e-3],
        }
