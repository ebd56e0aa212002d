"""Writes a graph as the `nn.Module` that a person would write.

A node's `detail` holds its call as text, in which `_0`, `_1` and so on stand for its inputs:

    variable  what the result is assigned to
    form      such as `torch.relu({all})`, `{0}.view({rest})` or `{0} + {1}`
    args      the positional arguments; the node's attributes are the keywords
    picks     for each output, how it is taken from the result, such as `[1]`
    module    for a submodule, its `form` and `args`; the attributes are then its keywords
"""

import re
import sys
from collections.abc import Callable, Mapping
from typing import Any

from repro_templates.compat import TIR_HOMES
from repro_templates.formats.dataflow import Dataflow, Node

OPERAND = re.compile(r"(?<![\w.'])_(\d+)\b")
WEIGHTS = "its weights"
"""The attribute of a submodule that holds `{name: operand}`. Without it, it draws its own."""

Spell = Callable[[str], str]


def _call(form: str, args: list[str], keywords: Mapping[str, Any]) -> str:
    named = [f"{name}={value}" for name, value in keywords.items() if name != WEIGHTS]
    is_signed = bool(args) and args[0].startswith("-") and " ** " in form
    first = [f"({args[0]})"] if is_signed else args[:1]
    return form.format(
        *first, *args[1:], all=", ".join([*args, *named]), rest=", ".join([*args[1:], *named])
    )


def expression(node: Node, spell: Spell) -> str:
    keywords = {} if "module" in node.detail else node.attributes
    text = _call(node.detail["form"], node.detail["args"], keywords)
    return OPERAND.sub(lambda found: spell(node.inputs[int(found[1])]), text)


def references(graph: Dataflow) -> dict[str, str]:
    """How `forward` refers to each value."""
    found = {name: name for name in graph.inputs}
    found |= {name: f"self.{name}" for name in graph.constants}
    for node in graph.nodes:
        stem = node.detail["args"][0] if node.operator == "Constant" else node.detail["variable"]
        found |= {
            n: stem + pick for n, pick in zip(node.outputs, node.detail["picks"], strict=True)
        }
    return found


def _members(graph: Dataflow, tensor: Spell) -> list[str]:
    lines, read = [], set(graph.outputs)
    for node in graph.nodes:
        weights = {k: node.inputs[int(v[1:])] for k, v in node.attributes.get(WEIGHTS, {}).items()}
        read.update(set(node.inputs) - set(weights.values()))
        if module := node.detail.get("module"):
            member = f"self.{node.detail['variable']}"
            lines.append(f"{member} = {_call(module['form'], module['args'], node.attributes)}")
            lines += [f"{member}.{key}.data = {tensor(name)}" for key, name in weights.items()]
    for name in (name for name in graph.constants if name in read):
        if graph.notes.get(name, {}).get("parameter"):
            lines.append(f"self.{name} = torch.nn.Parameter({tensor(name)})")
        else:
            lines.append(f"self.register_buffer({name!r}, {tensor(name)})")
    return lines


def _forward(graph: Dataflow, watched: list[str] | None) -> list[str]:
    spell = references(graph).__getitem__
    operations = [node for node in graph.nodes if node.operator != "Constant"]
    lines, result = [], ", ".join(map(spell, graph.outputs))
    for node in operations:
        text, variable = expression(node, spell), node.detail["variable"]
        is_result = watched is None and node is operations[-1] and len(graph.outputs) == 1
        is_result = is_result and graph.outputs[0] in node.outputs
        if node.operator == "setitem":
            lines += [text, *([f"{variable} = None"] if watched is not None else [])]
        elif is_result:
            result = text + node.detail["picks"][node.outputs.index(graph.outputs[0])]
        else:
            lines.append(f"{variable} = {text}")
        lines += [f"watch({n!r}, {spell(n)})" for n in node.outputs if n in (watched or ())]
    return [*lines, f"return {result}" if watched is None else f"return [{result}]"]


def class_name(graph: Dataflow) -> str:
    operators = [node.operator for node in graph.nodes if node.operator != "Constant"]
    words = re.findall(r"[A-Za-z0-9]+", "_".join(operators if len(operators) <= 2 else ()))
    name = "".join(word[0].upper() + word[1:] for word in words)
    return name if name.isidentifier() and len(name) <= 30 else "Model"


def model_code(graph: Dataflow, tensor: Spell, watched: list[str] | None = None) -> str:
    """Leaves `model` and `example_args`. With `watched`, `forward` shows them to `watch`."""
    lines = [f"class {class_name(graph)}(torch.nn.Module):"]
    if members := _members(graph, tensor):
        lines += ["    def __init__(self):", "        super().__init__()"]
        lines += [f"        {line}" for line in members]
    lines.append(f"    def forward({', '.join(['self', *graph.inputs])}):")
    lines += [f"        {line}" for line in _forward(graph, watched)]
    modules = [node for node in graph.nodes if "module" in node.detail]
    if any(node.detail["module"]["draws"] and WEIGHTS not in node.attributes for node in modules):
        lines.append("torch.manual_seed(0)")
    mode = ".eval()" if modules and not graph.setting["training"] else ""
    lines.append(f"model = {class_name(graph)}(){mode}")
    lines.append(f"example_args = ({''.join(f'{tensor(name)}, ' for name in graph.inputs)})")
    body = "\n".join(lines)
    needed = [f"import {name}" for name in ("math", "operator") if f" {name}." in body]
    return "\n".join([*needed, "import torch", body, ""])


def open_axes(graph: Dataflow) -> list[dict[int, str]]:
    """For each input, the symbol of each axis that has one."""
    notes = (graph.notes.get(name, {}) for name in graph.inputs)
    return [{int(axis): symbol for axis, symbol in n.get("axes", {}).items()} for n in notes]


def _export_code(graph: Dataflow, axes: list[dict[int, str]]) -> str:
    """PyTorch works out the ties between sizes that operators need. Others take a named Dim."""
    bounds, derived = graph.setting["bounds"], graph.setting["derived"]
    sizes = {size for found in axes for size in found.values()}
    roots = sorted({derived[size] for size in sizes if size in derived})
    lines = [f"{s} = torch.export.Dim({s!r}, {bounds.get(s, '()')[1:]}" for s in roots]

    def dim(size: str) -> str:
        is_named = derived.get(size, size) in roots
        return size if is_named else f"torch.export.Dim.AUTO{bounds.get(size, '')}"

    dims = ("{" + ", ".join(f"{axis}: {dim(s)}" for axis, s in one.items()) + "}" for one in axes)
    shapes = f", dynamic_shapes=[{', '.join(dims)}]" if sizes else ""
    lines.append(f"exported_program = torch.export.export(model, example_args{shapes})")
    return "\n".join([*lines, ""])


def importer_code(graph: Dataflow) -> str:
    """What the importer needs beside the model: each has its own way to leave a size open."""
    axes = open_axes(graph)
    if graph.setting["importer"] == "dynamo":
        marks = ((position, list(found)) for position, found in enumerate(axes) if found)
        return "".join(
            f"torch._dynamo.maybe_mark_dynamic(example_args[{i}], {dims})\n" for i, dims in marks
        )
    if graph.setting["importer"] == "exported":
        return _export_code(graph, axes)
    symbols = sorted({symbol for found in axes for symbol in found.values()})
    home = next(home for home in TIR_HOMES if hasattr(sys.modules.get(f"tvm.{home}"), "Var"))
    lines = [f"{symbol} = tvm.{home}.Var({symbol!r}, 'int64')" for symbol in symbols]
    info = []
    for (name, value), found in zip(graph.inputs.items(), axes, strict=True):
        extents = "".join(f"{found.get(axis, n)}, " for axis, n in enumerate(value.shape))
        info.append(f"(({extents}), {graph.notes.get(name, {}).get('dtype', str(value.dtype))!r})")
    lines = ["import tvm", *lines] if lines else []
    return "\n".join([*lines, f"input_info = [{', '.join(info)}]", ""])
