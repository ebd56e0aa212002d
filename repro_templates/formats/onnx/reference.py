"""Whether an ONNX model is valid, and what it should compute."""

import contextlib
import copy
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from repro_templates.arrays import difference, flatten
from repro_templates.formats import Arrays, InvalidInput, Reference
from repro_templates.patching import wrap

IMPORTERS = {"tvm.relax.frontend.onnx:from_onnx": "relax", "tvm.relay.frontend:from_onnx": "relay"}
RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")
# The last bit of an input can move the results of these by a whole step.
_STEPS = {
    *("Round", "Floor", "Ceil", "Sign", "Cast", "CastLike", "Mod", "ThresholdedRelu", "Shrink"),
    *("ArgMax", "ArgMin", "TopK", "Hardmax", "NonMaxSuppression", "NonZero", "Unique"),
    *("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"),
    *("QuantizeLinear", "DynamicQuantizeLinear"),
}
_DATA_DEPENDENT = {"Resize", "Upsample", "Range", "OneHot", "Dropout", "If", "Loop"}
_LARGEST_DRY_RUN = 1 << 20
_FLOAT16, _DOUBLE, _BFLOAT16 = 10, 11, 16
_FLOATS = (1, _FLOAT16, _DOUBLE)
_OLDEST_RUNTIME_IR = 10
_TOO_NEW = re.compile(
    r"Unsupported model IR version|support for domain ai.onnx is till opset (\d+)"
)
_OUT_OF_RANGE = re.compile(r"out of (data )?(bounds|range)|invalid indic|must be within", re.I)
_LACKING = re.compile(r"NOT_IMPLEMENTED|not a registered function|No Op registered")
_LARGEST_FOR_PYTHON = 50
"""Nodes. `onnx.reference` is plain Python, and would take minutes over a real network."""


def install() -> None:
    wrap("onnxruntime:InferenceSession.__init__", _open_session)


def _open_session(original: Callable[..., Any], session: Any, *args: Any, **kwargs: Any) -> None:
    """`make_model` stamps an IR version and an opset that the onnxruntime of its day may refuse."""
    source, *rest = args or [kwargs.pop("path_or_bytes")]
    for _ in range(2):
        try:
            original(session, source, *rest, **kwargs)
            return
        except Exception as error:
            if not (refusal := _TOO_NEW.search(str(error))):
                raise
        import onnx

        is_path = isinstance(source, str | os.PathLike)
        model = onnx.load(source) if is_path else onnx.load_from_string(source)
        source = _restamped(model, int(refusal[1] or 0)).SerializeToString()
    original(session, source, *rest, **kwargs)


def _restamped(model: Any, newest_opset: int) -> Any:
    """An opset is lowered only if all of the model's operators were already in the older one."""
    import onnx

    model.ir_version = min(model.ir_version, _OLDEST_RUNTIME_IR)
    standard = [node.op_type for node in model.graph.node if not node.domain]
    for opset in model.opset_import:
        if opset.domain in ("", "ai.onnx") and 0 < newest_opset < opset.version:
            with contextlib.suppress(onnx.defs.SchemaError):
                for operator in standard:
                    onnx.defs.get_schema(operator, newest_opset)
                opset.version = newest_opset
    return model


def plain_session(model: Any) -> Any:
    """onnxruntime as a reference: no optimizations of its own, one thread, and silent."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def versions(model: Any) -> dict[str, str]:
    """By their folders, since onnxruntime may be imported only later, as the reference."""
    packages = Path(str(sys.modules["tvm"].__file__)).parents[1]
    found = {
        name: folder.stem.partition("-")[2]
        for name in ("onnx", "onnxruntime")
        for folder in packages.glob(f"{name}-*.dist-info")
    }
    if opsets := getattr(model, "opset_import", None):
        found["ONNX IR"] = str(model.ir_version)
        found["opsets"] = ", ".join(f"{o.domain} {o.version}".strip() for o in opsets)
    return found


def flaw(model: Any) -> str | None:
    """Each tool refuses some sound models, so onnxruntime and one of ONNX's own must agree."""
    import onnx

    if not isinstance(model, onnx.ModelProto) or model.ir_version > onnx.IR_VERSION:
        return None
    if any(opset.version > onnx.defs.onnx_opset_version() for opset in model.opset_import):
        return None
    feeds = _ones(model)
    try:
        session = plain_session(model)
        if feeds is not None:
            session.run(None, feeds)
        return None
    except Exception as error:
        refusal = _gist(error)
        if _LACKING.search(str(error)) or _TOO_NEW.search(refusal):
            return None
    try:
        onnx.checker.check_model(model, full_check=True)
        if feeds is not None:
            from onnx.reference import ReferenceEvaluator

            ReferenceEvaluator(model).run(None, feeds)
    except (
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        ValueError,
        IndexError,
    ):
        return refusal
    return None


def _ones(model: Any) -> dict[str, Any] | None:
    """Inputs for a small model whose validity cannot depend on them: floats of fixed shapes."""
    import numpy as np
    import onnx

    weights = {tensor.name for tensor in model.graph.initializer}
    types = {v.name: v.type.tensor_type for v in model.graph.input if v.name not in weights}
    shapes = {name: [d.dim_value for d in kind.shape.dim] for name, kind in types.items()}
    floats = all(kind.elem_type in _FLOATS and kind.HasField("shape") for kind in types.values())
    small = all(0 < math.prod(shape) <= _LARGEST_DRY_RUN for shape in shapes.values())
    depends = any(node.op_type in _STEPS | _DATA_DEPENDENT for node in model.graph.node)
    if not (floats and small) or depends or len(model.graph.node) > _LARGEST_FOR_PYTHON:
        return None
    dtype = onnx.helper.tensor_dtype_to_np_dtype
    return {name: np.ones(shapes[name], dtype(kind.elem_type)) for name, kind in types.items()}


def _gist(error: Exception) -> str:
    return re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(?:cc|h):\d+ ", "", str(error))


def _feeds(model: Any, inputs: Arrays) -> dict[str, Any]:
    """Weights that TVM kept as parameters come last, and the model has them already."""
    weights = {tensor.name for tensor in model.graph.initializer}
    names = [value.name for value in model.graph.input if value.name not in weights]
    return dict(zip(names, inputs[: len(names)], strict=True))


def _run(runner: Any, model: Any, inputs: Arrays) -> Arrays:
    import numpy as np

    try:
        # onnx.reference follows naive formulas. Where they overflow, it has no opinion.
        with np.errstate(all="ignore", over="raise"):
            return flatten(runner.run(None, _feeds(model, inputs)))
    except Exception as error:
        if _OUT_OF_RANGE.search(str(error)):
            raise InvalidInput(_gist(error)) from error
        raise


def references(model: Any) -> Iterator[Reference]:
    if any(node.op_type.startswith(RANDOM_OPERATORS) for node in model.graph.node):
        return
    with contextlib.suppress(Exception):
        yield Reference("onnxruntime", partial(_run, plain_session(model), model))
    if len(model.graph.node) <= _LARGEST_FOR_PYTHON:
        with contextlib.suppress(Exception):
            from onnx.reference import ReferenceEvaluator

            yield Reference("onnx.reference", partial(_in_python, ReferenceEvaluator(model), model))


def _in_python(evaluator: Any, model: Any, inputs: Arrays) -> Arrays:
    """`onnx.reference` has bugs. Where ONNX's own shape inference refutes it, it has no opinion."""
    import onnx

    results, bare = _run(evaluator, model, inputs), copy.deepcopy(model)
    del bare.graph.value_info[:]
    for output in bare.graph.output:
        output.ClearField("type")
    outputs = onnx.shape_inference.infer_shapes(bare).graph.output
    # A sequence among the results has been flattened, so they no longer pair up.
    for output, result in (
        zip(outputs, results, strict=True) if len(outputs) == len(results) else ()
    ):
        extents = zip(output.type.tensor_type.shape.dim, getattr(result, "shape", ()), strict=False)
        if any(dim.HasField("dim_value") and dim.dim_value != extent for dim, extent in extents):
            raise ValueError(f"its shape {result.shape} is not the one that ONNX infers")
    return results


def allowance(model: Any) -> tuple[float, str]:
    """Rounding adds up with depth, and half precision anywhere limits a float32 result too."""
    casts = [a.i for node in model.graph.node for a in node.attribute if a.name == "to"]
    inputs = [value.type.tensor_type.elem_type for value in model.graph.input]
    types = {*casts, *inputs, *(tensor.data_type for tensor in model.graph.initializer)}
    precision = "bfloat16" if _BFLOAT16 in types else "float16" if _FLOAT16 in types else ""
    if not precision and _DOUBLE in types:
        # onnx.reference computes some operators in float32 whatever it is given.
        names = (reference.name for reference in references(model))
        precision = "" if next(names, "") == "onnxruntime" else "float32"
    return min(10, max(1, len(model.graph.node) / 10)), precision


def only_rounding(
    model: Any, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
) -> bool | None:
    """Give each step what TVM gave it. If the reference then agrees, no step is at fault.

    So a wrong rule for ties stays a bug: there the two disagree over the very same number.
    """
    import onnx

    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    steps = [node for node in graph.node if node.op_type in _STEPS]
    read = {name for node in steps for name in node.input}
    cuts = [
        v for v in graph.value_info if v.name in read and v.type.tensor_type.elem_type in _FLOATS
    ]
    if not cuts:
        return False if any(node.op_type != "Cast" for node in steps) else None
    graph.output.extend(cuts)
    ours = run_in_tvm(model)[len(outputs) :]

    for value, array in zip(cuts, ours, strict=True):
        graph.initializer.append(onnx.numpy_helper.from_array(array, f"{value.name}.tvm"))
    names = {value.name for value in cuts}
    for node in steps:
        node.input[:] = [f"{name}.tvm" if name in names else name for name in node.input]
    model.ir_version = max(model.ir_version, 4)  # before it, a weight had to be an input too
    wanted = next(references(model)).run(inputs)
    pairs = zip([*outputs, *ours], wanted, strict=True)
    return all(difference(*pair, *allowance(model))[0] in ("equal", "rounding") for pair in pairs)
