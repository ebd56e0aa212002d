"""Apply one pass to one module several times: the results must be structurally equal.

python -m repro_templates.pass_twice MODULE DIALECT.PASS
"""

import argparse
import runpy
from importlib import import_module
from pathlib import Path
from typing import Any

import onnx

from repro_templates import compat

# Uninitialized memory can happen to repeat, so two runs are not enough.
RUNS = 8


def load(path: str, frontend: str) -> Any:
    """An ONNX model, Relay text, or a Python file that leaves a module in `mod`."""
    if path.endswith(".py"):
        return runpy.run_path(path)["mod"]
    if path.endswith(".onnx") and frontend == "relax":
        return import_module("tvm.relax.frontend.onnx").from_onnx(onnx.load(path))
    relay = import_module("tvm.relay")
    if path.endswith(".onnx"):
        mod, _ = relay.frontend.from_onnx(onnx.load(path), freeze_params=True)
    else:
        mod = relay.parse(Path(path).read_text())
    return relay.transform.InferType()(mod)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", help="an .onnx model, Relay text, or a .py that defines mod")
    parser.add_argument("name", help="such as relay.DivToMul, relax.FuseOps or tir.Simplify")
    options = parser.parse_args()
    transform = compat.find_pass(options.name)
    mod = load(options.module, "relay" if options.name.startswith("relay.") else "relax")
    first, *others = [transform(mod) for _ in range(RUNS)]
    for other in others:
        assert structural_equal(first, other), f"{options.name} gives unequal results for one input"
    print(f"{options.name} gave the same module {RUNS} times.")


def structural_equal(first: Any, second: Any) -> bool:
    return bool(compat.find("tvm_ffi.structural_equal")(first, second))


if __name__ == "__main__":
    main()
