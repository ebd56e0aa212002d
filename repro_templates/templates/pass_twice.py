"""Apply one pass to one module several times: the results must be structurally equal.

python -m repro_templates.templates.pass_twice MODULE DIALECT.PASS
"""

import argparse
from typing import Any

from repro_templates import compat
from repro_templates.templates.snippets.modules import load

# Uninitialized memory can happen to repeat, so two runs are not enough.
RUNS = 8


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
