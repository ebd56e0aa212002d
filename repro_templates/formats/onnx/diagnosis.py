"""For locating a bug: the first node that goes wrong, and valid variants of a model."""

import contextlib
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from repro_templates import compat
from repro_templates.arrays import difference
from repro_templates.formats.onnx import graphs, tensors
from repro_templates.formats.onnx.evaluate import real_values, run, settle, symbols
from repro_templates.formats.onnx.reducer import capture
from repro_templates.formats.onnx.reference import allowance
from repro_templates.formats.onnx.subject import OnnxSubject, declare
from repro_templates.formats.protocol import Array, Arrays, Imported, ImporterCall

FEW_NODES = 4
"""In a larger model, only the attributes of the suspected node are varied."""
LARGEST = 1 << 20
"""Bytes of a model and its inputs, since each variant is a copy."""
_OTHER_DTYPES = {
    "float32": ("float64", "float16"),
    "int32": ("int64",),
}
"""Any other dtype is varied to int32 or float32."""
_CHOICE = re.compile(r"""["'`]([a-z][a-z_]+)["'`]|\b([A-Z][A-Z_]{2,})\b""")

Change = tuple[str, str, str, Callable[[], OnnxSubject]]
"""What is varied, its old value, its new one, and a way to make that model."""


def _subject(imported: Imported, inputs: Arrays) -> OnnxSubject:
    model = onnx.ModelProto()
    model.CopyFrom(imported.model)
    importer = "tvm.relax.frontend.onnx:from_onnx"
    return capture(ImporterCall(importer, model, dict(imported.kwargs), inputs, {}))[0]


def _name(node: onnx.NodeProto) -> str:
    return str(node.name or node.output[0])


def mistyped(imported: Imported, importer: Any, failing: str | None) -> tuple[str, str] | None:
    """The first node that the importer gave another dtype or shape than the reference does."""
    subject, made = _subject(imported, []), importer._nodes
    if run(subject) is None:  # its values would be made up, and their shapes partly so
        return None
    nodes = list(subject.model.graph.node)
    if failing:
        operands = [name for node in nodes if _name(node) == failing for name in node.input]
        nodes = graphs.needed_nodes(subject.model.graph, operands)[0]
    owners = {name: node for node in nodes for name in node.output if name in made}
    for name, wanted in real_values(subject, list(owners)).items():
        with contextlib.suppress(AttributeError, TypeError):  # not a tensor of a static shape
            tensor = compat.member(made[name], "ty")
            dtype = str(tensor.dtype).removeprefix("T.")
            if dtype and dtype != wanted.dtype.name:
                return _name(owners[name]), f"dtype {dtype}, expected {wanted.dtype.name}"
            if (shape := tuple(map(int, tensor.shape))) != wanted.shape:
                return _name(owners[name]), f"shape {shape}, expected {wanted.shape}"
    return None


def miscomputed(
    imported: Imported, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
) -> tuple[str, str] | None:
    """The first node whose result is wrong, from one run with every value as an output."""
    subject = _subject(imported, inputs)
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
            return _name(owners[name]), detail
    return None


def substitute(own: onnx.ModelProto, folder: Path) -> tuple[onnx.ModelProto, Arrays, int]:
    """The variant saved there, its inputs in order, and how many the script's own model has."""
    subject = OnnxSubject.load(folder)
    inputs = [subject.inputs[value.name] for value in subject.free_inputs()]
    return subject.model, inputs, len(OnnxSubject(own, {}).free_inputs())


def with_opset(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    return version_converter.convert_version(model, opset)


def variants(
    imported: Imported, inputs: Arrays, focus: str
) -> Iterator[tuple[str, str, str, OnnxSubject]]:
    """The model as it is, then those with one change that ONNX's checker and runtime accept."""
    subject = _subject(imported, inputs)
    if subject.model.ByteSize() + sum(array.nbytes for array in subject.inputs.values()) > LARGEST:
        return
    yield "", "", "", subject
    # What is unusual about a model is the likeliest to matter, so that is undone first.
    yield from _valid(subject, chain(_fixed_shapes(subject), _defaults(subject, focus)))
    kinds = [_dtypes(subject), _attributes(subject, focus, present=True), _opsets(subject)]
    kinds += [_constants(subject), _shapes(subject), _values(subject) if inputs else iter(())]
    kinds.append(_attributes(subject, focus, present=False))
    # One of each kind in turn, since the time may run out.
    valid = (_valid(subject, changes) for changes in kinds)
    yield from filter(None, chain.from_iterable(zip_longest(*valid)))


def _valid(
    subject: OnnxSubject, changes: Iterator[Change]
) -> Iterator[tuple[str, str, str, OnnxSubject]]:
    for what, old, new, make in changes:
        try:
            settle(changed := make(), subject)
            onnx.checker.check_model(changed.model, full_check=True)
        except Exception:
            continue
        yield what, old, new, changed


def _fixed_shapes(subject: OnnxSubject) -> Iterator[Change]:
    if symbols(subject):
        yield "dimensions", "symbolic", "fixed", partial(tensors.fix_shapes, subject)


def _opset(model: onnx.ModelProto) -> int:
    return next(int(one.version) for one in model.opset_import if one.domain in ("", "ai.onnx"))


def _opsets(subject: OnnxSubject) -> Iterator[Change]:
    """Those nearest to its own in which one of the operators is defined otherwise."""
    own, used = _opset(subject.model), {node.op_type for node in subject.model.graph.node}
    schemas = onnx.defs.get_all_schemas_with_history()
    changes = sorted({schema.since_version for schema in schemas if schema.name in used})
    older = [version - 1 for version in changes[1:] if 7 < version <= own]

    def converted(opset: int) -> OnnxSubject:
        return OnnxSubject(with_opset(subject.model, opset), dict(subject.inputs))

    for opset in [version for version in changes if version > own][:1] + older[-1:]:
        yield "opset", str(own), str(opset), partial(converted, opset)


class _Attribute(NamedTuple):
    what: str
    value: Any
    default: Any
    is_given: bool
    formal: onnx.defs.OpSchema.Attribute
    setting: Callable[[Any], OnnxSubject]
    """Makes the model with another value. None leaves the attribute out."""


def _all_attributes(subject: OnnxSubject, focus: str) -> Iterator[_Attribute]:
    nodes = [node for _, node in graphs.walk(subject.model.graph)]

    def setting(position: int, name: str, value: Any) -> OnnxSubject:
        result = subject.copy()
        node = [node for _, node in graphs.walk(result.model.graph)][position]
        others = [attribute for attribute in node.attribute if attribute.name != name]
        new = [] if value is None else [helper.make_attribute(name, value)]
        graphs.refill(node.attribute, [*others, *new])
        return result

    for position, node in enumerate(nodes):
        is_wanted = len(nodes) <= FEW_NODES or _name(node) == focus
        if not is_wanted or node.op_type == "Constant" or not onnx.defs.has(node.op_type):
            continue
        given = {attribute.name: _plain(attribute) for attribute in node.attribute}
        schema = onnx.defs.get_schema(node.op_type, _opset(subject.model))
        for name, formal in sorted(schema.attributes.items()):
            what, default = (
                f"{node.op_type}.{name}" if nodes[1:] else name,
                _plain(formal.default_value),
            )
            change = partial(setting, position, name)
            yield _Attribute(what, given.get(name, default), default, name in given, formal, change)


def _defaults(subject: OnnxSubject, focus: str) -> Iterator[Change]:
    for one in _all_attributes(subject, focus):
        is_plain = isinstance(one.value, int | float | str | list)  # and not a tensor or a graph
        if is_plain and one.value != one.default and not one.formal.required:
            new = "its default" if one.default is None else str(one.default)
            yield one.what, str(one.value)[:100], new, partial(one.setting, None)


def _attributes(subject: OnnxSubject, focus: str, *, present: bool) -> Iterator[Change]:
    for one in _all_attributes(subject, focus):
        for new in _alternatives(one.value, one.formal.description):
            if one.is_given == present and new != one.default:
                yield one.what, str(one.value)[:100], str(new)[:100], partial(one.setting, new)


def _plain(attribute: onnx.AttributeProto) -> Any:
    value = helper.get_attribute_value(attribute) if attribute.type else None
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return value.decode() if isinstance(value, bytes) else value


def _alternatives(old: Any, description: str) -> list[Any]:
    match old:
        case str():  # a schema lists the choices only in its text
            words = (quoted or capitals for quoted, capitals in _CHOICE.findall(description))
            choices = dict.fromkeys(word for word in words if word.isupper() == old.isupper())
            return [word for word in choices if word != old][:3]
        case int():
            return [int(not old)]
        case float():
            return [2 * old or 1.0]
        case [int(), *_]:
            return [[1] * len(old) if set(old) != {1} else [2] * len(old)]
    return []


def _arrays(subject: OnnxSubject) -> dict[str, Array]:
    constants = subject.model.graph.initializer
    return subject.inputs | {tensor.name: numpy_helper.to_array(tensor) for tensor in constants}


def _replaced(subject: OnnxSubject, arrays: dict[str, Array]) -> OnnxSubject:
    result = subject.copy()
    graph = result.model.graph
    result.inputs |= {name: array for name, array in arrays.items() if name in result.inputs}
    for tensor in graph.initializer:
        if tensor.name in arrays:
            tensor.CopyFrom(numpy_helper.from_array(arrays[tensor.name], tensor.name))
    for value in graph.input:
        if value.name in arrays:
            declared, old = declare(value.name, arrays[value.name]), value.type.tensor_type.shape
            new = declared.type.tensor_type.shape
            for dim, was in zip(new.dim, old.dim, strict=False):
                if len(new.dim) == len(old.dim) and not was.HasField("dim_value"):
                    dim.CopyFrom(was)
            value.CopyFrom(declared)
    del graph.value_info[:]
    return result


def _dtypes(subject: OnnxSubject) -> Iterator[Change]:
    arrays = _arrays(subject)
    for dtype in dict.fromkeys(array.dtype for array in (subject.inputs or arrays).values()):
        usual = "int32" if dtype.kind in "biu" else "float32"
        for new in _OTHER_DTYPES.get(old := dtype.name, (usual,)):
            cast = {name: a.astype(new) for name, a in arrays.items() if a.dtype.name == old}
            yield "dtype", old, new, partial(_replaced, subject, cast)


def _shapes(subject: OnnxSubject) -> Iterator[Change]:
    """One axis of the first input longer, in every tensor of that extent; then other ranks."""
    data = {name: a for name, a in _arrays(subject).items() if name in subject.inputs or a.ndim > 1}

    def change(name: str, shapes: dict[str, tuple[int, ...]]) -> Change:
        arrays = {each: np.resize(data[each], shape) for each, shape in shapes.items()}
        old, new = str(data[name].shape), str(shapes[name])
        return f"shape of {name}", old, new, partial(_replaced, subject, arrays)

    for name, array in list(data.items())[:1]:
        for axis in range(-1, -min(array.ndim, 2) - 1, -1):
            extent, shapes = array.shape[axis], {}
            for other, each in data.items():
                if each.ndim >= -axis and each.shape[axis] == extent:
                    shapes[other] = (*each.shape[:axis], extent + 1, *each.shape[axis:][1:])
            yield change(name, shapes)
    for name, array in list(data.items())[:FEW_NODES]:
        yield change(name, {name: (1, *array.shape)})
        if array.shape[:1] == (1,):
            yield change(name, {name: array.shape[1:]})


def _constants(subject: OnnxSubject) -> Iterator[Change]:
    def frozen(name: str) -> OnnxSubject:
        result = subject.copy()
        graph = result.model.graph
        graph.initializer.append(numpy_helper.from_array(result.inputs.pop(name), name))
        graphs.refill(graph.input, [value for value in graph.input if value.name != name])
        return result

    if len(subject.model.graph.node) <= FEW_NODES:
        for name in (tensor.name for tensor in subject.model.graph.initializer):
            yield (
                f"kind of {name}",
                "a constant",
                "an input",
                partial(tensors.unfreeze, subject, [name]),
            )
        for name in subject.inputs:
            yield f"kind of {name}", "an input", "a constant", partial(frozen, name)


def _values(subject: OnnxSubject) -> Iterator[Change]:
    for name, array in list(_arrays(subject).items())[:FEW_NODES]:
        if array.dtype.kind not in "fi":
            continue
        if not np.isfinite(array).all():
            old, new, plain = "not all finite", "finite", np.nan_to_num(array, True, 1, 9, -9)
        elif (array < 0).any():
            old, new, plain = "some negative", "none negative", np.abs(array)
        elif array.dtype.kind == "f" and (array == 0).any():
            old, new, plain = "some zero", "none zero", array + 1
        else:
            continue
        arrays = {name: np.asarray(plain, array.dtype)}
        yield f"values of {name}", old, new, partial(_replaced, subject, arrays)
