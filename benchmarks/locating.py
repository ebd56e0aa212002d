"""What locating and conditions add to an investigation, in cold runs of the reporter's program.

python -m benchmarks.locating [CASE]...

Times are the trials' own, which leave out waiting for a core. The search for a guilty pass is
shown apart, since an investigation that does not locate makes it too.
"""

import sys
import tempfile
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import read_file
from tests.harness.reports import CASES, case_links
from workers.blobs import BlobStore
from workers.locate import locate
from workers.matrix import run_matrix
from workers.minimize import minimize
from workers.model.findings import Findings
from workers.model.observation import Observation
from workers.model.order import Order, Stage
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

USUAL = ("topk-indices-int32-break-add", "maxpool-same-lower-wrong-shape", "lppool-p1-drops-abs")
BUILD = Build(version="0.25.0")


class TimedLab(Lab):
    seconds = 0.0

    def warm(self, build: Build, trial: Trial) -> Observation:
        seen = super().warm(build, trial)
        self.seconds += seen.seconds
        return seen


def timed(lab: TimedLab, findings: Findings) -> tuple[Findings, float]:
    lab.seconds = 0
    return locate(Order(stage=Stage.LOCATE, case=lab.case, findings=findings), lab), lab.seconds


def measure(folder: Path, settings: WorkerSettings) -> str:
    local = case_links(folder.name)
    case = read_file(folder / "issue.md", Downloader(BlobStore(settings), links=local, fetch=False))
    with TimedLab(case.but(versions=(BUILD.version,)), settings) as lab:
        findings = run_matrix(lab)
        assert findings.program
        cold = lab.cold(BUILD, Trial(program=findings.program, plain=True)).seconds
        found, whole = timed(lab, findings.but(minimized=minimize(lab, findings)))
        added = timed(lab, found)[1] if found.culprit else whole
    return (
        f"{folder.name}: cold run {cold:.1f} s, locating {added:.1f} s, ratio {added / cold:.1f}; "
        f"with the search for the pass {whole / cold:.1f}"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        for name in sys.argv[1:] or USUAL:
            print(measure(CASES / name, WorkerSettings(home=Path(home))), flush=True)


if __name__ == "__main__":
    main()
