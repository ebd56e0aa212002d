"""Whether a TFLite model is valid, and what LiteRT computes for it."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib import metadata
from typing import Any

from repro_templates.formats.protocol import Arrays, InvalidInput, Reference

IMPORTERS: Mapping[str, str] = {"tvm.relax.frontend.tflite:from_tflite": "relax"}
_KERNELS = {
    "LiteRT": "BUILTIN_WITHOUT_DEFAULT_DELEGATES",
    "LiteRT's reference kernels": "BUILTIN_REF",
}
_RANDOM = {"RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"}
_OUT_OF_RANGE = re.compile(r"out of (bounds|range)|has_only_positive|division by 0", re.I)
_MISFIT = re.compile(r"not broadcastable|num_input_elements != num_output_elements")
_LACKS_OPERATOR = re.compile("Registration failed")
STEPS_APART = 2
"""Fixed-point and float arithmetic may round one quantized operator's result so far apart."""
SHARE_APART = 0.1
"""Of a result's range: the mean error that rounding may reach after several such operators."""


def install() -> None:
    pass


def content(model: Any) -> bytes:
    """The file that a `tflite.Model` reads from."""
    return bytes(model._tab.Bytes)


def interpreter(content: bytes, kernels: str = _KERNELS["LiteRT"]) -> Any:
    """One thread, and no delegate, which may compute in another precision."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    resolver = OpResolverType[kernels]
    return Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=resolver)


def run(content: bytes, inputs: Arrays, kernels: str = _KERNELS["LiteRT"]) -> Arrays:
    """On a new interpreter, since a model may keep state, which TVM's function does not."""
    runner = interpreter(content, kernels)
    feeds = list(zip(runner.get_input_details(), inputs, strict=True))
    for details, array in feeds:
        if tuple(details["shape"]) != array.shape:
            runner.resize_tensor_input(details["index"], array.shape)
    runner.allocate_tensors()
    for details, array in feeds:
        runner.set_tensor(details["index"], array)
    try:
        runner.invoke()
    except RuntimeError as error:
        if _OUT_OF_RANGE.search(str(error)):
            raise InvalidInput(str(error)) from error
        raise
    return [runner.get_tensor(details["index"]) for details in runner.get_output_details()]


def versions(model: Any) -> dict[str, str]:
    found = {}
    for name in ("tflite", "ai-edge-litert"):
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def damage(content: bytes) -> str | None:
    """Why LiteRT cannot read the file. An operator that it lacks is no fault of the file's."""
    try:
        interpreter(content)
    except ValueError as error:
        return None if _LACKS_OPERATOR.search(str(error)) else str(error).strip()
    return None


def flaw(model: Any) -> str | None:
    """LiteRT words a kernel that it lacks much like a bad model, so only shapes count."""
    try:
        interpreter(content(model)).allocate_tensors()
    except Exception as error:
        if _MISFIT.search(str(error)):
            return re.sub(r"\S+\.(?:cc|h):\d+ ", "", str(error))
    return None


def references(model: Any) -> Iterator[Reference]:
    from tflite.utils import BUILTIN_OPCODE2NAME

    codes = (model.OperatorCodes(i).BuiltinCode() for i in range(model.OperatorCodesLength()))
    if _RANDOM.isdisjoint(map(BUILTIN_OPCODE2NAME.get, codes)):
        for name, kernels in _KERNELS.items():
            with contextlib.suppress(Exception):
                interpreter(content(model), kernels)
                yield Reference(name, partial(run, content(model), kernels=kernels))


def allowance(model: Any) -> tuple[float, str]:
    """Weights in half precision are widened exactly, so only the depth counts."""
    return min(10, max(1, model.Subgraphs(0).OperatorsLength() / 10)), ""


def only_rounding(
    model: Any, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
) -> bool | None:
    """LiteRT computes quantized operators in fixed point, and TVM in floats."""
    import numpy as np

    graph = model.Subgraphs(0)
    if not any(_scale(graph.Tensors(i)) for i in range(graph.TensorsLength())):
        return None
    wanted = run(content(model), inputs)
    for position, (got, want) in enumerate(zip(outputs, wanted, strict=True)):
        is_quantized = _scale(graph.Tensors(graph.Outputs(position)))
        if got.shape != want.shape:
            return False
        if not want.size or not (is_quantized or want.dtype.kind == "f"):
            continue  # a position or a truth value, which one step can change
        exact = want.astype("float64")
        error = np.abs(got - exact)
        if is_quantized and graph.OperatorsLength() == 1:
            apart = error.max() > STEPS_APART * 256 ** (want.itemsize - 1)
        else:
            size = np.ptp(exact) if is_quantized else np.abs(exact).max()
            apart = not error.mean() <= max(SHARE_APART * size, STEPS_APART * bool(is_quantized))
        if apart:
            return False
    return True


def _scale(tensor: Any) -> bool:
    return bool((quantization := tensor.Quantization()) and quantization.ScaleLength())
