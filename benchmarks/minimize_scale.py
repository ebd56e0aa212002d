"""`tvm-repro minimize` on long and on heavy models: time, memory, and how time grows with size.

An importer's error names its node. A wrong result does not, so that one has to be searched for.
"""

import subprocess
import tempfile
from pathlib import Path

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
    parser = commands.options(__doc__)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--kinds", nargs="+", default=["error", "wrong-result"])
    args = parser.parse_args()
    commands.confine(args.cores)
    for kind in args.kinds:
        short, long = (measure(kind, n, 0, args.cap) for n in (args.nodes // 10, args.nodes))
        print(f"Ten times the nodes take {long / short:.1f} times as long")
        measure(kind, 48, args.megabytes, args.cap)


if __name__ == "__main__":
    main()
