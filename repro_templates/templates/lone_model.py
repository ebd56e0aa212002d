"""What the templates share that run a model which came with no script."""

import argparse
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tvm
from tvm import relax

from repro_templates import compat
from repro_templates.arrays import difference, flatten
from repro_templates.formats.protocol import Array, Arrays, Oracle
from repro_templates.templates.snippets.options import parse_options as parse_options


def asked_shapes(
    options: argparse.Namespace, declared: Mapping[str, Sequence[int]]
) -> dict[str, list[int]]:
    """By input. In `declared`, an open dimension is -1."""
    found = {}
    for offer in [*options.shape, *options.exact_shape]:
        name, _, dims = offer.rpartition("=")
        shape, wanted = [int(extent) for extent in dims.split(",")], declared.get(name, ())
        if len(shape) == len(wanted) and all(w in (-1, shape[i]) for i, w in enumerate(wanted)):
            found[name] = shape
        elif offer in options.exact_shape:
            sys.exit(f"The shape {offer} fits none of the model's inputs, which are {declared}")
    return found


def random_array(shape: Sequence[int], dtype: Any, *, quantized: bool = False) -> Array:
    """Plain integers are small, since they may be indices."""
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if quantized:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    if dtype.kind in "iub":
        return rng.integers(2, size=shape).astype(dtype)
    return rng.standard_normal(shape).astype(dtype)


def prepare(mod: Any, inputs: Arrays, options: argparse.Namespace) -> tuple[Any, list[Any]]:
    """The virtual machine and its arguments. The probes want the script itself to call it."""
    mod, params = relax.frontend.detach_params(mod)
    for name in options.passes:
        mod = getattr(relax.transform, name)()(mod)
    executable = compat.find("tvm.compile")(mod, target=options.target)
    kind = compat.kind_of(options.target)
    device = tvm.cpu() if kind in compat.CPU_KINDS else tvm.device(kind)
    arrays = [*inputs, *flatten(params.get("main", []))][: len(mod["main"].params)]
    tensors = [compat.find("tvm.runtime.tensor")(array, device) for array in arrays]
    return relax.VirtualMachine(executable, device), tensors


def compare(oracle: Oracle, model: Any, inputs: Arrays, results: Any) -> None:
    outputs = flatten(results)
    try:
        reference = next(oracle.references(model))
        pairs = list(zip(outputs, reference.run(inputs), strict=True))
    except Exception as error:
        sys.exit(f"There is no reference result: {str(error) or 'nothing else runs the model'}")
    for got, want in (pair for pair in pairs if pair[1] is not None):
        result, detail = difference(got, want, *oracle.allowance(model))
        if result not in ("equal", "rounding"):
            is_excused = oracle.only_rounding(model, inputs, outputs, lambda _: outputs)
            assert is_excused, f"TVM differs from {reference.name}: {detail}"
    print(f"TVM agrees with {reference.name}.")
