"""Signed deliveries from many connections at once, to a `serve` whose workers are busy."""

import argparse
import http.client
import json
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import func, select

from bot.store import Investigation, Job, jobs
from tests.fakes.github import FakeGitHub
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import Stack, wait_for

Signed = tuple[bytes, dict[str, str]]
Timed = tuple[int, float]


def send_in_turn(port: int, deliveries: list[Signed]) -> list[Timed]:
    answers = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
        for body, headers in deliveries:
            started = time.perf_counter()
            connection.request("POST", "/webhook", body, headers)
            answer = connection.getresponse()
            answer.read()
            answers.append((answer.status, time.perf_counter() - started))
    return answers


def send_all(port: int, deliveries: list[Signed], connections: int) -> list[Timed]:
    shares = [deliveries[start::connections] for start in range(connections)]
    with ThreadPoolExecutor(connections) as pool:
        timed = pool.map(send_in_turn, [port] * connections, shares)
        return [answer for share in timed for answer in share]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=1000)
    parser.add_argument("--connections", type=int, default=16)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(validate=False) as github,
        Stack(github, folder, links=case_links(TOPK), author_quota=10**6) as stack,
        # Apart from the fake GitHub, whose threads would slow the senders' clocks.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as senders,
    ):
        first = github.open_issue(*case_text(TOPK))
        for _ in range(3):
            github.open_issue(*case_text(TOPK))
        wait_for(lambda: github.bot_comments(first))
        with github.hooks.held() as held:
            for _ in range(options.deliveries):
                github.open_issue(*case_text(TOPK))
        bodies = [json.dumps(delivery.payload).encode() for delivery in held]
        signed = [(b, github.hooks.headers(d, b)) for d, b in zip(held, bodies, strict=True)]

        answers = senders.submit(send_all, stack.port, signed, options.connections).result()
        busy = len(stack.processes("workers.queue.stage"))
        times = [seconds * 1000 for _, seconds in answers]
        cuts = statistics.quantiles(times, n=100, method="inclusive")
        print(f"{sum(status == 202 for status, _ in answers)} of {len(signed)} accepted")
        print(f"{options.connections} connections; stages running at the end: {busy}")
        print(f"median {cuts[49]:.0f} ms, 99% {cuts[98]:.0f} ms, slowest {max(times):.0f} ms")

        looks = select(Job.id).where(Job.kind == jobs.LOOK, Job.state.in_(jobs.UNFINISHED))
        with stack.store.read() as session:
            wait_for(lambda: not session.scalar(looks.limit(1)), 1800)
            tracked = session.scalar(select(func.count(Investigation.id)))
        print(f"lost: {len(github.issues) - tracked}")


if __name__ == "__main__":
    main()
