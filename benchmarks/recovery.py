"""What a SIGKILL costs a report at the default settings, beside the same report undisturbed."""

import tempfile
import time
from collections.abc import Callable

from tests.fakes.github import FakeGitHub
from tests.harness import strikes
from tests.harness.reports import TOPK, case_links, case_text
from tests.harness.stack import Stack, wait_for

ALLOWED_SECONDS = 120
STRIKES = (
    strikes.kill_stage,
    strikes.kill_worker,
    strikes.kill_redis,
    strikes.empty_redis,
    strikes.kill_listener_and_consumer,
    strikes.kill_serve,
)


def seconds_to_answer(stack: Stack, strike: Callable[..., None]) -> float:
    started = time.perf_counter()
    number = stack.github.open_issue(*case_text(TOPK))
    wait_for(lambda: stack.processes("repro_templates.runner"))
    strike(stack, *stack.processes("workers.queue.stage"))
    assert "Fixed in 0.26.0" in stack.comment(number).body
    assert stack.investigation(number).findings.minimized.script
    seconds = time.perf_counter() - started
    wait_for(lambda: not stack.processes("repro_templates.runner"))
    return seconds


def main() -> None:
    defaults = {"retry_seconds": None, "write_seconds": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(validate=False) as github,
        Stack(github, folder, links=case_links(TOPK), **defaults) as stack,
    ):
        # The first run installs TVM if need be.
        _, usual = (seconds_to_answer(stack, lambda *_: None) for _ in range(2))
        print(f"undisturbed: {usual:.0f} s; allowed beyond that: {ALLOWED_SECONDS} s")
        for strike in STRIKES:
            print(f"{strike.__name__}: {seconds_to_answer(stack, strike) - usual:+.0f} s")


if __name__ == "__main__":
    main()
