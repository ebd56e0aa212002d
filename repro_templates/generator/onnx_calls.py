"""Calls of ONNX's operators. They start from ONNX's node tests, and onnxruntime judges them."""

import importlib
import pkgutil
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random
from typing import Any

import numpy as np
import onnx

from repro_templates.arrays import FINE, difference
from repro_templates.formats.onnx.reference import RANDOM_OPERATORS, plain_session
from repro_templates.generator import values
from repro_templates.generator.arguments import AXIS, LONGEST_LIST, guessed
from repro_templates.generator.calls import (
    CONSTANT,
    INDEX,
    INPUT,
    SHAPE,
    USUAL_OPSET,
    Call,
    Parameter,
    Parameters,
    Tensor,
    literal,
)
from repro_templates.generator.frontend import Arrays, InvalidCall, ScriptParts

_OLDEST_OPSET = 7
"""onnxruntime runs none before it."""
_FIRST_WITH_NEGATIVE_AXES = 11
_ADD_AN_AXIS = ("Unsqueeze", "Flatten", "OneHot")
"""Their axis may lie beyond the rank of their input."""
_GUESSES = 60
_MOST_VALUES = 64
_KINDS = {"INT": "int", "INTS": "ints", "FLOAT": "float", "FLOATS": "floats", "TENSOR": "tensor"}
_NUMBER = re.compile(r"axis|group|batch_dims|^[kp]$|start|end|size|num_|sampling|ignore_index")
_DTYPE_CODE = re.compile(r"^to$|dtype$|datatype$")
_CHOICE = re.compile(r"""["'`]([a-z][a-z_]+)["'`]|\b([A-Z][A-Z_]{2,})\b|\b([a-z]+)(?=,| ?\(def)""")
_SCALAR = re.compile(r"must be a scalar|^(\(optional\) )?(a )?(scalar|0-D)\b(?! or)", re.I)
_SETTING = re.compile(
    r"scale$|zero_point|threshold$|^(min|max|roi|scales|depth|ratio|start|limit|delta)$"
)
_RELAX = (
    "from tvm.relax.frontend.onnx import from_onnx",
    "mod = from_onnx(model)",
    "mod = tvm.relax.transform.DecomposeOpsForInference()(mod)\n"
    'vm = tvm.relax.VirtualMachine(tvm.compile(mod, target="llvm"), tvm.cpu())\n'
    'result = vm["main"](*map(tvm.runtime.tensor, inputs.values()))',
)
_RELAY = (
    "from tvm.relay.frontend import from_onnx",
    "mod, _ = from_onnx(model, freeze_params=True)",
    'main = tvm.relay.create_executor("vm", mod, tvm.cpu(), "llvm").evaluate()\n'
    "result = main(*inputs.values())",
)


def warm_up() -> None:
    """`onnx.reference` loads all of its operators when it is first used."""
    list(references(Call("onnx", "Abs", USUAL_OPSET, {"X": Tensor("float32", (1,), (1.0,))})))
    versions()


@cache
def versions() -> dict[str, list[int]]:
    """By operator, the opsets that changed it."""
    found: dict[str, list[int]] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain and not schema.deprecated:
            found.setdefault(schema.name, []).append(schema.since_version)
    return {name: sorted(opsets) for name, opsets in found.items()}


@cache
def _opsets(operator: str) -> list[int]:
    """One for each version of the operator: the usual one first, and then the nearest to it."""
    changes = versions().get(operator, [])
    usual = max((v for v in changes if v <= USUAL_OPSET), default=None)
    opsets = {max(v, _OLDEST_OPSET) for v in changes if v != usual}
    if usual:
        is_current = not onnx.defs.get_schema(operator, USUAL_OPSET).deprecated
        opsets.add(USUAL_OPSET if is_current else usual)
    return sorted(opsets, key=lambda opset: (opset < USUAL_OPSET, abs(opset - USUAL_OPSET)))


def parameters(call: Call) -> Parameters:
    return _parameters(call.operator, call.form)


@cache
def _parameters(operator: str, opset: int) -> Parameters:
    schema = onnx.defs.get_schema(operator, opset)
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    found = {}
    for formal in schema.inputs:
        types = allowed.get(formal.type_str, [formal.type_str])
        dtypes = tuple(dtype for dtype in values.DTYPES if _type_name(dtype) in types)
        if dtypes:
            found[formal.name] = Parameter(
                "tensors" if formal.option.name == "Variadic" else "tensor",
                formal.option.name == "Optional",
                choices=dtypes,
                group=formal.type_str,
                is_setting=_is_list(formal.name, dtypes) or bool(_is_setting(operator, formal)),
            )
    for name, formal in sorted(schema.attributes.items()):
        default = plain(formal.default_value) if formal.default_value.type else None
        choices = _choices(name, formal, default)
        kind = "choice" if choices else _KINDS.get(formal.type.name, "")
        choices = values.DTYPES if kind == "tensor" else choices
        found[name] = Parameter(kind, not formal.required, default, choices, name, kind == "tensor")
    return found


def _is_list(name: str, dtypes: tuple[str, ...]) -> bool:
    """True for an input that holds a shape, axes or the like."""
    return set(dtypes) <= {"int32", "int64"} and not INDEX.search(name)


def _is_setting(operator: str, formal: Any) -> object:
    return "Normalization" not in operator and (
        _SETTING.search(formal.name) or _SCALAR.search(formal.description)
    )


def _type_name(dtype: str) -> str:
    return f"tensor({ {'float32': 'float', 'float64': 'double'}.get(dtype, dtype) })"


def _choices(name: str, formal: Any, default: Any) -> tuple[Any, ...]:
    """A schema lists the values of a string only in its text."""
    if formal.type.name == "STRING":
        words = ("".join(groups) for groups in _CHOICE.findall(formal.description))
        alike = (word for word in words if not default or word.isupper() == default.isupper())
        return tuple(dict.fromkeys(filter(None, [default, *alike])))
    if formal.type.name != "INT" or _NUMBER.search(name):
        return ()
    if _DTYPE_CODE.search(name):
        return tuple(int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(d))) for d in values.DTYPES)
    return (default,) if name in ("stash_type", "precision") else (0, 1)


def plain(attribute: Any) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _tensor(onnx.numpy_helper.to_array(value), is_setting=True)
    items = value if isinstance(value, list) else [value]
    items = [float(f"{item:.6g}") if isinstance(item, float) else item for item in items]
    items = [item.decode() if isinstance(item, bytes) else item for item in items]
    return items if isinstance(value, list) else items[0]


def _tensor(array: Any, is_setting: bool, turn: int = 0) -> Tensor:
    dtype, items = array.dtype.name, array.ravel()[:_MOST_VALUES].tolist()
    if dtype not in values.DTYPES:
        raise InvalidCall(f"NumPy has no {dtype}")
    if array.dtype.kind == "f":
        items = [float(f"{item:.6g}") for item in items]
        if not is_setting:  # Random digits would make a script long, and show nothing more.
            is_positive = array.size and array.min() >= 0 and turn
            items = [abs(v) if is_positive else v for v in values.ordinary(dtype, turn)]
    return Tensor(dtype, array.shape, tuple(items), CONSTANT if is_setting else INPUT, is_setting)


def opset_of(model: Any) -> int:
    """The version of ONNX's own operators that the model uses, or 0 if it names none."""
    return next((int(o.version) for o in model.opset_import if o.domain in ("", "ai.onnx")), 0)


def calls_in(model: Any, arrays: Mapping[str, Any]) -> Iterator[Call]:
    """A call for each node whose inputs are known: given in `arrays`, constant, or declared."""
    opset, graph = opset_of(model), model.graph
    known = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            known[node.output[0]] = onnx.numpy_helper.to_array(node.attribute[0].t)
    for value in (*graph.input, *graph.value_info):
        if (kind := value.type.tensor_type).elem_type and value.name not in known:
            shape = [min(d.dim_value, 64) if d.HasField("dim_value") else 2 for d in kind.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            known[value.name] = np.broadcast_to(np.ones((), dtype), shape)
    for node in graph.node:
        with suppress(Exception):  # such as a node with a sequence or a subgraph
            yield _call(node, opset, {**known, **arrays})


def _call(node: Any, opset: int, arrays: Mapping[str, Any]) -> Call:
    formals = onnx.defs.get_schema(node.op_type, opset).inputs
    known, arguments = _parameters(node.op_type, opset), {}
    for position, given in enumerate(node.input):
        name = formals[min(position, len(formals) - 1)].name
        if given:
            array, parameter = np.asarray(arrays[given]), known[name]
            is_setting = parameter.is_setting and array.ndim < 2 and array.size <= LONGEST_LIST
            name += f".{position}" if parameter.kind == "tensors" else ""
            arguments[name] = _tensor(array, is_setting, position)
    arguments |= {attribute.name: plain(attribute) for attribute in node.attribute}
    call = Call("onnx", node.op_type, opset, arguments, len(node.output))
    call.dumps()  # It raises for an attribute that is a graph.
    return call


def seeds(operator: str, rng: Random) -> list[Call]:
    bare = [Call("onnx", operator, opset) for opset in _opsets(operator)[:1]]
    random = [guessed(call, parameters(call), rng) for call in bare * _GUESSES]
    return node_test_calls(operator) + random


def node_test_calls(operator: str) -> list[Call]:
    """Those of ONNX's own tests, in the usual opset where that has their arguments."""
    found = []
    for case in _node_tests(operator) if _opsets(operator) else ():
        names = [value.name for value in case.model.graph.input]
        for call in calls_in(case.model, dict(zip(names, case.data_sets[0][0], strict=False))):
            usual = in_opset(_cropped(call), _opsets(operator)[0])
            found.append(usual if len(usual.arguments) == len(call.arguments) else call)
    return found


def _cropped(call: Call) -> Call:
    """Some tests of pooling have large images. Unequal extents show more, too."""
    if len(call.data) != 1 or "kernel_shape" not in call.arguments:
        return call
    ((name, tensor),) = call.data.items()
    shape = tuple(n if n <= 12 else 10 - axis for axis, n in enumerate(tensor.shape))
    return call.having({name: replace(tensor, shape=shape)})


def _node_tests(operator: str) -> list[Any]:
    """Importing the operator's own module of tests, and not all of them, saves many seconds."""
    from onnx.backend.test.case import node as node_tests

    wanted = operator.lower()
    for module in pkgutil.iter_modules(node_tests.__path__):
        name = module.name.replace("_", "")
        if name in (wanted, f"{wanted}op") or (len(name) > 8 and wanted.startswith(name)):
            with suppress(Exception), np.errstate(all="ignore"):
                importlib.import_module(f"{node_tests.__name__}.{module.name}")
    cases = node_tests._NodeTestCases
    return [case for case in cases if [n.op_type for n in case.model.graph.node] == [operator]]


def forms(call: Call) -> Iterator[Call]:
    return (in_opset(call, opset) for opset in _opsets(call.operator) if opset != call.form)


def in_opset(call: Call, opset: int) -> Call:
    """An attribute may be an input there, or the other way round. What it lacks is left out."""
    known, arguments = _parameters(call.operator, opset), {}
    old, new = (onnx.defs.get_schema(call.operator, each).inputs for each in (call.form, opset))
    renamed = {a.name: b.name for a, b in zip(old, new, strict=False) if a.name not in known}
    for given, value in call.arguments.items():
        name, dot, member = given.partition(".")
        name = renamed.get(name, name) if name in call.data or dot else name
        if not (parameter := known.get(name)):
            continue
        if isinstance(value, Tensor) and not parameter.kind.startswith("tensor"):
            value = value.items if parameter.kind.endswith("s") else (value.items or [0])[0]
        elif parameter.kind == "tensor" and not isinstance(value, Tensor):
            items = value if isinstance(value, list) else [value]
            dtype = "float32" if any(isinstance(item, float) for item in items) else "int64"
            shape = (len(items),) if isinstance(value, list) else ()
            value = Tensor(dtype, shape, tuple(items), CONSTANT, is_setting=True)
        arguments[name + dot + member] = value
    return replace(call, form=opset, arguments=arguments)


def _model_code(call: Call) -> str:
    schema = onnx.defs.get_schema(call.operator, call.form)
    names = [each for formal in schema.inputs for each in call.members(formal.name) or [""]]
    while names and not names[-1]:
        names.pop()
    tensors = {name.replace(".", ""): call.tensors[name] for name in names if name}
    attributes = "".join(
        f", {name}=numpy_helper.from_array({value.code()})"
        if isinstance(value, Tensor)
        else f", {name}={literal(value)}"
        for name, value in call.arguments.items()
        if name in schema.attributes
    )
    operands = [name.replace(".", "") for name in names]
    outputs = [f"out{number}" for number in range(call.outputs)]
    nodes = [f"helper.make_node({call.operator!r}, {operands}, {outputs}{attributes})"]
    inputs = {name: each for name, each in tensors.items() if each.source == INPUT}
    for name, each in tensors.items():
        if each.source == SHAPE:
            inputs[f"like_{name}"] = Tensor("float32", tuple(each.items), (1.0,))
            nodes.insert(0, f"helper.make_node('Shape', ['like_{name}'], [{name!r}])")
    constants = [
        f"numpy_helper.from_array({each.code()}, {name!r})"
        for name, each in tensors.items()
        if each.source == CONSTANT
    ]
    arrays = ", ".join(f"{name!r}: {each.code()}" for name, each in inputs.items())
    return f"""inputs = {{{arrays}}}
graph = helper.make_graph(
    [{", ".join(nodes)}],
    "graph",
    [{", ".join(_declaration(name, each) for name, each in inputs.items())}],
    [{", ".join(f"helper.make_empty_tensor_value_info({name!r})" for name in outputs)}],
    [{", ".join(constants)}],
)
opsets = [helper.make_opsetid("", {call.form})]
model = helper.make_model(graph, opset_imports=opsets, ir_version={8 if int(call.form) < 19 else 9})
model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)"""


def _declaration(name: str, tensor: Tensor) -> str:
    element = onnx.TensorProto.DataType.Name(
        onnx.helper.np_dtype_to_tensor_dtype(np.dtype(tensor.dtype))
    )
    shape = [f"n{n}" if axis in tensor.symbolic else n for axis, n in enumerate(tensor.shape)]
    return f"helper.make_tensor_value_info({name!r}, onnx.TensorProto.{element}, {shape})"


def _built(call: Call) -> tuple[Any, dict[str, Any]]:
    names = {"np": np, "onnx": onnx, "helper": onnx.helper, "numpy_helper": onnx.numpy_helper}
    exec(_model_code(call), names)
    return names["model"], names["inputs"]


def _session(model: Any) -> Any:
    """None if onnxruntime lacks the operator for this dtype or opset."""
    try:
        return plain_session(model)
    except Exception as error:
        if "NOT_IMPLEMENTED" in str(error):
            return None
        raise


def references(call: Call) -> Iterator[Arrays]:
    from onnx.reference import ReferenceEvaluator  # Slow, and conditions do without it.

    _check_rules(call)
    model, inputs = _built(call)
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": call.form}
    onnx.checker.check_node(model.graph.node[-1], context)
    # Of most operators, `onnx.reference` knows only the newest version.
    is_old = any(int(call.form) < since <= USUAL_OPSET for since in versions()[call.operator])
    if session := _session(model):
        first = session.run(None, inputs)
        if "kernel_shape" in call.arguments and 0 in first[0].shape[2:]:
            raise InvalidCall("the kernel is larger than the padded input")
        yield first
    elif is_old:
        raise InvalidCall("no reference has this version of the operator")
    else:
        _check_in_float32(call)
    with np.errstate(all="ignore"):
        second = [np.asarray(each) for each in ReferenceEvaluator(model).run(None, inputs)]
    if not is_old or all(difference(*pair)[0] in FINE for pair in zip(second, first, strict=True)):
        yield second


def _check_in_float32(call: Call) -> None:
    """`onnx.reference` checks little, so onnxruntime must at least accept the rest of the call."""
    own = next((each.dtype for each in call.data.values()), "")
    alike = {n: values.as_dtype(t, "float32") for n, t in call.data.items() if t.dtype == own}
    model, inputs = _built(call.having(alike))
    plain_session(model).run(None, inputs)


def _check_rules(call: Call) -> None:
    """Rules that ONNX states only in words, and that the references do not enforce."""
    given, known = call.arguments, parameters(call)
    axes = [axis for name, axis in _axes(call) if name not in call.tensors]
    formals = onnx.defs.get_schema(call.operator, call.form).inputs
    scalars = [given[f.name] for f in formals if f.name in given and _SCALAR.search(f.description)]
    lists = [
        given[f.name]
        for f in formals
        if f.name in given and _is_list(f.name, known[f.name].choices)
        if not re.search("scalar|0-D", f.description, re.IGNORECASE)
    ]
    data = list(call.data.values())
    shape = given["shape"].items if given.get("allowzero") and "shape" in call.tensors else []
    broken = (
        call.operator.startswith(RANDOM_OPERATORS) or given.get("training_mode"),
        int(call.form) < _FIRST_WITH_NEGATIVE_AXES and any(axis < 0 for axis in axes),
        _has_axis_out_of_range(call),
        _has_choice_of_later_opset(call),
        any(each.source == SHAPE and len(each.shape) != 1 for each in call.tensors.values()),
        # The slope is broadcast to the data, and never the other way round.
        call.operator == "PRelu" and np.broadcast_shapes(*(t.shape for t in data)) != data[0].shape,
        any(tensor.shape for tensor in scalars),
        any(len(tensor.shape) != 1 for tensor in lists),
        given.get("auto_pad", "NOTSET") != "NOTSET" and "pads" in given,
        0 in shape and -1 in shape,
        call.operator in ("Conv", "ConvTranspose") and _has_wrong_bias(call),
        call.operator == "BitShift" and any(n > 7 for n in data[-1].values),
        call.operator in ("Div", "Mod") and not data[-1].is_float and 0 in data[-1].items,
        any(name.partition(".")[0] not in known for name in given),
    )
    if any(broken):
        raise InvalidCall("ONNX forbids it, or leaves its result open")


def _has_axis_out_of_range(call: Call) -> bool:
    """onnxruntime returns an empty result before it has looked at the axis."""
    if call.operator in _ADD_AN_AXIS or not call.data:
        return False
    rank = max(len(each.shape) for each in call.data.values())
    return any(not -rank <= axis < rank for _, axis in _axes(call))


def _axes(call: Call) -> Iterator[tuple[str, Any]]:
    """Each axis that the call names, with the argument that holds it."""
    for name, value in call.arguments.items():
        if AXIS.search(name):
            held = value.items if isinstance(value, Tensor) else value
            yield from ((name, axis) for axis in (held if isinstance(held, list) else [held]))


def _has_choice_of_later_opset(call: Call) -> bool:
    """onnxruntime takes the same words in every opset."""
    opsets = (call.form, versions()[call.operator][-1])
    own, newest = (onnx.defs.get_schema(call.operator, each).attributes for each in opsets)
    return any(
        value in newest[name].description and value not in own[name].description
        for name, value in call.arguments.items()
        if isinstance(value, str) and name in own and name in newest
    )


def _has_wrong_bias(call: Call) -> bool:
    weights = call.tensors["W"].shape
    channels = (
        weights[0] if call.operator == "Conv" else weights[1] * call.arguments.get("group", 1)
    )
    return "B" in call.tensors and call.tensors["B"].shape != (channels,)


def reference_code(call: Call) -> str:
    runner = "onnxruntime.InferenceSession(model.SerializeToString())"
    if not _session(_built(call)[0]):
        runner = "onnx.reference.ReferenceEvaluator(model)"
    return f"expected = {runner}.run(None, inputs)"


def code(call: Call, dialect: str = "relax") -> ScriptParts:
    importer, convert, run = _RELAY if dialect == "relay" else _RELAX
    imports = ("import numpy as np", "import onnx.reference", "import onnxruntime", "import tvm")
    return ScriptParts(
        imports="\n".join([*imports, "from onnx import helper, numpy_helper", importer]),
        model=_model_code(call),
        convert=convert,
        run=run,
        returns_tuple=call.outputs > 1,
    )
