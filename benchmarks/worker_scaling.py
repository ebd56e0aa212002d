"""The throughput of two workers, each held to a core of its own, against one's."""

import argparse
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.reports import Report
from benchmarks.timing import Timed, cpu_seconds
from tests.fakes.github import FakeGitHub
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import NO_SECRETS, Stack, wait_for

VERSIONS = "0.25.0,0.26.0,0.27.0.post1"


def time_for(cores: list[int], reports: int, whole: bool) -> Timed:
    lanes = ["verdict", "bisect", "minimize"] if whole else ["verdict"]
    settings = {"links": case_links(TOPK), "versions": VERSIONS, "author_quota": 10**6}
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(validate=False) as github,
        Stack(github, folder, queues="", **settings) as stack,
    ):
        its_settings = NO_SECRETS | {"broker_url": stack.broker_url()}
        for core in cores:
            pinned = ["taskset", "--cpu-list", str(core)]
            stack.spawn("worker", "--queues", ",".join(lanes), under=pinned, **its_settings)
        stack.await_workers(len(cores) * len(lanes))

        def work_through(count: int) -> Timed:
            started, cpu = time.perf_counter(), cpu_seconds()
            numbers = [github.open_issue(*case_text(TOPK)) for _ in range(count)]
            wait_for(lambda: all(map(github.bot_comments, numbers)), 3600)
            if whole:
                stack.settle(seconds=3600)
            used = Timed(time.perf_counter() - started, cpu_seconds() - cpu)
            assert {stack.investigation(n).findings.verdict for n in numbers} == {"fixed"}
            return used

        work_through(1)  # Installs TVM if need be, and warms the disk cache.
        return work_through(reports)


def gain_by_hand(cores: list[int]) -> float:
    """What the second core gives to plain runs of the script, to compare the workers with."""

    def run(core: int, times: int) -> None:
        os.sched_setaffinity(0, {core})  # of this thread, and so of what it starts
        with tempfile.TemporaryDirectory() as folder:
            report = Report(TOPK, Path(folder))
            for _ in range(times):
                report.by_hand("0.26.0")

    def seconds(used: list[int]) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(len(used)) as pool:
            list(pool.map(partial(run, times=4 // len(used)), used))
        return time.perf_counter() - started

    return statistics.median(seconds(cores[:1]) / seconds(cores[:2]) for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=16)
    parser.add_argument("--whole", action="store_true", help="bisect and minimize too")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("this needs two cores")
    print(f"{options.reports} reports of {TOPK}, on {VERSIONS}")
    one, two = (time_for(cores[:n], options.reports, options.whole) for n in (1, 2))
    print(f"One worker takes {one:.1f} s, and two take {two:.1f} s. Ratio: {one.over(two):.2f}")
    print(f"By hand, two cores against one: {gain_by_hand(cores):.2f}")


if __name__ == "__main__":
    main()
