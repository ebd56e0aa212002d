"""One-node ONNX models to try for an operator, each written as a plain script.

ONNX's own node tests give valid models to start from. The report's words vary them.
"""

import argparse
import ast
import contextlib
import importlib
import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case import node as node_tests

from repro_templates.arrays import FINE, difference
from repro_templates.formats.onnx.reference import references

_USUAL_OPSET = 18
_SEEDS = 3
_MOST_UNNAMED = 10
_LONGEST_LITERAL = 36
_SPECIAL = {
    "nan": (["np.nan", "1", "-2"], ["1", "-2", "np.nan"], ["np.nan"]),
    "inf": (["np.inf", "1", "-np.inf", "-2"], ["-np.inf"], ["np.inf"]),
    "zero": (["-0.0", "0.0", "1"], ["-0.0"]),
    "extreme": (["100", "-100", "1"], ["1e30", "-1e30", "1e-30", "1"]),
}
_RUN = {
    "relax": """mod = from_onnx(model)
vm = tvm.relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())
got = vm["main"](*map(tvm.runtime.tensor, inputs.values()))""",
    "relay": """mod, _ = from_onnx(model, freeze_params=True)
got = tvm.relay.create_executor("vm", mod, tvm.cpu(), "llvm").evaluate()(*inputs.values())""",
}
_IMPORTERS = {"relax": "tvm.relax.frontend.onnx", "relay": "tvm.relay.frontend"}
_REFERENCES = {
    "onnxruntime": (
        "import onnxruntime",
        "onnxruntime.InferenceSession(model.SerializeToString())",
    ),
    "onnx.reference": ("import onnx.reference", "onnx.reference.ReferenceEvaluator(model)"),
}


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int, ...]
    values: str
    """Code for the values that fill it, over and over."""
    is_constant: bool


@dataclass(frozen=True)
class Variant:
    operator: str
    opset: int
    attributes: dict[str, Any]
    inputs: tuple[Input | None, ...]
    outputs: int
    what: str = "ordinary values"
    is_named: bool = True
    """False for values that the report does not speak of. A fault there is another bug."""

    def filled(self, values: str, what: str, is_named: bool = True) -> "Variant":
        first, *others = self.inputs
        assert first
        inputs = (replace(first, values=values), *others)
        return replace(self, inputs=inputs, what=what, is_named=is_named)


def _model_code(variant: Variant) -> str:
    def arrays(constant: bool) -> str:
        chosen = (one for one in variant.inputs if one and one.is_constant == constant)
        made = "{0.name!r}: np.resize(np.array({0.values}).astype({0.dtype!r}), {0.shape})"
        return "{" + ", ".join(map(made.format, chosen)) + "}"

    names = [one.name if one else "" for one in variant.inputs]
    outputs = [f"y{number}" for number in range(variant.outputs)]
    attributes = "".join(f", {name}={value!r}" for name, value in variant.attributes.items())
    return f"""inputs = {arrays(False)}
constants = {arrays(True)}
graph = helper.make_graph(
    [helper.make_node({variant.operator!r}, {names}, {outputs}{attributes})],
    "one_node",
    [helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape) for n, a in inputs.items()],
    [helper.make_empty_tensor_value_info(name) for name in {outputs}],
    [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
)
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", {variant.opset})], ir_version=8)
model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)"""  # noqa: E501


def _built(variant: Variant) -> tuple[Any, list[Any]]:
    names: dict[str, Any] = {"np": np, "onnx": onnx, "helper": onnx.helper}
    exec(_model_code(variant), names)
    return names["model"], list(names["inputs"].values())


def is_valid(variant: Variant) -> bool:
    """Our own guess must leave no doubt: every reference that takes the model gives one result."""
    model, inputs = _built(variant)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": variant.opset}
    onnx.checker.check_node(model.graph.node[0], context)
    first, *others = references(model)
    wanted = first.run(inputs)
    for other in others:
        with contextlib.suppress(Exception):  # it lacks this form of the operator
            pairs = zip(other.run(inputs), wanted, strict=True)
            if any(difference(a, b, 10, "float32")[0] not in FINE for a, b in pairs):
                return False
    return True


def script(variant: Variant, frontend: str) -> str:
    imports, reference = _REFERENCES[next(references(_built(variant)[0])).name]
    half = any(one and one.dtype == "float16" for one in variant.inputs)
    tolerance = "rtol=2e-2, atol=2e-2" if half else "rtol=1e-3, atol=1e-4"
    signs = "\nnp.testing.assert_array_equal(np.signbit(got), np.signbit(want))"
    return f"""import numpy as np
import onnx
{imports}
import tvm
from onnx import helper
from {_IMPORTERS[frontend]} import from_onnx

{_model_code(variant)}
want = {reference}.run(None, inputs)[0]
{_RUN[frontend]}
got = got{"[0]" if variant.outputs > 1 else ""}.numpy()
assert got.shape == want.shape, f"shape {{got.shape}}, expected {{want.shape}}"
np.testing.assert_allclose(got, want, {tolerance}){signs * (variant.what == "zero")}
"""


def _node_tests(operator: str) -> list[Any]:
    """Importing one module of tests, and not all, saves many seconds."""
    for module in pkgutil.iter_modules(node_tests.__path__):
        if module.name.replace("_", "") in (operator.lower(), f"{operator.lower()}op"):
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                importlib.import_module(f"{node_tests.__name__}.{module.name}")
    cases = node_tests._NodeTestCases
    return [case for case in cases if [n.op_type for n in case.model.graph.node] == [operator]]


def _plain(attribute: Any) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    return ast.literal_eval(repr(value.decode() if isinstance(value, bytes) else value))


def _from_test(case: Any, opset: int | None) -> Variant:
    (node,) = case.model.graph.node
    since = onnx.defs.get_schema(node.op_type).since_version
    older = [
        s.since_version for s in onnx.defs.get_all_schemas_with_history() if s.name == node.op_type
    ]
    opset = opset or min(since, max(_USUAL_OPSET, min(older)))
    opset = max(opset, _USUAL_OPSET) if opset == since else opset
    schema = onnx.defs.get_schema(node.op_type, opset)
    newest = onnx.defs.get_schema(node.op_type).inputs
    attributes = {a.name: _plain(a) for a in node.attribute}
    arrays = iter(case.data_sets[0][0])
    inputs: list[Input | None] = []
    for position, name in enumerate(node.input):
        array = np.asarray(next(arrays)) if name else None
        formal = newest[min(position, len(newest) - 1)]
        if array is not None and formal.name in schema.attributes:  # an attribute in this opset
            attributes[formal.name] = array.tolist()
        elif array is not None:
            is_option = formal.option.name == "Optional" or formal.type_str != newest[0].type_str
            values = repr(np.nan_to_num(array).ravel()[:_LONGEST_LITERAL].tolist())
            inputs.append(Input(name, array.dtype.name, array.shape, values, is_option))
        elif formal.name not in schema.attributes:
            inputs.append(None)
    return Variant(node.op_type, opset, attributes, tuple(inputs), len(node.output))


def _seeds(options: argparse.Namespace) -> list[Variant]:
    """The tests that share most with the report, and among those the plainest."""
    told = {word.lower() for each in (*options.set, *options.word) for word in each.split("=")}
    seeds = []
    for case in _node_tests(options.operator):
        with contextlib.suppress(Exception):  # such as one with a tensor as an attribute
            seeds.append(_from_test(case, options.opset))

    def rank(seed: Variant) -> tuple[int, int]:
        own = {str(part).lower() for pair in seed.attributes.items() for part in pair}
        is_empty = any(one and 0 in one.shape and not one.is_constant for one in seed.inputs)
        return -len(own & told - {"0", "1"}), len(seed.attributes) + 9 * is_empty

    usual = [seed for seed in seeds if seed.inputs and seed.inputs[0]]
    usual.sort(key=lambda seed: (*rank(seed), seed.inputs[0].dtype != "float32"))  # type: ignore[union-attr]
    return usual[:_SEEDS]


def _as_told(seed: Variant, options: argparse.Namespace) -> Iterator[Variant]:
    known = onnx.defs.get_schema(seed.operator, seed.opset).attributes
    settings: dict[str, list[Any]] = {}
    for name, _, text in (each.partition("=") for each in options.set):
        with contextlib.suppress(KeyError, ValueError, SyntaxError):
            kind = known[name].type.name
            value = text if kind == "STRING" else ast.literal_eval(text.title())
            settings.setdefault(name, []).append(
                {"INT": int, "FLOAT": float}.get(kind, lambda v: v)(value)
            )
    for name in set(options.word) & set(known) - set(settings):
        settings |= {name: [1, 0]} if known[name].type.name == "INT" else {}
    told = seed.attributes | {name: values[0] for name, values in settings.items()}
    others = [told | {name: value} for name, values in settings.items() for value in values[1:]]
    assert seed.inputs[0]
    own = seed.inputs[0].dtype
    for dtype in sorted(options.dtype, key=lambda dtype: dtype == "float32") or [own]:
        inputs = tuple(replace(i, dtype=dtype) if i and i.dtype == own else i for i in seed.inputs)
        for attributes in (told, *others):
            yield replace(seed, attributes=attributes, inputs=inputs)


def _varied(base: Variant, options: argparse.Namespace) -> Iterator[Variant]:
    first = base.inputs[0]
    assert first
    # Casting what does not fit is undefined.
    is_float = first.dtype.startswith("float") and not base.operator.startswith(("Cast", "Quant"))
    special = [
        base.filled(f"[{', '.join(values)}]", kind, kind in options.values)
        for kind, choices in (_SPECIAL if is_float else {}).items()
        for values in choices
    ]
    emptied = (
        replace(i, shape=(0, *i.shape[1:])) if i and i.shape == first.shape else i
        for i in base.inputs
    )
    special.append(
        replace(base, inputs=(*emptied,), what="empty", is_named="empty" in options.values)
    )
    signed = "[1, 4, 2, 7, 3]" if first.dtype[0] in "ub" else "[1.5, -2, 3, -4.25, 5, -1, 2]"
    mixed = base.filled(signed, "values of both signs")
    yield from (variant for variant in special if variant.is_named)
    if options.number and is_float:
        yield base.filled(f"[{', '.join(options.number)}]", "the numbers in the report")
    yield from (base, mixed)
    for name in base.attributes:
        fewer = {key: value for key, value in base.attributes.items() if key != name}
        yield replace(mixed, attributes=fewer, what=f"{name} left out")
    for position, optional in enumerate(mixed.inputs):
        if position and optional:
            rest = mixed.inputs[position + 1 :]
            fewer_inputs = (*mixed.inputs[:position], *((None, *rest) if rest else ()))
            yield replace(mixed, inputs=fewer_inputs, what=f"{optional.name} left out")
    yield from (variant for variant in special if not variant.is_named)


def variants(options: argparse.Namespace) -> Iterator[Variant]:
    """What the report names comes first. Some are invalid: ask `is_valid`."""
    bases = [base for seed in _seeds(options) for base in _as_told(seed, options)]
    every = [variant for base in bases for variant in _varied(base, options)]
    distinct: dict[str, Variant] = {}
    for variant in sorted(every, key=lambda variant: not variant.is_named):
        distinct.setdefault(_model_code(variant), variant)
    named = sum(variant.is_named for variant in distinct.values())
    return islice(distinct.values(), named + _MOST_UNNAMED)
