"""What eager PyTorch computes for an ExportedProgram, or for a graph of FX or Dynamo."""

import copy
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import ModuleType
from typing import Any

from repro_templates.arrays import flatten
from repro_templates.formats.protocol import Arrays, InvalidInput, Reference, Unspecified
from repro_templates.formats.torch import binding
from repro_templates.patching import when_imported, wrap

_FRONTEND = "tvm.relax.frontend.torch"
IMPORTERS: Mapping[str, str] = {
    f"{_FRONTEND}:from_exported_program": "relax",
    f"{_FRONTEND}:from_fx": "relax",
    f"{_FRONTEND}.dynamo:from_fx": "relax",
}
# The last bit of an input can move the results of these by a whole step.
_STEPS = {
    *("round", "floor", "ceil", "trunc", "sign", "fmod", "remainder", "mod", "floor_divide"),
    *("floordiv", "argmax", "argmin", "eq", "ne", "gt", "ge", "lt", "le", "threshold", "bucketize"),
}
_ORDERS = {"topk", "sort", "argsort", "kthvalue", "median", "mode"}
_FORBIDDEN = re.compile(r"out of (bounds|range)|ZeroDivision|Class values must", re.I)
_MISFIT = re.compile(r"shape|size|dimension|channels", re.I)

_at_import: dict[int, tuple[Any, object]] = {}
"""By id: the model, which keeps the id its own, and its state when TVM read it."""
_declared: dict[int, Any] = {}
"""By the model's id, the shapes and dtypes that `from_fx` was told."""


def install() -> None:
    for place in IMPORTERS:
        wrap(place, _note_import)
    when_imported(f"{_FRONTEND}.dynamo", _bind_late)


def _bind_late(dynamo: ModuleType) -> None:
    """The backend holds its own name for the compiler, which the probes would not see."""
    vars(dynamo)["relax_build"] = lambda *a, **k: sys.modules["tvm"].relax.build(*a, **k)


def _note_import(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    model = args[0] if args else kwargs.get("model", kwargs.get("exported_program"))
    if hasattr(model, "graph"):
        layout = kwargs.get("default_image_layout", "NCHW")
        is_plain = layout == "NCHW" and not kwargs.get("custom_convert_map")
        _at_import[id(model)] = model, _state(model) if is_plain else None
        info = args[1] if len(args) > 1 else kwargs.get("input_info")
        _declared[id(model)] = info if is_plain else None
    return original(*args, **kwargs)


def _state(model: Any) -> object:
    """A graph shares its weights and its submodules with a model that the script may go on with."""
    try:
        arrays = map(binding.to_array, binding.weights(model).values())
        modes = [module.training for module in binding.graph_module(model).modules()]
        return modes, [zlib.crc32(array.tobytes()) for array in arrays]
    except Exception:  # such as sparse or fake weights
        return None


def _operations(model: Any) -> list[Any]:
    graphs = (m.graph for m in binding.graph_module(model).modules() if hasattr(m, "graph"))
    return [node for graph in graphs for node in graph.nodes if node.op.startswith("call_")]


def versions(model: Any) -> dict[str, str]:
    return {"torch": str(sys.modules["torch"].__version__)} if "torch" in sys.modules else {}


def flaw(model: Any) -> str | None:
    """`from_fx` takes the script's word for the shapes, which the model may not accept."""
    import numpy as np

    try:
        declared = [(s, str(dtype).removeprefix("torch.")) for s, dtype in _declared[id(model)]]
        inputs = [np.ones([int(extent) for extent in s], dtype) for s, dtype in declared]
    except Exception:
        return None
    try:
        _run(model, inputs)
    except Exception as error:
        if type(error) is RuntimeError and _MISFIT.search(str(error)):
            return str(error).partition("\n")[0]
    return None


def references(model: Any) -> Iterator[Reference]:
    if not hasattr(model, "graph"):
        return
    state = _state(model)
    is_as_imported = state is not None and _at_import.get(id(model), (None, state))[1] == state
    names = map(binding.operator_name, _operations(model))
    if is_as_imported and not any("empty" in name for name in names):
        yield Reference("PyTorch", partial(_run, model))


def _run(model: Any, inputs: Arrays) -> Arrays:
    import torch

    _check_weights(model, inputs[len(binding.user_inputs(model)) :])

    class Eager(torch.fx.Interpreter):  # type: ignore[misc]
        def run_node(self, node: Any) -> Any:
            if node.op.startswith("call_"):
                _check_specified(node, *self.fetch_args_kwargs_from_env(node))
            return super().run_node(node)

        def fetch_attr(self, target: str) -> Any:
            return own(super().fetch_attr(target))

    def own(value: Any) -> Any:
        """The script's buffers must not change, whatever the model does to them."""
        is_buffer = isinstance(value, torch.Tensor) and not isinstance(value, torch.nn.Parameter)
        return copy.deepcopy(value, copies) if is_buffer else value

    copies: dict[int, Any] = {}
    eager = Eager(binding.graph_module(model))
    eager.extra_traceback = False
    bound = {node: own(value) for node, value in binding.bind(model, inputs).items()}
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        before = torch.get_rng_state()
        try:
            results = eager.run(initial_env=bound, enable_io_processing=False)
        except (IndexError, RuntimeError) as error:
            if _FORBIDDEN.search(str(error)) and "Dimension" not in str(error):
                raise InvalidInput(str(error).partition("\n")[0]) from error
            raise
        if not torch.equal(before, torch.get_rng_state()):
            raise Unspecified("the model draws random numbers, as dropout does without `eval()`")
    outputs = binding.user_outputs(model, results)
    return flatten([binding.to_array(o) if torch.is_tensor(o) else o for o in outputs])


def _check_weights(model: Any, given: Arrays) -> None:
    """Parameters kept as inputs come last, in the importer's order, and may have been swapped."""
    import numpy as np

    named = list(model.named_parameters())
    order = named if binding.is_exported(model) else sorted(named, key=lambda pair: pair[0])
    own = [binding.to_array(parameter) for _, parameter in order] if given else []
    if len(given) != len(own) or not all(map(np.array_equal, given, own)):
        raise ValueError("TVM was given other weights than the model's")


def _check_specified(node: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    name = binding.operator_name(node)
    if _learns_statistics(node, name, args, kwargs):
        raise Unspecified("a batch norm is in training mode, as it is without `eval()`")
    if name in _ORDERS and not kwargs.get("stable") and _gives_positions(node, name):
        values, axis = _ranked(name, *args, **kwargs)
        if values.ndim and (values.diff(dim=axis) == 0).any():
            raise Unspecified(f"{name} may order equal values in any way")


def _ranked(name: str, input: Any, *args: Any, **kwargs: Any) -> tuple[Any, int]:
    """The values that compete for a place in the result, in order along the axis."""
    parameters = ("k", "dim", "largest") if name in ("topk", "kthvalue") else ("dim",)
    given = dict(zip(parameters, args, strict=False)) | kwargs
    axis = given.get("dim", -1)
    if name != "topk" or not input.ndim:
        return input.sort(axis).values, axis
    places = min(given["k"] + 1, input.shape[axis])
    return input.topk(places, axis, given.get("largest", True)).values, axis


def _learns_statistics(node: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """TVM compiles for inference, so a batch norm that was left in training mode differs."""
    if node.op == "call_module":
        modules = node.graph.owning_module.get_submodule(node.target).modules()
        return any(m.training and getattr(m, "running_mean", None) is not None for m in modules)
    if "batch_norm" not in name:
        return False
    from torch.fx.operator_schemas import normalize_function

    call = normalize_function(node.target, args, kwargs, normalize_to_only_use_kwargs=True)
    given = call.kwargs if call else kwargs
    is_training = given.get("training") or "with_update" in name
    # With no running statistics, as in an instance norm, `eval()` changes nothing.
    return bool(is_training) and given.get("running_mean") is not None


def _gives_positions(node: Any, name: str) -> bool:
    return name == "argsort" or any(
        user.args[1:] not in ((0,), ("values",)) and (user.users or user.op == "output")
        for user in node.users
    )


def allowance(model: Any) -> tuple[float, str]:
    """Rounding adds up with depth, and half precision anywhere limits a float32 result too."""
    nodes = _operations(model)
    values = [*map(binding.example, model.graph.nodes), *binding.weights(model).values()]
    words = {str(getattr(value, "dtype", "")) for value in values}
    words |= {str(a) for node in nodes for a in (node.target, *node.args, *node.kwargs.values())}
    words |= {str(dtype) for _, dtype in _declared.get(id(model)) or ()}
    words = {word.removeprefix("torch.") for word in words}
    is_half = words & {"float16", "half"}
    precision = "bfloat16" if "bfloat16" in words else "float16" if is_half else ""
    if not precision and words & {"float32", "float"}:
        precision = "float32"
    return min(10, max(1, len(nodes) / 10)), precision


def only_rounding(
    model: Any, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
) -> bool | None:
    """Steps that read the inputs themselves got the very same numbers on both sides."""
    operations = _operations(model)
    steps = [node for node in operations if binding.operator_name(node) in _STEPS]
    read = [source for node in operations for source in node.all_input_nodes]
    return False if steps and all(source.op == "placeholder" for source in read) else None
