"""The memory of all of `serve`: when idle, and as investigations go by.

Resident size counts shared pages once for each process; proportional size counts them once.
"""

import argparse
import tempfile

from tests.fakes.github import FakeGitHub
from tests.harness.reports import FAILS, PASSES, script_report
from tests.harness.stack import Stack, wait_for


def report(stack: Stack, done: int) -> None:
    wait_for(lambda: not stack.processes("workers.queue.stage"))
    sizes = [process.memory_full_info() for process in stack.processes()]
    resident, proportional = (sum(getattr(s, x) for s in sizes) / 1e6 for x in ("rss", "pss"))
    print(f"{done:14}  {len(sizes):9}  {resident:11.0f}  {proportional:15.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--investigations", type=int, default=200, help="0 for idle alone")
    parser.add_argument("--batch", type=int, default=20)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(validate=False) as github,
        Stack(github, folder, versions="0.26.0", author_quota=10**6) as stack,
    ):
        stack.await_workers(3)
        print("Investigations  Processes  Resident MB  Proportional MB")
        report(stack, 0)
        for done in range(1, options.investigations + 1):
            # Each runs on TVM, and one in five reproduces and goes through every stage.
            github.open_issue(*script_report(FAILS if done % 5 == 1 else PASSES))
            if done % options.batch == 0 or done == options.investigations:
                stack.settle(seconds=3600)
                assert not stack.jobs(), "A job was set aside."
                report(stack, done)


if __name__ == "__main__":
    main()
