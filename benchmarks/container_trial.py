"""A warm trial in a container against the same one in bubblewrap, taken in turns."""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.podman import podman_engine
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

ALLOWED = 1.5
BUILD = Build(version="0.26.0")
PROGRAM = Program(
    source="""
import numpy as np
import tvm
from onnx import TensorProto, helper
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "relu", [x], [y])
module = from_onnx(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]))
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
print(machine["main"](tvm.runtime.tensor(np.ones(4, "float32"))).numpy())
"""
)


def timed_trial(lab: Lab) -> float:
    start = time.perf_counter()
    observation = lab.warm(BUILD, Trial(program=PROGRAM))
    seconds = time.perf_counter() - start
    if observation.stdout.strip() != "[1. 1. 1. 1.]":
        sys.exit(f"The trial failed: {observation.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    trials = parser.parse_args().trials
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(podman_engine())
        back_ends = (
            WorkerSettings(home=home, sandbox="bubblewrap"),
            WorkerSettings(home=home, sandbox="container", container_url=url),
        )
        labs = [stack.enter_context(Lab(Case(programs=(PROGRAM,)), each)) for each in back_ends]
        rounds = [[timed_trial(lab) for lab in labs] for _ in range(1 + trials)]
    medians = []
    for settings, (first, *warm) in zip(back_ends, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(warm))
        print(
            f"{settings.sandbox:<10}  first trial {first:.2f} s  warm: median {medians[-1]:.3f} s, "
            f"{min(warm):.3f} to {max(warm):.3f} s in {trials}"
        )
    ratio = medians[1] / medians[0]
    print(f"container / bubblewrap: {ratio:.2f} (allowed: {ALLOWED})")
    sys.exit(ratio > ALLOWED)


if __name__ == "__main__":
    main()
