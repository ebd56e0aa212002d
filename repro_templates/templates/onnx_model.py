"""Import an ONNX model, compile it, run it, and compare with onnxruntime.

python -m repro_templates.templates.onnx_model MODEL [--frontend relax|relay] [--target T]
    [--shape [INPUT=]1,3,224,224]... [--exact-shape NAME=DIMS]...
    [--pass NAME]... [--keep-params] [--no-compare]
"""

import argparse
import itertools
import sys
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
import onnxruntime
import tvm

from repro_templates import compat
from repro_templates.templates.snippets.options import parse_options

# Small, since they may be indices; 0 last, as they may divide.
INTEGERS = (range(1, 3), range(1, 2), range(1))
# For open dimensions: the batch's size, and the sizes that the others take in turn. Unequal sizes
# above 1 show the most bugs, but a model may need them equal, larger, or 1.
OPEN_SIZES = (
    *((2, (7, 5, 11, 3)), (2, (8,)), (2, (32, 64)), (2, (2,))),
    *((1, (7, 5, 11, 3)), (1, (8,)), (1, (64,)), (1, (224,)), (1, (1,))),
)


def load(path: str) -> Any:
    advice = "Please export it again, and attach it in a zip with any external data."
    try:
        model = onnx.load(path, format="protobuf")
    except Exception as error:
        sys.exit(f"{path} cannot be read as an ONNX model ({error}). {advice}")
    if not model.ir_version or not model.graph.output:
        sys.exit(f"{path} is not an ONNX model, as it holds no graph. {advice}")
    return model


def declared_shapes(model: Any) -> dict[str, list[Any]]:
    """By input. An open dimension is its name, or else its axis as text."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return {
        value.name: [
            d.dim_value
            if d.HasField("dim_value") and d.dim_value >= 0
            else d.dim_param or f"#{axis}"
            for axis, d in enumerate(value.type.tensor_type.shape.dim)
        ]
        for value in model.graph.input
        if value.name not in weights
    }


def offered(declared: dict[str, list[Any]], offer: str, *, by_name: bool) -> dict[str, list[int]]:
    """The inputs, and the named dimension, that `[NAME=]DIMS` fits."""
    name, _, text = offer.rpartition("=")
    shape = [int(extent) for extent in text.split(",")]
    if len(shape) == 1 and any(name in dims for dims in declared.values()):
        return {name: shape}
    return {
        input: shape
        for input, dims in declared.items()
        if (input == name or not by_name)
        and len(dims) == len(shape)
        and all(isinstance(d, str) or d == size for d, size in zip(dims, shape, strict=True))
    }


def choose_shapes(model: Any, offers: list[str], sizes: Any) -> dict[str, list[int]]:
    """Each input has the first shape offered for it, or else the first that fits, or else ours."""
    declared, asked = declared_shapes(model), dict[str, list[int]]()
    loose = [offer for offer in offers if not offered(declared, offer, by_name=True)]
    for offer in sorted(offers, key=loose.__contains__):
        asked = offered(declared, offer, by_name=offer not in loose) | asked
    known = {name: shape[0] for name, shape in asked.items() if name not in declared}
    for name, dims in declared.items():
        known = dict(zip(dims, asked.get(name, ()), strict=False)) | known
    others = itertools.cycle(sizes[1])
    for dims in declared.values():
        for axis, dim in enumerate(dims):
            if dim not in known:
                known[dim] = dim if isinstance(dim, int) else next(others) if axis else sizes[0]
    return {name: asked.get(name) or [known[d] for d in dims] for name, dims in declared.items()}


def make_inputs(
    model: Any, shapes: list[str], integers: range = INTEGERS[0], sizes: Any = OPEN_SIZES[-1]
) -> dict[str, Any]:
    rng, chosen = np.random.default_rng(0), choose_shapes(model, shapes, sizes)
    inputs = {}
    for value in (value for value in model.graph.input if value.name in chosen):
        shape = chosen[value.name]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        if dtype.kind in "iub":
            values = range(2) if dtype.kind == "b" else integers
            data = rng.integers(values.start, values.stop, shape)
        else:
            data = rng.standard_normal(shape)
        inputs[value.name] = np.asarray(data).astype(dtype)
    return inputs


def valid_inputs(path: str, model: Any, shapes: list[str]) -> dict[str, Any]:
    """The first that onnxruntime takes: a stray index or size would look like a bug of TVM's."""
    inputs = make_inputs(model, shapes)
    has_integers = any(data.dtype.kind in "iu" for data in inputs.values())
    choices = {str(choose_shapes(model, shapes, sizes)): sizes for sizes in OPEN_SIZES}
    if has_integers or len(choices) > 1:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        with suppress(Exception):
            session = onnxruntime.InferenceSession(path, options)
            for sizes in choices.values():
                for integers in INTEGERS if has_integers else INTEGERS[:1]:
                    with suppress(Exception):
                        session.run(None, tried := make_inputs(model, shapes, integers, sizes))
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
    executable = compat.find("tvm.compile")(mod, target=options.target)
    device = device_for(options.target)
    tensor = compat.find("tvm.runtime.tensor")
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
    if isinstance(result, int | float):
        return [np.array(result)]
    if "Shape" in type(result).__name__:
        return [np.array(list(result), "int64")]
    return [array for item in result for array in flatten(item)]


def reference_for(path: str) -> Any:
    try:
        return onnxruntime.InferenceSession(path)
    except Exception as error:
        if "NOT_IMPLEMENTED" not in str(error):
            raise
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(onnx.load(path, format="protobuf"))


def compare(path: str, inputs: dict[str, Any], results: list[Any]) -> None:
    try:
        expected = reference_for(path).run(None, inputs)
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
    options = parse_options(__doc__, "relay")
    model = load(options.model)
    for offer in options.exact_shape:
        if not offered(declared := declared_shapes(model), offer, by_name=True):
            sys.exit(f"The shape {offer} fits none of the model's inputs, which are {declared}")
    # Only a report's own shapes go to the importer: ours must not hide a bug with open ones.
    inputs = valid_inputs(options.model, model, [*options.exact_shape, *options.shape])
    print("Input shapes:", {name: data.shape for name, data in inputs.items()})
    results = (run_relay if options.frontend == "relay" else run_relax)(model, inputs, options)
    if not options.no_compare:
        compare(options.model, inputs, results)


if __name__ == "__main__":
    main()
