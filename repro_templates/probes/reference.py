"""Checks each Relax result against onnxruntime, or else against the unoptimized module."""

import sys
from typing import Any

from repro_templates.probes.arrays import UNSTATED, difference, flatten
from repro_templates.probes.recorder import Execution, Recorder

RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial")
# Passes that are meant to change the numbers.
INEXACT_PASSES = ("MixedPrecision", "Gradient", "Quantiz", "FastMath", "ForTraining")
_FLOAT16, _BFLOAT16 = 10, 16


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


def _of_onnxruntime(model: Any, inputs: list[Any]) -> list[Any]:
    if any(node.op_type.startswith(RANDOM_OPERATORS) for node in model.graph.node):
        raise ValueError("the model is random")
    # `make_model` stamps an IR version that the onnxruntime of its day may refuse.
    older = type(model)()
    older.CopyFrom(model)
    older.ir_version = min(model.ir_version, 10)
    session = plain_session(older)
    names = [value.name for value in session.get_inputs()]
    return flatten(session.run(None, dict(zip(names, inputs[: len(names)], strict=True))))


def _of_unoptimized(execution: Execution) -> list[Any]:
    tvm = sys.modules["tvm"]
    tensor = getattr(tvm.runtime, "tensor", None) or tvm.nd.array
    compiled = execution.compiled
    machine = tvm.relax.VirtualMachine(compiled.again(compiled.lineage.origin), tvm.cpu())
    return flatten(machine[execution.function](*map(tensor, execution.inputs)))


def _allowance(model: Any) -> tuple[float, str]:
    """Rounding adds up with depth, and half precision anywhere limits a float32 result too."""
    if model is None:
        return UNSTATED, ""
    casts = [a.i for node in model.graph.node for a in node.attribute if a.name == "to"]
    inputs = [value.type.tensor_type.elem_type for value in model.graph.input]
    types = {*casts, *inputs, *(tensor.data_type for tensor in model.graph.initializer)}
    precision = "bfloat16" if _BFLOAT16 in types else "float16" if _FLOAT16 in types else ""
    return min(10, max(1, len(model.graph.node) / 10)), precision


def install(recorder: Recorder, options: None) -> None:
    def check(execution: Execution) -> None:
        lineage = execution.compiled.lineage
        model = lineage.imported.model if lineage.imported else None
        if not (model or lineage.passes):
            return
        if any(word in str(step) for step in lineage.passes for word in INEXACT_PASSES):
            return
        against = "onnxruntime" if model else "unoptimized"
        try:
            wanted = (
                _of_onnxruntime(model, execution.inputs) if model else _of_unoptimized(execution)
            )
            pairs = list(zip(execution.outputs, wanted, strict=True))
        except Exception as error:
            recorder.emit("packages", {"no reference result": f"{against}: {error}"[:300]})
            return
        for got, want in pairs:
            if got is None or want is None:
                continue
            result, detail = difference(got, want, *_allowance(model), recorder.input_shapes)
            if result in ("equal", "rounding") and got.shape != want.shape:
                result, detail = "shape", f"shape {got.shape}, expected {want.shape}"
            elif result in ("equal", "rounding") and got.dtype != want.dtype:
                result, detail = "dtype", f"dtype {got.dtype}, expected {want.dtype}"
            recorder.compared(against, result, detail)

    recorder.on_execution.append(check)
