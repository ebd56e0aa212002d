"""`tvm-repro check` on a network of 500 nodes and on one of 5,000, in cold runs of a small case."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.reducing import commands
from benchmarks.warm_trial import BUILD, IMPORT, RUN, seconds
from workers.model.case import Case, Program
from workers.model.trial import Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

MAKER = Path(__file__).with_name("make_network.py")


def cold_run() -> float:
    trial = Trial(program=Program(source=IMPORT + RUN))
    with tempfile.TemporaryDirectory() as home, Lab(Case(), WorkerSettings(home=Path(home))) as lab:
        return statistics.median(seconds(lab.cold, trial) for _ in range(3))


def measure(nodes: int, widths: int, cap: float) -> float:
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "network.onnx")
        maker = [commands.tvm_python(BUILD.version), MAKER, model, str(nodes), str(widths)]
        subprocess.run(list(map(str, maker)), check=True)
        program = Path(sys.executable).with_name("tvm-repro")
        command: list[str | Path] = [program, "check", model, "--versions", BUILD.version, "--json"]
        timed = timing.timed(command, Path(name), cap)
        print(Path(name, "errors.txt").read_text(), end="")
        print(json.loads(Path(name, "output.txt").read_text())["comment"].partition("\n")[0])
        return timed.seconds


def main() -> None:
    parser = timing.options(__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--widths", type=int, default=5, help="each adds about 10 distinct nodes")
    args = parser.parse_args()
    timing.confine(args.cores)
    cold = cold_run()
    short, long = (measure(n, args.widths, args.cap) for n in (args.nodes, 10 * args.nodes))
    print(f"{args.nodes} nodes: {short:.1f} s, or {short / cold:.1f} cold runs of {cold:.1f} s")
    print(f"Ten times the nodes: {long:.1f} s, or {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
