"""The throughput of two workers, each held to a core of its own, against one's."""

import argparse
import os
import tempfile
import time

from tests.fakes.github import FakeGitHub
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import Stack, wait_for

VERSIONS = "0.25.0,0.26.0,0.27.0.post1"


def reports_per_hour(cores: list[int], reports: int, whole: bool) -> float:
    lanes = ["verdict", "bisect", "minimize"] if whole else ["verdict"]
    settings = {"links": case_links(TOPK), "versions": VERSIONS, "author_quota": 10**6}
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(validate=False) as github,
        Stack(github, folder, queues="", **settings) as stack,
    ):
        for core in cores:
            pinned = ["taskset", "--cpu-list", str(core)]
            queues = ",".join(lanes)
            stack.spawn("worker", "--queues", queues, under=pinned, broker_url=stack.broker_url())
        stack.await_workers(len(cores) * len(lanes))

        def work_through(count: int) -> float:
            started = time.perf_counter()
            numbers = [github.open_issue(*case_text(TOPK)) for _ in range(count)]
            wait_for(lambda: all(map(github.bot_comments, numbers)), 3600)
            if whole:
                stack.settle(seconds=3600)
            seconds = time.perf_counter() - started
            assert {stack.investigation(n).findings.verdict for n in numbers} == {"fixed"}
            return seconds

        work_through(1)  # Installs TVM if need be, and warms the disk cache.
        return reports * 3600 / work_through(reports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=16)
    parser.add_argument("--whole", action="store_true", help="bisect and minimize too")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("this needs two cores")
    print(f"{options.reports} reports of {TOPK}, on {VERSIONS}")
    one, two = (reports_per_hour(cores[:n], options.reports, options.whole) for n in (1, 2))
    what = "whole investigations" if options.whole else "first verdicts"
    print(f"one worker: {one:.0f} {what} an hour; two: {two:.0f}; ratio {two / one:.2f}")


if __name__ == "__main__":
    main()
