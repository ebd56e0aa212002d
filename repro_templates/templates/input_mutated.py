"""Check that a pass or a schedule step changes neither its input nor a module that shares nodes.

python -m repro_templates.templates.input_mutated STEP [MODULE]

STEP is a pass (`relax.FuseOps`), a schedule step (`decompose_reduction`), which is tried on
every block and loop, or a Python file that defines `step(mod)`. MODULE defaults to a matmul.
"""

import argparse
import runpy
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from itertools import product
from typing import Any

import tvm

from repro_templates import compat
from repro_templates.templates.snippets.modules import load

# The arguments of each schedule step, given a block and one of its loops.
STEPS: dict[str, Callable[[Any, Any], tuple[Any, ...]]] = {
    "decompose_reduction": lambda block, loop: (block, loop),
    "compute_at": lambda block, loop: (block, loop),
    "reverse_compute_at": lambda block, loop: (block, loop),
    "compute_inline": lambda block, loop: (block,),
    "reverse_compute_inline": lambda block, loop: (block,),
    "cache_read": lambda block, loop: (block, 0, "local"),
    "cache_write": lambda block, loop: (block, 0, "local"),
    "set_scope": lambda block, loop: (block, 0, "local"),
    "split": lambda block, loop: (loop, [None, 2]),
    "rfactor": lambda block, loop: (loop, 0),
    "blockize": lambda block, loop: (loop,),
    "parallel": lambda block, loop: (loop,),
    "vectorize": lambda block, loop: (loop,),
    "unroll": lambda block, loop: (loop,),
}
MATMUL_PLACES = {
    "compute_at": "twice",
    "compute_inline": "twice",
    "reverse_compute_at": "out",
    "reverse_compute_inline": "halved",
}


def matmul() -> Any:
    te = import_module("tvm.te")
    a, b = te.placeholder((8, 8), name="A"), te.placeholder((8, 8), name="B")
    k = te.reduce_axis((0, 8), name="k")
    twice = te.compute((8, 8), lambda i, j: a[i, j] * 2, name="twice")
    summed = te.compute((8, 8), lambda i, j: te.sum(twice[i, k] * b[k, j], k), name="product")
    out = te.compute((8, 8), lambda i, j: summed[i, j] + 1, name="out")
    halved = te.compute((8, 8), lambda i, j: out[i, j] / 2, name="halved")
    return tvm.IRModule({"main": te.create_prim_func([a, b, halved])})


def schedule(mod: Any, step: str, is_matmul: bool) -> None:
    plan = compat.find("tvm.s_tir").Schedule(mod)
    get_block = compat.member(plan, "get_sblock")
    if is_matmul:
        block, loops = MATMUL_PLACES.get(step, "product"), plan.get_loops(get_block("product"))
        getattr(plan, step)(*STEPS[step](get_block(block), loops[-1 if step == "rfactor" else 0]))
        return
    blocks = plan.get_child_blocks(get_block("root"))
    applied = False
    for block, loop in product(blocks, [loop for b in blocks for loop in plan.get_loops(b)]):
        with suppress(RuntimeError, ValueError):  # a step fits only some places
            getattr(plan.copy(), step)(*STEPS[step](block, loop))
            applied = True
    if not applied:
        sys.exit(f"{step} applies to no block or loop of the module. Please post a script.")


def structural_hash(mod: Any) -> int:
    return int(compat.find("tvm_ffi.structural_hash")(mod))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step")
    parser.add_argument("module", nargs="?", help="an .onnx model, Relay text, or a .py with mod")
    options = parser.parse_args()
    step = options.step
    if step not in STEPS and "." not in step:
        parser.error(f"{step} is not a pass, a Python file or one of {', '.join(STEPS)}")
    frontend = "relay" if step.startswith("relay.") else "relax"
    mod = load(options.module, frontend) if options.module else matmul()
    sharing = tvm.IRModule(dict(mod.functions.items()))
    before = structural_hash(mod), structural_hash(sharing)
    if step in STEPS:
        schedule(mod, step, is_matmul=not options.module)
    else:
        (runpy.run_path(step)["step"] if step.endswith(".py") else compat.find_pass(step))(mod)
    assert structural_hash(sharing) == before[1], f"{step} changed a module that shares nodes"
    assert structural_hash(mod) == before[0], f"{step} changed its input"
    print(f"{step} left its input as it was.")


if __name__ == "__main__":
    main()
