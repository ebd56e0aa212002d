"""Trials and time of the commit search, beside `git bisect run` with the same overlay.

Needs TVM_REPRO_TVM_GIT. Both sides start from the release boundary, with environments installed.
`git bisect` is confined to commits that touch `python/tvm`. Each of its steps lays that commit's
Python over the newer wheel and, if that cannot tell, over the older one.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bot.downloads import Downloader
from bot.intake import read_file
from workers.bisect import bisect
from workers.bisect.releases import found_boundary
from workers.blobs import BlobStore
from workers.builds.overlays import InstalledRelease
from workers.culprit import find_culprit
from workers.history.clone import open_history
from workers.history.repository import GitRepository, NoHistory
from workers.history.span import find_release
from workers.matrix import run_matrix
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.model.order import Order, Stage
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.trials.runner import Runner

ROOT = Path(__file__).parents[1]
SKIP = 125


def commit_of(lab: Lab, repository: GitRepository, version: str) -> str:
    built_from = lab.environments.ensure(version).commit
    return find_release(repository, version, built_from) or repository.main()


def step(folder: Path) -> int:
    """What `git bisect run` calls: 0 for the older release's outcome, 1 for the newer's."""
    order = Order.model_validate_json((folder / "order.json").read_text())
    findings = order.findings
    boundary = found_boundary(findings) if findings else None
    assert findings and findings.program and boundary
    repository = GitRepository(folder / "git")
    commit = repository.resolve("BISECT_HEAD") or ""
    with Lab(order.case, WorkerSettings()) as lab:
        for version in reversed(boundary.releases):
            release = InstalledRelease(lab.environments.ensure(version))
            build = release.tree("", repository, commit, commit_of(lab, repository, version)).build
            done = Runner(lab).attempt(build, findings.program, findings.expectation, cold=True)
            with (folder / "trials").open("a") as trials:
                trials.write(".")
            if done.judgement.outcome != Outcome.INCONCLUSIVE:
                return boundary.outcomes.index(done.judgement.outcome)
    return SKIP


def git_bisect(lab: Lab, findings: Findings, cap: float) -> tuple[str | None, int, float]:
    """The commit that it names, its trials and its seconds."""
    assert findings.boundary
    repository = open_history(lab.settings)
    older, newer = (commit_of(lab, repository, version) for version in findings.boundary)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        order = Order(stage=Stage.BISECT, case=lab.case, findings=findings)
        (folder / "order.json").write_text(order.model_dump_json())
        (folder / "trials").touch()
        clone = ["clone", "--quiet", "--bare", "--shared", str(repository.folder)]
        subprocess.run(["git", *clone, str(folder / "git")], check=True)
        git = ["git", f"--git-dir={folder / 'git'}", "bisect"]
        ends = [newer, str(repository.merge_base(older, newer))]
        subprocess.run(
            [*git, "start", "--no-checkout", *ends, "--", "python/tvm"],
            check=True,
            capture_output=True,
        )
        start = time.monotonic()
        with subprocess.Popen(
            [*git, "run", sys.executable, "-m", "benchmarks.bisect_search", "--step", name],
            cwd=ROOT,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                printed = process.communicate(timeout=cap)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                printed = ""
        named = re.search(r"(\w{40}) is the first bad commit", printed)
        trials = (folder / "trials").stat().st_size
        return named[1] if named else None, trials, time.monotonic() - start


def grade(wanted: str, named: str | None, suspects: list[str]) -> str:
    if named:
        return "confirmed" if named == wanted else "WRONG"
    return f"suspect {suspects.index(wanted) + 1}" if wanted in suspects else "not found"


def compare(folder: Path, settings: WorkerSettings, cap: float) -> float:
    """Print one case's row, and return the seconds of our search."""
    expected = json.loads((folder / "expected.json").read_text())
    links = {url: folder / path for url, path in expected["links"].items() if path}
    case = read_file(folder / "issue.md", Downloader(BlobStore(settings), links=links, fetch=False))
    with Lab(case.but(versions=tuple(expected["versions"])), settings) as lab:
        findings = run_matrix(lab)
        if findings.boundary is None:
            sys.exit(f"{folder.name} showed no boundary.")
        findings = findings.but(culprit=find_culprit(lab, findings))
        ours = bisect(lab, findings)
        assert ours
        suspects = [suspect.commit.sha for suspect in ours.suspects]
        result = grade(expected["commit"], ours.commit.sha if ours.commit else None, suspects)
        row = f"{folder.name:42}{result:>11}{len(ours.steps):7}{ours.seconds:6.0f} s"
        if cap:
            named, trials, seconds = git_bisect(lab, findings, cap)
            result = "stopped" if seconds >= cap else grade(expected["commit"], named, [])
            row += f"{result:>13}{trials:7}{seconds:6.0f} s"
    print(row, flush=True)
    return ours.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the cases whose name contains one of these")
    parser.add_argument("--cap", type=float, default=120, help="seconds for git bisect; 0 omits it")
    parser.add_argument("--cases", type=Path, default=ROOT / "tests/cases")
    parser.add_argument("--step", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.step:
        sys.exit(step(arguments.step))
    if not os.environ.get("TVM_REPRO_TVM_GIT"):
        sys.exit("Set TVM_REPRO_TVM_GIT to a clone of TVM.")
    folders = [
        file.parent
        for file in sorted(arguments.cases.glob("*/expected.json"))
        if json.loads(file.read_text())["commit"]
        and any(name in file.parent.name for name in arguments.names or [""])
    ]
    if not folders:
        sys.exit("No case matches.")
    with tempfile.TemporaryDirectory() as home:
        os.environ["TVM_REPRO_HOME"] = home
        settings = WorkerSettings()
        try:
            open_history(settings)
        except NoHistory as reason:
            sys.exit(str(reason))
        columns = f"{'trials':>7}{'time':>8}"
        print(f"{'case':42}{'tvm-repro':>11}{columns}{'git bisect':>13}{columns}")
        times = [compare(folder, settings, arguments.cap) for folder in folders]
    print(f"median search: {statistics.median(times):.0f} s")


if __name__ == "__main__":
    main()
