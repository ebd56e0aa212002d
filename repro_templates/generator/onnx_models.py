"""Variants of a whole ONNX model, for the conditions under which it fails.

The model's tensors and attributes are the arguments of one Call, so the generator's own mutations
vary it. Each variant differs from the model in one thing that can be named.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from repro_templates.formats.onnx import graphs, tensors
from repro_templates.formats.onnx.diagnosis import node_name, subject_of, with_opset
from repro_templates.formats.onnx.evaluate import settle, symbols
from repro_templates.formats.onnx.subject import OnnxSubject, declare
from repro_templates.formats.protocol import Array, Arrays, Imported
from repro_templates.generator import onnx_calls, values
from repro_templates.generator.calls import CONSTANT, INPUT, Call, Parameter, Parameters, Tensor
from repro_templates.generator.mutations import mutations

FEW_NODES = 4
"""In a larger model, only the attributes of the suspected node are varied."""
LARGEST = 1 << 20
"""Bytes of a model and its inputs, since each variant is a copy."""
_MOST_TRIED = 30
"""Mutations of one kind. Most are invalid, and each costs a session of onnxruntime."""


class Variant(NamedTuple):
    what: str
    old: str
    new: str
    subject: OnnxSubject


Proposal = tuple[str, str, str, Callable[[], OnnxSubject]]
"""What is varied, its old value, its new one, and a way to make that model."""


def variants(imported: Imported, inputs: Arrays, focus: str) -> Iterator[Variant]:
    """The model as it is, then those with one change that ONNX's checker and runtime accept."""
    subject = subject_of(imported, inputs)
    if subject.model.ByteSize() + sum(array.nbytes for array in subject.inputs.values()) > LARGEST:
        return
    yield Variant("", "", "", subject)
    model, valid = _ModelAsCall(subject, focus), partial(_valid, subject)
    # What is unusual about a model is the likeliest to matter, so that is undone first.
    if symbols(subject):
        yield from valid(
            [("dimensions", "symbolic", "fixed", partial(tensors.fix_shapes, subject))]
        )
    yield from valid(model.defaults())

    def settings(*, given: bool) -> Iterator[Variant]:
        for name, parameter in model.parameters.items():
            if name not in model.call.data and (name in model.call.arguments) == given:
                yield from valid(model.settings(name), 3 if parameter.kind == "choice" else 1)

    kinds = [valid(model.dtypes()), settings(given=True), valid(_opsets(subject))]
    kinds += [valid(model.sources()), valid(model.shapes("extent")), valid(model.shapes("rank"))]
    kinds += [valid(model.fillings() if inputs else ()), settings(given=False)]
    # One of each kind in turn, since the time may run out.
    yield from filter(None, chain.from_iterable(zip_longest(*kinds)))


def _valid(subject: OnnxSubject, proposals: Iterable[Proposal], most: int = 2) -> Iterator[Variant]:
    """Up to `most` new values for each thing that is varied."""
    found, seen = Counter[tuple[str, str]](), set()
    for what, old, new, make in islice(proposals, _MOST_TRIED):
        if old == new or found[what, old] >= most or (what, old, new) in seen:
            continue
        try:
            settle(changed := make(), subject)
            onnx.checker.check_model(changed.model, full_check=True)
        except Exception:
            continue
        found[what, old] += 1
        seen.add((what, old, new))
        yield Variant(what, old[:100], new[:100], changed)


def _opsets(subject: OnnxSubject) -> Iterator[Proposal]:
    """Those nearest to its own in which one of the operators is defined otherwise."""
    own, used = (
        onnx_calls.opset_of(subject.model),
        {node.op_type for node in subject.model.graph.node},
    )
    changes = sorted({since for name in used for since in onnx_calls.versions().get(name, ())})
    older = [version - 1 for version in changes[1:] if 7 < version <= own]

    def converted(opset: int) -> OnnxSubject:
        return OnnxSubject(with_opset(subject.model, opset), dict(subject.inputs))

    for opset in [version for version in changes if version > own][:1] + older[-1:]:
        yield "opset", str(own), str(opset), partial(converted, opset)


class _ModelAsCall:
    """An argument's name ends in the schema's, by which the generator chooses its values."""

    def __init__(self, subject: OnnxSubject, focus: str) -> None:
        self._subject, graph = subject, subject.model.graph
        self.parameters: Parameters = {}
        self._tensors: dict[str, str] = {}
        """By argument, the tensor's name in the model."""
        self._attributes: dict[str, tuple[int, str]] = {}
        """By argument, the node's position and the attribute's name."""
        self._labels: dict[str, str] = {}
        self._arguments: dict[str, Any] = {}
        self._arrays = subject.inputs | {
            t.name: numpy_helper.to_array(t) for t in graph.initializer
        }
        nodes = [node for _, node in graphs.walk(graph)]
        self._is_small = len(nodes) <= FEW_NODES
        for position, node in enumerate(nodes):
            if node.op_type != "Constant" and node.op_type in onnx_calls.versions():
                is_wanted = self._is_small or node_name(node) == focus
                self._add(position, node, f"{node.op_type}." if nodes[1:] else "", is_wanted)
        self.call = Call("onnx", "", onnx_calls.opset_of(subject.model), self._arguments)

    def _add(self, position: int, node: onnx.NodeProto, prefix: str, is_wanted: bool) -> None:
        opset = onnx_calls.opset_of(self._subject.model)
        schema = onnx.defs.get_schema(node.op_type, opset)
        known = onnx_calls.parameters(Call("onnx", node.op_type, opset))
        for place, name in enumerate(node.input):
            formal = schema.inputs[min(place, len(schema.inputs) - 1)].name
            array, is_setting = self._arrays.get(name), known.get(formal, Parameter("")).is_setting
            if array is None or array.dtype.name not in values.DTYPES:
                continue
            if name not in self._tensors.values() and (is_wanted or not is_setting):
                key = f"{position}_{place}_{formal}"
                source = INPUT if name in self._subject.inputs else CONSTANT
                items = tuple(array.ravel().tolist())
                tensor = Tensor(array.dtype.name, array.shape, items, source, is_setting)
                self._arguments[key], self._tensors[key] = tensor, name
                self._labels[key] = prefix + formal if is_setting else name
                self.parameters[key] = Parameter(
                    "tensor", choices=values.DTYPES, group=key * is_setting, is_setting=is_setting
                )
        given = {attribute.name: attribute for attribute in node.attribute}
        for name in sorted(schema.attributes) if is_wanted else ():
            if known[name].kind not in ("", "tensor"):
                key = f"{position}_{name}"
                self.parameters[key], self._labels[key] = known[name], prefix + name
                self._attributes[key] = position, name
                self._arguments |= {key: onnx_calls.plain(given[name])} if name in given else {}

    def _mutants(self, way: str) -> Iterator[tuple[list[str], Call]]:
        """Each mutation of that kind, with the arguments that it changes."""
        for other in mutations(self.call, self.parameters, ()).get(way, ()):
            if changed := self._changed_in(other):
                yield changed, other

    def _changed_in(self, other: Call) -> list[str]:
        own, new = self.call.arguments, other.arguments
        # NaN is unequal to itself, but not within the very same tuple.
        return [name for name in own | new if own.get(name) != new.get(name)]

    def _proposal(self, what: str, old: object, new: object, other: Call) -> Proposal:
        return what, str(old), str(new), partial(self._model, other)

    def defaults(self) -> Iterator[Proposal]:
        for (name, *more), other in self._mutants("left out"):
            old, default = self.call.arguments[name], self.parameters[name].default
            if not more:
                new = "its default" if default is None else default
                yield self._proposal(self._labels[name], old, new, other)

    def settings(self, name: str) -> Iterator[Proposal]:
        default = self.parameters[name].default
        old = self.call.arguments.get(name, default)
        for _, other in self._mutants(name):
            if (new := other.arguments[name]) != default:
                yield self._proposal(
                    self._labels[name], "not set" if old is None else old, new, other
                )

    def dtypes(self) -> Iterator[Proposal]:
        """Only to a dtype of the same family, in which the values stay as they are."""
        for (name, *_), other in self._mutants("dtype"):
            old, new = self.call.tensors[name], other.tensors[name]
            if not old.is_setting and old.is_float == new.is_float and old.values == new.values:
                yield self._proposal("dtype", old.dtype, new.dtype, other)

    def sources(self) -> Iterator[Proposal]:
        kinds = {CONSTANT: "a constant", INPUT: "an input"}
        for (name, *more), other in self._mutants("source") if self._is_small else ():
            old, new = self.call.tensors[name].source, other.tensors[name].source
            if not more and new in kinds:
                what = f"kind of {self._tensors[name]}"
                yield self._proposal(what, kinds[old], kinds[new], other)

    def shapes(self, way: str) -> Iterator[Proposal]:
        for changed, other in self._mutants(way):
            if self._tensors.keys() >= {*changed}:
                old, new = (call.tensors[changed[0]].shape for call in (self.call, other))
                yield self._proposal(f"shape of {self._labels[changed[0]]}", old, new, other)

    def fillings(self) -> Iterator[Proposal]:
        for (name, *more), other in self._mutants("other values"):
            if not more and (oddity := _oddity(self.call.tensors[name])):
                old, new, has_it = oddity
                if not has_it(_array(other.tensors[name])):
                    yield self._proposal(f"values of {self._labels[name]}", old, new, other)

    def _model(self, other: Call) -> OnnxSubject:
        new, changed = other.arguments, self._changed_in(other)
        edited = {self._tensors[name]: new[name] for name in changed if name in self._tensors}
        result = _with_tensors(self._subject, edited)
        nodes = [node for _, node in graphs.walk(result.model.graph)]
        for key in (name for name in changed if name in self._attributes):
            position, name = self._attributes[key]
            kept = [each for each in nodes[position].attribute if each.name != name]
            added = [helper.make_attribute(name, new[key])] if key in new else []
            graphs.refill(nodes[position].attribute, [*kept, *added])
        return result


_ODDITIES = (
    ("not all finite", "finite", lambda array: not np.isfinite(array).all()),
    ("some negative", "none negative", lambda array: (array < 0).any()),
    ("some zero", "none zero", lambda array: array.dtype.kind == "f" and (array == 0).any()),
)


def _oddity(tensor: Tensor) -> tuple[str, str, Callable[[Array], Any]] | None:
    """What is most unusual about its values: in words, its opposite, and a test for it."""
    return next((each for each in _ODDITIES if each[2](_array(tensor))), None)


def _array(tensor: Tensor) -> Array:
    return np.resize(np.array(tensor.values, tensor.dtype), tensor.shape)


def _with_tensors(subject: OnnxSubject, edited: dict[str, Tensor]) -> OnnxSubject:
    """A symbolic dimension stays symbolic, unless the rank changes."""
    result = subject.copy()
    graph = result.model.graph
    declared = {value.name: value for value in graph.input}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for name, tensor in edited.items():
        array = _array(tensor)
        if tensor.source == CONSTANT:
            constants[name] = numpy_helper.from_array(array, name)
            declared.pop(name, None)
            result.inputs.pop(name, None)
            continue
        value = declare(name, array)
        new = value.type.tensor_type.shape.dim
        old = declared[name].type.tensor_type.shape.dim if name in declared else ()
        for dim, was in zip(new, old, strict=True) if len(new) == len(old) else ():
            if not was.HasField("dim_value"):
                dim.CopyFrom(was)
        declared[name], result.inputs[name] = value, array
        constants.pop(name, None)
    graphs.refill(graph.input, declared.values())
    graphs.refill(graph.initializer, constants.values())
    del graph.value_info[:]
    return result
