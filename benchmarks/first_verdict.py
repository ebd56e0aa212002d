"""`run --no-bisect --no-minimize` on three releases, beside running the script on each by hand."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import read_file
from workers.blobs import BlobStore
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import VARIABLES, Environments

CASES = Path(__file__).parents[1] / "tests/cases"
NAMES = ("batchnorm-fp16-data-fp32-stats", "regression-max-over-bool", "expand-drops-leading-axis")
VERSIONS = ("0.25.0", "0.26.0", "0.27.0.post1")


def seconds(commands: list[list[str | Path]], folder: Path) -> float:
    env = os.environ | VARIABLES | {"TVM_REPRO_HOME": str(folder / "home")}
    start = time.perf_counter()
    for command in commands:
        subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    return time.perf_counter() - start


def compare(name: str, rounds: int, folder: Path) -> None:
    settings = WorkerSettings(home=folder / "home")
    environments = Environments(settings, Catalog(settings))
    report = CASES / name / "issue.md"
    case = read_file(report, Downloader(BlobStore(settings), fetch=False))
    (folder / "script.py").write_text(case.programs[0].source)
    by_hand: list[list[str | Path]] = [
        [environments.ensure(v).python, "script.py"] for v in VERSIONS
    ]
    ours: list[str | Path] = [Path(sys.executable).with_name("tvm-repro"), "run", report]
    ours += ["--no-fetch", "--no-bisect", "--no-minimize", "--versions", ",".join(VERSIONS)]
    subprocess.run(ours, cwd=folder, capture_output=True, check=True)
    pairs = [(seconds([ours], folder), seconds(by_hand, folder)) for _ in range(rounds)]
    ratios = [mine / theirs for mine, theirs in pairs]
    mine, theirs = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{name}: {mine:.2f} s, by hand {theirs:.2f} s, "
        f"ratio {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    for name in NAMES:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, rounds, Path(folder))


if __name__ == "__main__":
    main()
