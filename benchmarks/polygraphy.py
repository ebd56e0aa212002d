"""`polygraphy debug reduce` and `tvm-repro minimize`, side by side on the same ONNX models."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.reducing import commands
from tests.harness.reports import CASES

MODELS = {
    "topk-indices-int32-break-add": "0.25.0",
    "squeeze-opset11-ignores-axes": "0.25.0",
    "prelu-slope-rank-inside-if": "0.26.0",
    "shape-gather-slice-loses-static-shape": "0.26.0",
    "lppool-p1-drops-abs": "0.25.0",
}
TOOL = ("polygraphy==0.53.6", "onnx-graphsurgeon", "colored", "onnx", "onnxruntime")
CHECK = Path(commands.__file__).with_name("check_model.py")


def unpack_model(case: Path, folder: Path) -> Path:
    shutil.copytree(case / "files", folder)
    for archive in folder.glob("*.zip"):
        shutil.unpack_archive(archive, folder)
    return next(folder.rglob("*.onnx"))


def compare(name: str, polygraphy: Path, root: Path, cap: float) -> timing.Timed:
    version, case = MODELS[name], CASES / name
    model = unpack_model(case, root / "model")
    text = json.loads((case / "expected.json").read_text())["signature"]
    check = [
        str(commands.tvm_python(version)),
        str(CHECK),
        "polygraphy_debug.onnx",
        *filter(None, [text]),
    ]
    for side in ("theirs", "ours"):
        (root / side).mkdir()
    reduce = [
        str(polygraphy),
        "debug",
        "reduce",
        str(model),
        "-o",
        "reduced.onnx",
        "--mode",
        "bisect",
    ]
    theirs = timing.timed([*reduce, "--check", *check], root / "theirs", cap)
    reduced = root / "theirs/reduced.onnx"
    if not reduced.exists() and not theirs.capped:
        sys.exit(f"Polygraphy failed:\n{(root / 'theirs/output.txt').read_text()[-3000:]}")
    ours, result = commands.minimize(model, version, root / "ours", cap)

    models = (model, reduced if reduced.exists() else model, result / "model.onnx")
    before, their_nodes, our_nodes = (commands.count_nodes(version, one) for one in models)
    ratio = theirs.over(ours)
    print(
        f"{name:40}{before:6}{their_nodes:12}{theirs.seconds:7.1f} s{our_nodes:11}"
        f"{ours.seconds:7.1f} s{ratio:6.1f}{'  (Polygraphy was stopped)' * theirs.capped}",
        flush=True,
    )
    return ratio


def main() -> None:
    parser = timing.options(__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name contains one of these")
    args = parser.parse_args()
    cores = timing.confine(args.cores)
    polygraphy = commands.install_tool("polygraphy", sys.executable, *TOOL)
    print(f"{f'Nodes and time, on {cores} cores':40}before  Polygraphy{'tvm-repro':>20}")
    ratios = []
    for name in (name for name in MODELS if any(part in name for part in args.names or [""])):
        with tempfile.TemporaryDirectory() as folder:
            ratios.append(compare(name, polygraphy, Path(folder), args.cap))
    print(f"Median: {timing.median(ratios):.1f} times as fast")


if __name__ == "__main__":
    main()
