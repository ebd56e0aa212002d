"""Check one element-wise ONNX operator on one dtype against onnxruntime.

python -m repro_templates.one_operator OPERATOR DTYPE [--frontend relax|relay] [--opset N]
"""

import argparse
import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tvm

from repro_templates import compat


def make_model(operator: str, dtype: str, opset: int) -> tuple[Any, dict[str, Any]]:
    if not onnx.defs.has(operator):
        sys.exit(f"ONNX has no operator named {operator}.")
    schema = onnx.defs.get_schema(operator, opset)
    count = 2 if schema.max_input > 100 else schema.min_input
    # Both signs and no zero; what lies outside an operator's domain is NaN on both sides.
    values = np.array([[0.25, -0.5, 0.75, 1.5], [-2.5, 3, -4, 7]])
    if np.dtype(dtype).kind != "f":
        values = values > 0 if dtype == "bool" else values * 4
    values = np.abs(values) if dtype.startswith("uint") else values
    inputs = {f"x{i}": np.roll(values, 3 * i).astype(dtype) for i in range(count)}
    element = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node(operator, list(inputs), ["y"])],
        operator,
        [onnx.helper.make_tensor_value_info(name, element, values.shape) for name in inputs],
        [onnx.helper.make_empty_tensor_value_info("y")],
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return onnx.shape_inference.infer_shapes(model), inputs


def run_relax(model: Any, inputs: dict[str, Any]) -> Any:
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    executable = compat.find("tvm.compile")(from_onnx(model), target="llvm")
    tensor = compat.find("tvm.runtime.tensor")
    return relax.VirtualMachine(executable, tvm.cpu())["main"](*map(tensor, inputs.values()))


def run_relay(model: Any, inputs: dict[str, Any]) -> Any:
    from tvm import relay

    mod, _ = relay.frontend.from_onnx(model)
    return relay.create_executor("graph", mod, tvm.cpu(), "llvm").evaluate()(*inputs.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operator")
    parser.add_argument("dtype")
    parser.add_argument("--frontend", choices=["relax", "relay"], default="relax")
    parser.add_argument("--opset", type=int, default=20)
    options = parser.parse_args()
    model, inputs = make_model(options.operator, options.dtype, options.opset)
    try:
        want = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]
    except Exception as error:
        sys.exit(f"There is no reference result, as onnxruntime refuses the model: {error}")
    got = (run_relay if options.frontend == "relay" else run_relax)(model, inputs).numpy()
    assert got.dtype == want.dtype, f"TVM gives {got.dtype}, and onnxruntime {want.dtype}"
    assert got.shape == want.shape, f"TVM gives {got.shape}, and onnxruntime {want.shape}"
    tolerance = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-7}.get(want.dtype.name, 0)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    print("TVM agrees with onnxruntime.")


if __name__ == "__main__":
    main()
