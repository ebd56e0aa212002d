"""The time from a new issue to its comment through the workflow's steps, and the disk used.

    python -m benchmarks.action_time [CASE]

Every job installs the bot afresh, with empty caches for pip and uv. The cold run finds no cache of
TVM's releases. The scheduled job then fills one, and the warm run unpacks it. What GitHub adds is
not included: starting the runners, and moving the cache and the artifact over its network.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fakes.github.actions import ActionsGitHub
from tests.harness.reports import case_text
from tests.harness.workflows import Runner


def main(case: str = "gridsample-5d-permute-error") -> None:
    with ActionsGitHub() as site, tempfile.TemporaryDirectory() as folder:
        history = os.environ.get("TVM_REPRO_TVM_GIT", "")
        runner = Runner(site, Path(folder), install=True, tvm_git=history)

        def report(job: str, *folders: Path) -> None:
            sizes = subprocess.run(["du", "-smc", *folders], capture_output=True, text=True).stdout
            print(f"  job {job}: {sizes.split()[-2]} MB on disk, load {os.getloadavg()[0]:.1f}")

        def measure(name: str) -> None:
            number = site.open_issue(*case_text(case))
            runner.step_seconds.clear()
            assert set(runner.deliver().values()) == {"success", "skipped"}, runner.log
            for step, seconds in runner.step_seconds:
                print(f"  {seconds:6.1f} s  {step}")
            in_steps = sum(seconds for _, seconds in runner.step_seconds)
            print(f"{name}: {in_steps:.0f} s")
            print(site.bot_comments(number)[0].splitlines()[2], flush=True)

        runner.after_job = report
        measure("cold")
        runner.fire("workflow_dispatch", {})
        [archive] = Path(folder).glob("*.tar.zst")
        print(f"the cache: {archive.stat().st_size >> 20} MB packed", flush=True)
        measure("warm")


if __name__ == "__main__":
    main(*sys.argv[1:])
