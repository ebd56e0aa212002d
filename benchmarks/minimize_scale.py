"""`tvm-repro minimize` on a heavy model, and on one with ten times the nodes: time and memory.

An importer's error names its node. A wrong result does not, so that one has to be searched for.
"""

import subprocess
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.reducing import commands

VERSION = "0.25.0"
MAKER = Path(commands.__file__).with_name("make_model.py")


def measure(kind: str, nodes: int, megabytes: float, cap: float) -> float:
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "big.onnx")
        arguments = map(str, (model, nodes, megabytes, kind))
        subprocess.run([commands.tvm_python(VERSION), MAKER, *arguments], check=True)
        timed, result = commands.minimize(model, VERSION, Path(name), cap, memory=True)
        before, after = (commands.count_nodes(VERSION, m) for m in (model, result / "model.onnx"))
        print(
            f"{kind:13}{before:6} nodes,{model.stat().st_size / 2**20:6.1f} MB -> {after} nodes, "
            f"{(result / 'model.onnx').stat().st_size} bytes in {timed.seconds:.1f} s "
            f"and {timed.peak_mb:.0f} MB",
            flush=True,
        )
        return timed.seconds


def main() -> None:
    parser = timing.options(__doc__)
    parser.add_argument("--nodes", type=int, default=500)
    parser.add_argument("--megabytes", type=float, default=90)
    parser.add_argument("--kinds", nargs="+", default=["error", "wrong-result"])
    args = parser.parse_args()
    timing.confine(args.cores)
    for kind in args.kinds:
        counts = (args.nodes, 10 * args.nodes)
        short, long = (measure(kind, count, args.megabytes, args.cap) for count in counts)
        print(f"Ten times the nodes take {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
