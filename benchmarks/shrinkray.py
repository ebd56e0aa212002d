"""Shrink Ray and `tvm-repro minimize`, side by side on the same scripts."""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.reducing import commands
from bot.downloads import Downloader
from bot.intake import read_file
from tests.harness.reports import CASES
from workers.blobs import BlobStore
from workers.minimize.publish.writing import formatted
from workers.settings import WorkerSettings
from workers.source.parsing import count_lines

SCRIPTS = {
    "empty-tensor-divide-by-zero-in-lowering": "0.25.0",
    "fold-constant-integer-zero-sigfpe": "0.25.0",
    "regression-max-over-bool": "0.25.0",
}
TOOL = "shrinkray==26.9.13.0"
ONLY_FOR_ITS_LANGUAGE_MODEL = ("llama-cpp-python", "huggingface-hub")
CHECK = Path(commands.__file__).with_name("check_script.py")


def script_of(case: Path, folder: Path) -> str:
    blobs = BlobStore(WorkerSettings(home=folder / "home"))
    return read_file(case / "issue.md", Downloader(blobs, fetch=False)).programs[0].source


def compare(name: str, shrinkray: Path, root: Path, cap: float, cores: int) -> float:
    version, case = SCRIPTS[name], CASES / name
    source = script_of(case, root)
    for side in ("theirs", "ours"):
        (root / side).mkdir()
        (root / side / "script.py").write_text(source)
    text = json.loads((case / "expected.json").read_text())["signature"]
    check = [str(commands.tvm_python(version)), str(CHECK), text]
    (test := root / "check.sh").write_text(f'#!/bin/sh\nexec {shlex.join(check)} "$1"\n')
    test.chmod(0o755)
    if subprocess.run([test, root / "theirs/script.py"], capture_output=True).returncode:
        sys.exit(f"The check does not see the bug in {name}.")

    flags = ["--no-llm", "--ui", "basic", "--parallelism", str(cores)]
    theirs = timing.timed([shrinkray, *flags, test, "script.py"], root / "theirs", cap)
    shrunk = (root / "theirs/script.py").read_text(errors="replace")
    if shrunk == source and not theirs.capped:
        sys.exit(f"Shrink Ray failed:\n{(root / 'theirs/errors.txt').read_text()[-3000:]}")
    ours, result = commands.minimize(root / "ours/script.py", version, root / "ours", cap)

    scripts = (source, shrunk, (result / "repro.py").read_text())
    before, their_lines, our_lines = (count_lines(formatted(script)) for script in scripts)
    ratio = theirs.seconds / ours.seconds
    print(
        f"{name:44}{before:6}{their_lines:12}{theirs.seconds:7.1f} s{our_lines:11}"
        f"{ours.seconds:7.1f} s{ratio:7.1f}x{'  (Shrink Ray was stopped)' * theirs.capped}",
        flush=True,
    )
    return ratio


def main() -> None:
    parser = timing.options(__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name contains one of these")
    parser.add_argument("--python", default="3.12", help="Python 3.12 or newer, for Shrink Ray")
    args = parser.parse_args()
    cores = timing.confine(args.cores)
    shrinkray = commands.install_tool(
        "shrinkray", args.python, TOOL, without=ONLY_FOR_ITS_LANGUAGE_MODEL
    )
    print(f"{f'Formatted lines and time, on {cores} cores':44}before  Shrink Ray{'tvm-repro':>20}")
    ratios = []
    for name in (name for name in SCRIPTS if any(part in name for part in args.names or [""])):
        with tempfile.TemporaryDirectory() as folder:
            ratios.append(compare(name, shrinkray, Path(folder), args.cap, cores))
    print(f"Median: {statistics.median(ratios):.1f} times as fast")


if __name__ == "__main__":
    main()
