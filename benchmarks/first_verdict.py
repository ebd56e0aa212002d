"""`run --no-bisect --no-minimize` on three releases, beside running the script on each by hand."""

import tempfile
from pathlib import Path

from benchmarks.reports import Report
from benchmarks.timing import Timed, median, rounds_options
from workers.model.findings import Verdict

NAMES = ("batchnorm-fp16-data-fp32-stats", "regression-max-over-bool", "expand-drops-leading-axis")
VERSIONS = ("0.25.0", "0.26.0", "0.27.0.post1")


def ratio(report: Report, command: Path) -> Timed:
    options = ("--no-bisect", "--no-minimize", "--versions", ",".join(VERSIONS))
    ours, found = report.given_to(command, "run", *options)
    assert Verdict(found["verdict"]).reproduced
    runs = [report.by_hand(version) for version in VERSIONS]
    return ours.over(Timed(sum(run.seconds for run in runs), sum(run.cpu for run in runs)))


def main() -> None:
    arguments = rounds_options(__doc__, rounds=5).parse_args()
    for name in NAMES:
        with tempfile.TemporaryDirectory() as folder:
            report = Report(name, Path(folder))
            ratios = [ratio(report, arguments.command) for _ in range(arguments.rounds)]
        print(f"{name:36}{median(ratios):.2f}", flush=True)


if __name__ == "__main__":
    main()
