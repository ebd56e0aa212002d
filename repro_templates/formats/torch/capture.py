"""Reads what reached TVM, an ExportedProgram or a graph of FX or Dynamo, into a TorchGraph."""

import operator
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from repro_templates.formats import arrays
from repro_templates.formats.dataflow import Node
from repro_templates.formats.protocol import Array, ImporterCall, Invalid
from repro_templates.formats.torch import binding, calls, code
from repro_templates.formats.torch.calls import Operand, literal
from repro_templates.formats.torch.subject import TorchGraph, plain_node

_ADDED_BY_EXPORT = ("_assert_scalar", "_assert_tensor_metadata", "sym_constrain_range")
_EFFECTS = ("setitem", "iadd", "isub", "imul", "itruediv", "_assert", "_assert_async")
"""They matter though nothing reads their results."""
OPEN_EXTENTS = (3, 5, 7, 11)
LONGEST_BRANCH = 2000


def capture(call: ImporterCall) -> tuple[TorchGraph, str]:
    model, info = call.model, call.options.pop("input_info", None)
    importer = "dynamo" if "dynamo" in call.importer else "fx"
    importer = "exported" if binding.is_exported(model) else importer
    limits = getattr(model, "range_constraints", {}).items()
    derived = {str(s): str(*s.free_symbols) for s, _ in limits if _is_derived(s)}
    bounds = {str(s): f"(min={r.lower}, max={r.upper})" for s, r in limits if r.upper < 1 << 40}
    setting = {"importer": importer, "training": False, "bounds": bounds, "derived": derived}
    graph = TorchGraph([], {}, {}, [], {}, setting)
    reader = _Reader(graph)
    reader.read_inputs(model, call.inputs, info if importer == "fx" else None)
    results = reader.read(binding.graph_module(model))
    graph.outputs = [
        reader.names[result]
        for result in binding.user_outputs(model, results)
        if isinstance(result, torch.fx.Node)
    ]
    # What only fed torch.export's own assertions is dead now.
    return graph.but() if importer == "exported" else graph, importer


def _is_derived(size: Any) -> bool:
    """Such as `2 * frames + 1`. A Dim takes no other arithmetic."""
    return not size.is_Symbol and len(size.free_symbols) == 1 and bool(size.diff().is_Integer)


def converting(graph: TorchGraph, variables: Mapping[str, Any]) -> int | None:
    """TVM decomposes an ExportedProgram first, and each new node names those that it came from."""
    node = variables.get("node")
    if not isinstance(node, torch.fx.Node):
        return None
    positions = {one.detail["variable"]: i for i, one in enumerate(graph.nodes)}
    sources = node.meta.get("from_node", []) if graph.setting["importer"] == "exported" else []
    names = [_variable(source.name) for source in (*sources, node)]
    return next((positions[name] for name in names if name in positions), None)


def _variable(name: str) -> str:
    """FX calls the layers of a Sequential `_0`, `_1` and so on."""
    return re.sub(r"^(?=_\d)", "layer", name)


class _Reader:
    def __init__(self, graph: TorchGraph) -> None:
        self.graph = graph
        self.names: dict[Any, str] = {}
        """The value that each node of FX stands for."""
        self.prefix = ""

    def hold(self, name: str, value: Any, *, constant: bool) -> None:
        note = self.graph.notes.setdefault(name, {})
        if torch.is_tensor(value):
            note["parameter"] = constant and value.requires_grad
            value = binding.to_array(value)
        if isinstance(value, np.ndarray) and value.dtype.name == "bfloat16":
            note["dtype"], value = "bfloat16", value.astype("float32")
        self.graph.feed(name, value, constant=constant)

    def note(self, node: Any) -> None:
        fake = binding.example(node)
        extents = enumerate(fake.shape if torch.is_tensor(fake) else ())
        self.graph.notes.setdefault(self.names[node], {}).update(
            axes={str(axis): str(n) for axis, n in extents if not isinstance(n, int)},
            symbol=str(fake) if isinstance(fake, torch.SymInt) else None,
        )

    def read_inputs(self, model: Any, given: list[Array], info: Any) -> None:
        placeholders = binding.graph_module(model).graph.find_nodes(op="placeholder")
        for node in placeholders:
            self.names[node] = node.name
            self.note(node)
        users = binding.user_inputs(model)[: None if info is None else len(info)]
        saved = binding.saved_inputs(model)
        known = given if len(given) >= len(users) else saved
        made_up = self.declared(users, info) if info is not None else map(_like_example, users)
        for position, (node, value) in enumerate(zip(users, made_up, strict=True)):
            is_known = len(known) >= len(users) and known[position] is not None
            self.hold(node.name, known[position] if is_known else value, constant=False)
        lifted = binding.lifted(model)
        for node in (node for node in placeholders if node.users and node not in users):
            size = binding.example(node)
            other = size.node.hint if isinstance(size, torch.SymInt) else [*node.args, None][0]
            self.hold(node.name, lifted.get(node.name, other), constant=True)

    def declared(self, users: list[Any], info: Any) -> list[Array]:
        """Inputs as `from_fx` was told of them."""
        sizes: dict[str, int] = {}
        made = []
        for node, (shape, dtype) in zip(users, info, strict=True):
            extents = [getattr(extent, "value", extent) for extent in shape]
            axes = {
                axis: "n_" + re.sub(r"\W", "", str(extent))
                for axis, extent in enumerate(extents)
                if not isinstance(extent, int | np.integer)
            }
            for axis, symbol in axes.items():
                extents[axis] = sizes.setdefault(symbol, OPEN_EXTENTS[len(sizes) % 4])
            self.graph.notes[node.name]["axes"] = {str(axis): s for axis, s in axes.items()}
            made.append(arrays.made_up(extents, binding.numpy_dtype(dtype)))
        return made

    def read(self, module: Any) -> Any:
        """Adds the module's operations to the graph, and gives the nodes that it returns."""
        for node in module.graph.nodes:
            if node.op == "output":
                return node.args[0]
            if node in self.names or binding.operator_name(node).startswith(_ADDED_BY_EXPORT):
                continue
            self.names[node] = self.prefix + _variable(node.name)
            self.note(node)
            if node.op == "get_attr":
                if torch.is_tensor(value := operator.attrgetter(node.target)(module)):
                    self.hold(self.names[node], value, constant=True)
            elif binding.operator_name(node) == "wrap_with_set_grad_enabled":
                self.inline(node, getattr(module, node.args[1].target), node.args[2:])
            else:
                self.graph.nodes.append(self.operation(node, module))
        raise Invalid("the graph has no output")

    def inline(self, node: Any, body: Any, operands: Any) -> None:
        """A `no_grad` block."""
        inner = zip(body.graph.find_nodes(op="placeholder"), operands, strict=True)
        self.names |= {placeholder: self.names[operand] for placeholder, operand in inner}
        outer, self.prefix = self.prefix, f"{self.names[node]}_"
        results = self.read(body)
        self.prefix = outer
        self.names |= {user: self.names[results[user.args[1]]] for user in node.users}

    def operation(self, node: Any, module: Any) -> Node:
        inputs: list[str] = []

        def operand(source: Any) -> Operand:
            if source.op == "get_attr" and self.names[source] not in self.graph.constants:
                return Operand(_branch(getattr(module, source.target)))
            inputs.append(self.names[source])
            return Operand(f"_{len(inputs) - 1}")

        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), operand)
        name, variable = binding.operator_name(node), self.names[node]
        form, args, kwargs = calls.call_form(node, variable, list(args), dict(kwargs))
        is_subscript = name in ("getitem", "setitem")
        texts = [literal(arg, is_index=is_subscript and i == 1) for i, arg in enumerate(args)]
        attributes: dict[str, Any] = {key: literal(value) for key, value in kwargs.items()}
        made = plain_node(name, variable, form, texts, inputs)
        mutates = name.endswith("_") and not name.endswith("__") and node.target not in calls.SYNTAX
        path = next(reversed(node.meta.get("nn_module_stack", {}).values()), [""])[0]
        path = re.sub(r"^L\[.*?\]\.?", "", path)
        if node.op == "call_module":
            made.detail["args"] += [f"{key}={text}" for key, text in attributes.items()]
            attributes = self.submodule(made, module.get_submodule(node.target), node.target)
        mutates |= name in _EFFECTS or attributes.get("inplace") == "True" or "out" in attributes
        made = replace(made, name=path or variable, attributes=attributes, mutates=mutates)
        return self.with_picks(made, node)

    def submodule(self, made: Node, submodule: Any, path: str) -> dict[str, Any]:
        """Completes the node, and gives its attributes."""
        args, keywords = calls.constructor(submodule)
        state = {k: v for k, v in submodule.state_dict().items() if "num_batches" not in k}
        made.detail["module"] = {
            "form": f"{calls.public_name(type(submodule))}({{all}})",
            "args": args,
            "operands": len(made.inputs),
            "draws": bool(state),
        }
        self.graph.setting["training"] |= submodule.training
        weights = {}
        for key, value in state.items():
            name = re.sub(r"^(?=\d)|\W", "_", f"{path}_{key}")
            self.hold(name, value, constant=True)
            weights[key] = f"_{len(made.inputs)}"
            made.inputs.append(name)
        return keywords | ({code.WEIGHTS: weights} if weights else {})

    def with_picks(self, made: Node, node: Any) -> Node:
        """The items of a tuple become outputs of its node, so that a cut can feed them."""
        fake = binding.example(node)
        if not (isinstance(fake, tuple | list) if fake is not None else _gives_tuple(made)):
            return made
        picks = {made.outputs[0]: ""}
        for user in node.users:
            if user.target is operator.getitem and type(user.args[1]) is int:
                self.names[user] = self.prefix + user.name
                self.note(user)
                picks[self.names[user]] = f"[{user.args[1]}]"
        if len(picks) > max(len(node.users), 1):
            del picks[made.outputs[0]]
        detail = made.detail | {"picks": list(picks.values())}
        return replace(made, outputs=list(picks), detail=detail)


def _gives_tuple(node: Node) -> bool:
    """Plain FX does not say. Taking a tensor for one only hides its subscripts from the count."""
    return bool(
        re.search("split|chunk|unbind|topk|sort|max$|min$|LSTM|GRU|Attention", node.operator)
    )


def _like_example(node: Any) -> Array:
    fake = binding.example(node)
    return arrays.made_up(binding.example_shape(fake), binding.numpy_dtype(fake.dtype))


def _branch(module: Any) -> str:
    """A branch of `torch.cond`, as a lambda."""
    reader = _Reader(TorchGraph([], {}, {}, [], {}, {}))
    reader.names = {node: node.name for node in module.graph.find_nodes(op="placeholder")}
    texts = {name: name for name in reader.names.values()}
    parameters, results = ", ".join(texts), reader.read(module)
    for node in reader.graph.nodes:
        text = code.expression(node, texts.__getitem__)
        if len(text) > LONGEST_BRANCH:
            raise Invalid("a branch is too long to write")
        picks = zip(node.outputs, node.detail["picks"], strict=True)
        texts |= {name: f"({text}){pick}" for name, pick in picks}
    returned = torch.fx.node.map_arg(results, lambda node: Operand(texts[reader.names[node]]))
    return f"lambda {parameters}: {literal(returned)}"
