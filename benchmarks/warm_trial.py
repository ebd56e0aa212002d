"""The cost of a warm trial beside a cold one, for a model that is imported, or compiled too."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from workers.model.case import Case, Program
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

BUILD = Build(version="0.26.0")
ROUNDS = 9
IMPORT = """
import numpy as np, onnx.parser, tvm
from tvm.relax.frontend.onnx import from_onnx
text = '<ir_version: 8, opset_import: ["" : 17]> g (float[4] x) => (float[4] y) { y = Relu(x) }'
mod = from_onnx(onnx.parser.parse_model(text))
"""
RUN = """
vm = tvm.relax.VirtualMachine(tvm.compile(mod, "llvm"), tvm.cpu())
vm["main"](tvm.runtime.tensor(np.ones(4, "float32")))
"""


def seconds(run: Callable[[Build, Trial], Observation], trial: Trial) -> float:
    start = time.perf_counter()
    if (seen := run(BUILD, trial)).status:
        raise SystemExit(seen.stderr)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Lab(Case(), WorkerSettings(home=Path(home))) as lab:
        for name, source in (("import", IMPORT), ("import, compile and run", IMPORT + RUN)):
            trial = Trial(program=Program(source=source))
            seconds(lab.warm, trial)
            pairs = [(seconds(lab.warm, trial), seconds(lab.cold, trial)) for _ in range(ROUNDS)]
            warm, cold = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name}: warm {warm:.3f} s, cold {cold:.3f} s, ratio {warm / cold:.3f}")


if __name__ == "__main__":
    main()
