"""Polygraphy's check, run with TVM's Python: exits 1 if MODEL is valid and shows the bug.

Usage: check_model.py MODEL [TEXT]. The bug is an error that contains TEXT, or else a result that
differs from onnxruntime's. Like `tvm-repro minimize`, it takes only a model that the full ONNX
check and onnxruntime accept.
"""

import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime


def inputs_for(model: Any) -> dict[str, Any]:
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = {}
    for value in model.graph.input:
        tensor = value.type.tensor_type
        shape = [dim.dim_value or 1 for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        data = (
            np.random.RandomState(0).standard_normal(shape) if dtype.kind == "f" else np.ones(shape)
        )
        if value.name not in constants:
            inputs[value.name] = np.asarray(data).astype(dtype)
    return inputs


def shows_bug(path: str, text: str | None) -> bool:
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        inputs = inputs_for(model)
        expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    except Exception:
        return False

    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    try:
        mod = tvm.relax.transform.DecomposeOpsForInference()(from_onnx(model))
        executable = tvm.compile(mod, target="llvm")
        if text:
            return False
        machine = tvm.relax.VirtualMachine(executable, tvm.cpu())
        results = machine["main"](*map(tvm.runtime.tensor, inputs.values()))
        actual = [result.numpy() for result in (results if len(expected) > 1 else [results])]
    except Exception as error:
        return text is not None and text in str(error)
    return any(
        got.shape == want.shape and not np.allclose(got, want, rtol=1e-3, atol=1e-3, equal_nan=True)
        for got, want in zip(actual, expected, strict=True)
    )


if __name__ == "__main__":
    sys.exit(shows_bug(sys.argv[1], sys.argv[2] if sys.argv[2:] else None))
