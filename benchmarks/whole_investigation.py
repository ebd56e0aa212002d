"""`tvm-repro run`, from verdict to commit and minimal case, in cold runs of the report's script.

Needs TVM_REPRO_TVM_GIT. The script is run by hand, on the release that fails, before and after each
investigation. On a busy machine go by the CPU ratio, which is about what one core would take.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from bot.downloads import Downloader
from bot.intake import read_file
from workers.blobs import BlobStore
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

CASES = Path(__file__).parents[1] / "tests/cases"
NAMES = (
    "topk-indices-int32-break-add",
    "lppool-p1-drops-abs",
    "expand-drops-leading-axis",
    "batchnorm-fp16-data-fp32-stats",
    "regression-max-over-bool",
)
TARGET = 10


class Cost(NamedTuple):
    seconds: float
    cpu: float


def timed(command: list[str | Path], folder: Path, env: dict[str, str]) -> Cost:
    """A killed sandbox's CPU time reaches no parent, so it is sampled, and is a little low."""
    start, used = time.perf_counter(), {}
    with (folder / "printed").open("w") as printed:
        process = psutil.Popen(
            command, cwd=folder, env=os.environ | env, stdout=printed, stderr=subprocess.DEVNULL
        )
    while process.poll() is None:
        with suppress(psutil.Error):
            for each in (process, *process.children(recursive=True)):
                with suppress(psutil.Error):
                    used[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.05)
    return Cost(time.perf_counter() - start, sum(used.values()))


def compare(name: str, command: Path, folder: Path) -> Cost:
    """In cold runs."""
    settings = WorkerSettings(home=folder / "home")
    blobs, report = BlobStore(settings), CASES / name / "issue.md"
    expected = json.loads(report.with_name("expected.json").read_text())
    links = {url: report.parent / path for url, path in expected["links"].items() if path}
    case = read_file(report, Downloader(blobs, links=links, fetch=False))
    (folder / "script.py").write_text(case.programs[0].source)
    for file in case.files:
        (folder / file.name).parent.mkdir(parents=True, exist_ok=True)
        (folder / file.name).write_bytes(blobs.path(file.blob).read_bytes())
    failing = [version for version, seen in expected["versions"].items() if seen == "reproduced"]
    tvm = Environments(settings, Catalog(settings)).ensure(failing[-1])

    def by_hand() -> list[Cost]:
        script: list[str | Path] = [tvm.python, "script.py", *case.programs[0].argv]
        return [timed(script, folder, tvm.env) for _ in range(2)]

    run: list[str | Path] = [command, "run", report, "--no-fetch", "--json"]
    run += ["--versions", ",".join(expected["versions"])]
    run += [f"--link={url}={path}" for url, path in links.items()]
    before = by_hand()
    whole = timed(run, folder, {"TVM_REPRO_HOME": str(settings.home)})
    result = json.loads((folder / "printed").read_text())
    cold = _median(before + by_hand())
    if not result["minimized"] or expected["commit"] not in [result["commit"], *result["suspects"]]:
        sys.exit(f"{name} was not minimized, or its commit was not found.")
    steps = len(result["bisection"]["steps"])
    ratio = Cost(whole.seconds / cold.seconds, whole.cpu / cold.cpu)
    times = f"{whole.seconds:7.1f} s{cold.seconds:7.1f} s"
    print(f"{name:36}{times}{ratio.seconds:8.1f}{ratio.cpu:11.1f}{steps:13}", flush=True)
    return ratio


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help="cases in tests/cases")
    ours = Path(sys.executable).with_name("tvm-repro")
    parser.add_argument("--command", type=Path, default=ours, help="another tvm-repro to measure")
    arguments = parser.parse_args()
    if not os.environ.get("TVM_REPRO_TVM_GIT"):
        sys.exit("Set TVM_REPRO_TVM_GIT to a clone of TVM.")
    print(f"{'case':36}{'whole':>9}{'cold':>9}{'ratio':>8}{'CPU ratio':>11}{'search runs':>13}")
    ratios = []
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            ratios.append(compare(name, arguments.command, Path(folder)))
    median = _median(ratios)
    print(f"median: {median.seconds:.1f} cold runs, {median.cpu:.1f} by CPU; target {TARGET}")
    return int(median.seconds > TARGET)


if __name__ == "__main__":
    sys.exit(main())
