"""`tvm-repro run`, from verdict to commit and minimal case, in cold runs of the report's script.

Needs TVM_REPRO_TVM_GIT. The script is run by hand, on the release that fails, before and after each
investigation. The first investigation of a new cache also reads TVM's history, and is slower.
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.reports import Report
from benchmarks.timing import Timed, median, rounds_options

NAMES = (
    "topk-indices-int32-break-add",
    "lppool-p1-drops-abs",
    "expand-drops-leading-axis",
    "batchnorm-fp16-data-fp32-stats",
    "regression-max-over-bool",
)


def in_cold_runs(name: str, command: Path) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        report = Report(name, Path(folder))
        before, versions = report.by_hand(), ",".join(report.expected["versions"])
        whole, found = report.given_to(command, "run", "--versions", versions)
        cold = median([before, report.by_hand()])
    named = [found["commit"], *found["suspects"]]
    if not found["minimized"] or report.expected["commit"] not in named:
        sys.exit(f"{name} was not minimized, or its commit was not found.")
    return whole.over(cold)


def main() -> None:
    parser = rounds_options(__doc__, rounds=3)
    parser.add_argument("names", nargs="*", default=NAMES, help="cases in tests/cases")
    arguments = parser.parse_args()
    if not os.environ.get("TVM_REPRO_TVM_GIT"):
        sys.exit("Set TVM_REPRO_TVM_GIT to a clone of TVM.")
    for name in arguments.names:
        ratios = [in_cold_runs(name, arguments.command) for _ in range(arguments.rounds)]
        print(f"{name:36}{median(ratios):5.1f}", flush=True)


if __name__ == "__main__":
    main()
