"""Import an ONNX model, compile it, run it, and compare with onnxruntime.

python -m repro_templates.onnx_model MODEL [--frontend relax|relay] [--target T]
    [--shape [INPUT=]1,3,224,224]... [--pass NAME]... [--keep-params] [--no-compare]
"""

import argparse
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tvm

# Small, since they may be indices; 0 last, as they may divide.
INTEGERS = (range(1, 3), range(1, 2), range(1))


def load(path: str) -> Any:
    advice = "Please export it again, and attach it in a zip with any external data."
    try:
        model = onnx.load(path, format="protobuf")
    except Exception as error:
        sys.exit(f"{path} cannot be read as an ONNX model ({error}). {advice}")
    if not model.ir_version or not model.graph.output:
        sys.exit(f"{path} is not an ONNX model, as it holds no graph. {advice}")
    return model


def make_inputs(model: Any, shapes: list[str], integers: range = INTEGERS[0]) -> dict[str, Any]:
    """Random inputs. An open dimension comes from the first shape that fits, or else is 1."""
    rng = np.random.default_rng(0)
    weights = {tensor.name for tensor in model.graph.initializer}
    offers = [
        (n, [int(d) for d in s.split(",")]) for n, _, s in (x.rpartition("=") for x in shapes)
    ]
    inputs = {}
    for value in model.graph.input:
        if value.name in weights:
            continue
        declared = [
            d.dim_value if d.HasField("dim_value") else -1 for d in value.type.tensor_type.shape.dim
        ]
        fitting = (
            shape
            for name, shape in sorted(offers, key=lambda offer: offer[0] != value.name)
            if len(shape) == len(declared)
            and all(d in (-1, size) for d, size in zip(declared, shape, strict=True))
        )
        shape = next(fitting, [1 if d < 0 else d for d in declared])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if dtype.kind in "iub":
            values = range(2) if dtype.kind == "b" else integers
            data = rng.integers(values.start, values.stop, shape)
        else:
            data = rng.standard_normal(shape)
        inputs[value.name] = np.asarray(data).astype(dtype)
    return inputs


def valid_inputs(path: str, model: Any, shapes: list[str]) -> dict[str, Any]:
    """TVM does not check indices, so one that is out of bounds would look like its bug."""
    inputs = make_inputs(model, shapes)
    if any(data.dtype.kind in "iu" for data in inputs.values()):
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        with suppress(Exception):
            session = onnxruntime.InferenceSession(path, options)
            for integers in INTEGERS:
                with suppress(Exception):
                    session.run(None, tried := make_inputs(model, shapes, integers))
                    return tried
    return inputs


def run_relax(model: Any, inputs: dict[str, Any], options: argparse.Namespace) -> list[Any]:
    from tvm import relax
    from tvm.relax.frontend.onnx import from_onnx

    shapes = {name: list(data.shape) for name, data in inputs.items()} if options.shape else None
    mod = from_onnx(model, shape_dict=shapes, keep_params_in_input=options.keep_params)
    mod, params = relax.frontend.detach_params(mod)
    for name in ["DecomposeOpsForInference", *options.passes]:
        mod = getattr(relax.transform, name)()(mod)
    executable = getattr(tvm, "compile", relax.build)(mod, target=options.target)
    device = device_for(options.target)
    tensor = getattr(tvm.runtime, "tensor", None) or tvm.nd.array
    arrays = [*inputs.values(), *(weight.numpy() for weight in params.get("main", []))]
    main = relax.VirtualMachine(executable, device)["main"]
    return flatten(main(*[tensor(array, device) for array in arrays]))


def run_relay(model: Any, inputs: dict[str, Any], options: argparse.Namespace) -> list[Any]:
    from tvm import relay

    shapes = {name: data.shape for name, data in inputs.items()}
    mod, params = relay.frontend.from_onnx(model, shapes, freeze_params=not options.keep_params)
    for name in options.passes:
        mod = getattr(relay.transform, name)()(relay.transform.InferType()(mod))
    with tvm.transform.PassContext(opt_level=3):
        executable = relay.vm.compile(mod, target=options.target, params=params)
    machine = tvm.runtime.vm.VirtualMachine(executable, device_for(options.target))
    return flatten(machine.run(*inputs.values()))


def device_for(target: str) -> Any:
    return tvm.cpu() if target.split()[0] in ("llvm", "c") else tvm.device(target.split()[0])


def flatten(result: Any) -> list[Any]:
    if hasattr(result, "numpy"):
        return [result.numpy()]
    if isinstance(result, int | float) or "Shape" in type(result).__name__:
        return [np.array(result if isinstance(result, int | float) else list(result))]
    return [array for item in result for array in flatten(item)]


def compare(path: str, inputs: dict[str, Any], results: list[Any]) -> None:
    try:
        expected = onnxruntime.InferenceSession(path).run(None, inputs)
    except Exception as error:
        sys.exit(f"There is no reference result, as onnxruntime refuses the model: {error}")
    expected = [a for item in expected for a in (item if isinstance(item, list) else [item])]
    np.testing.assert_equal(len(results), len(expected), "The number of outputs differs")
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_equal(got.shape, want.shape, "The shape differs from onnxruntime's")
        np.testing.assert_equal(got.dtype, want.dtype, "The dtype differs from onnxruntime's")
        tolerance = {"float16": 1e-2, "float32": 1e-3, "float64": 1e-6}.get(want.dtype.name, 0)
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    print("TVM agrees with onnxruntime.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--frontend", choices=["relax", "relay"], default="relax")
    parser.add_argument("--target", default="llvm")
    parser.add_argument("--shape", action="append", default=[])
    parser.add_argument("--pass", dest="passes", action="append", default=[])
    parser.add_argument("--keep-params", action="store_true")
    parser.add_argument("--no-compare", action="store_true")
    options = parser.parse_args()
    model = load(options.model)
    inputs = valid_inputs(options.model, model, options.shape)
    results = (run_relay if options.frontend == "relay" else run_relax)(model, inputs, options)
    if not options.no_compare:
        compare(options.model, inputs, results)


if __name__ == "__main__":
    main()
