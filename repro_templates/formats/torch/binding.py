"""Which value each placeholder of a captured graph has, given the arguments of TVM's function."""

from typing import Any

from repro_templates.formats.protocol import Arrays


def to_tensor(array: Any) -> Any:
    """A copy, since an operator may work in place."""
    import torch

    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.astype("float32")).bfloat16()
    return torch.from_numpy(array.copy())


def to_array(tensor: Any) -> Any:
    tensor = tensor.detach()
    if str(tensor.dtype) == "torch.bfloat16":
        import ml_dtypes

        return tensor.float().numpy().astype(ml_dtypes.bfloat16)
    return tensor.resolve_conj().numpy()


def is_exported(model: Any) -> bool:
    return hasattr(model, "graph_signature")


def graph_module(model: Any) -> Any:
    return model.graph_module if is_exported(model) else model


def example(node: Any) -> Any:
    """The fake value that torch.export or Dynamo traced the node with. Plain FX has none."""
    return node.meta.get("val", node.meta.get("example_value"))


def example_shape(fake: Any) -> list[int]:
    """A symbol has the size that it was traced with, or 2 where that is not known."""
    return [d if isinstance(d, int) else int(d.node.hint or 2) for d in fake.shape]


def numpy_dtype(dtype: Any) -> Any:
    """Of a torch dtype, or of its name."""
    import torch

    return to_array(torch.empty(0, dtype=getattr(torch, str(dtype).removeprefix("torch.")))).dtype


def weights(model: Any) -> dict[str, Any]:
    if is_exported(model):
        return {**model.state_dict, **model.constants}
    return dict(model.named_parameters()) | dict(model.named_buffers())


def lifted(model: Any) -> dict[str, Any]:
    """By placeholder, what torch.export passes in though the model's caller does not."""
    state, found = weights(model), {}
    for spec in model.graph_signature.input_specs if is_exported(model) else ():
        if spec.kind.name != "USER_INPUT":
            found[spec.arg.name] = state[spec.target]
        elif hasattr(spec.arg, "value"):
            found[spec.arg.name] = spec.arg.value
    return found


def user_inputs(model: Any) -> list[Any]:
    """The placeholders that TVM's function has parameters for."""
    import torch

    known = lifted(model)
    nodes = graph_module(model).graph.find_nodes(op="placeholder")
    return [n for n in nodes if n.name not in known and not isinstance(example(n), torch.SymInt)]


def saved_inputs(model: Any) -> Arrays:
    """The tensors that the model was exported with."""
    import torch
    from torch.utils._pytree import tree_leaves

    leaves = tree_leaves(getattr(model, "example_inputs", ()))
    return [to_array(leaf.contiguous()) for leaf in leaves if torch.is_tensor(leaf)]


def user_outputs(model: Any, results: Any) -> list[Any]:
    """Flat, and without the new values of mutated buffers. A None keeps its place, as in TVM."""
    from torch.utils._pytree import tree_leaves

    if is_exported(model):
        pairs = zip(results, model.graph_signature.output_specs, strict=True)
        results = [result for result, spec in pairs if spec.kind.name == "USER_OUTPUT"]
    return list(tree_leaves(results))


def bind(model: Any, inputs: Arrays) -> dict[Any, Any]:
    """By node. Dynamo's sizes, which it passes beside the tensors, are read off their shapes."""
    import torch

    bound = dict(zip(user_inputs(model), map(to_tensor, inputs), strict=False))
    sizes = {
        str(symbol): extent
        for node, tensor in bound.items()
        for symbol, extent in zip(getattr(example(node), "shape", ()), tensor.shape, strict=False)
    }
    known = lifted(model)
    for node in graph_module(model).graph.find_nodes(op="placeholder"):
        if node.name in known:
            bound[node] = known[node.name]
        elif isinstance(example(node), torch.SymInt):
            bound[node] = sizes.get(str(example(node)))
        elif node not in bound:
            (bound[node],) = node.args  # its default
    return bound


def operator_name(node: Any) -> str:
    """Such as `conv2d`, for a function, a method or an ATen operator, and `Conv2d` for a module."""
    if node.op == "call_module":
        return type(node.graph.owning_module.get_submodule(node.target)).__name__
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]
