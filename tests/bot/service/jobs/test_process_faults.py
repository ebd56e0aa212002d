"""Real processes are killed, and every accepted delivery still ends in one right comment."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from bot.store import JobState
from bot.thread.effects import OUR_FAULT
from tests.harness import reports
from tests.harness.reports import nothing_to_run, script_report
from tests.harness.stack import is_running, wait_for
from tests.harness.strikes import (
    empty_redis,
    kill_listener_and_consumer,
    kill_redis,
    kill_serve,
    kill_stage,
    kill_worker,
)

ATTEMPTS = 5
STAGE = "workers.queue.stage"


@pytest.fixture(scope="module")
def stack(serving):
    quick = {"lease_seconds": 2, "retry_seconds": 0.001, "job_attempts": ATTEMPTS}
    with serving(versions="0.25.0", **quick) as stack:
        stack.start()
        yield stack


def frozen_stage(stack, number, kind, *, in_sandbox=False):
    """Stop the stage's process, so that it cannot end before the fault strikes."""

    def catch():
        running = [job.kind for job in stack.jobs(number) if job.state == JobState.RUNNING]
        for process in stack.processes(STAGE) if kind in running else ():
            with suppress(psutil.NoSuchProcess):
                inside = [p for p in process.children(recursive=True) if p.name() == "bwrap"]
                if process.status() != psutil.STATUS_STOPPED and (inside or not in_sandbox):
                    process.suspend()
                    return [process, *process.children(recursive=True)]
        return None

    return wait_for(catch)


def test_every_kill_in_one_investigation(stack):
    """All stages run through one task and one kind of lease, so each kill strikes only once."""
    number = stack.github.open_issue(*script_report(reports.FAILS))
    left_over = []
    # These lose the stage, which starts again. The first two strike with a sandbox open.
    for kind, strike, in_sandbox in (
        ("matrix", kill_worker, True),
        ("matrix", kill_stage, True),
        ("minimize", kill_serve, False),
        ("bisect", empty_redis, False),
    ):
        stage, *sandboxes = frozen_stage(stack, number, kind, in_sandbox=in_sandbox)
        strike(stack, stage)
        with suppress(psutil.NoSuchProcess):
            if strike == kill_worker:
                stage.resume()
        wait_for(lambda stage=stage: not is_running(stage), 60)
        left_over += sandboxes
    # These need not, since the ticket outlives them.
    stage, *_ = frozen_stage(stack, number, "bisect")
    kill_listener_and_consumer(stack, stage)
    kill_redis(stack, stage)
    with suppress(psutil.NoSuchProcess):
        stage.resume()
    body = stack.comment(number).body
    findings = stack.investigation(number).findings
    assert (findings.verdict, bool(findings.minimized.script)) == ("present", True)
    assert ("Reproduced on 0.25.0" in body, "⏳" in body) == (True, False)
    assert stack.jobs() == []
    assert left_over
    assert not any(map(is_running, left_over))


def test_the_consumer_killed_as_it_reads_and_just_after_it_posts(stack):
    def kill_consumer():
        for process in stack.processes("consumer"):
            process.kill()

    stack.github.fail("GET", r"/issues/\d+$", 200, lands=True, then=kill_consumer)
    stack.github.fail("POST", "/comments$", 201, lands=True, then=kill_consumer)
    assert stack.comment(stack.github.open_issue(*nothing_to_run()))
    assert [fault.times for fault in stack.github.faults] == [0, 0]


def test_a_job_that_keeps_killing_its_worker_is_set_aside_and_the_rest_go_on(stack):
    github = stack.github
    poison = github.open_issue(*script_report(reports.PASSES))
    while [job.state for job in stack.jobs(poison)] != [JobState.SET_ASIDE]:
        wait_for(lambda: stack.processes(STAGE) or stack.jobs(poison)[0].state == "set-aside")
        for stage in stack.processes(STAGE):
            with suppress(psutil.NoSuchProcess):
                stage.kill()
    assert stack.jobs(poison)[0].attempts == ATTEMPTS
    assert OUR_FAULT.split(".")[0] in stack.comment(poison).body
    assert stack.comment(github.open_issue(*nothing_to_run()))

    assert "set-aside" in stack.run("jobs").stdout
    assert stack.run("retry").returncode == 0
    assert OUR_FAULT.split(".")[0] not in stack.comment(poison).body
    assert stack.investigation(poison).findings.verdict == "not-reproduced"


def test_a_first_verdict_and_a_command_do_not_wait_for_a_minimization(stack):
    github = stack.github
    slow = github.open_issue(*script_report(reports.FAILS))
    stage, *_ = frozen_stage(stack, slow, "minimize")
    assert stack.comment(github.open_issue(*nothing_to_run()))
    github.comment(slow, "/repro try main", "triager")
    wait_for(lambda: len(github.bot_comments(slow)) == 2)
    assert "minimize" in [job.kind for job in stack.jobs(slow)]
    github.comment(slow, "/repro cancel", "triager")
    assert "⏳" not in stack.comment(slow).body
    wait_for(lambda: not is_running(stage), 60)


@pytest.mark.skipif(not Path("/proc/self/autogroup").exists(), reason="no grouping by session")
def test_stages_and_sandboxes_give_way_to_the_listener(stack):
    number = stack.github.open_issue(*script_report(reports.SLEEPS))

    def trials():
        runners = stack.processes("repro_templates.runner")
        return [p for p in runners if p.name() != "bwrap" and p.parent().name() != "bwrap"]

    working = [*wait_for(trials), *stack.processes(STAGE)]
    groups = [Path(f"/proc/{process.pid}/autogroup").read_text() for process in working]
    stack.github.comment(number, "/repro cancel", "triager")
    stack.settle(number)
    assert all(int(group.split()[-1]) > 0 for group in groups)


def test_the_database_locked(stack):
    if stack.settings.database_url:
        pytest.skip("this is SQLite's lock")
    github = stack.github
    under_way = github.open_issue(*nothing_to_run())
    with closing(sqlite3.connect(stack.settings.home / "tvm-repro.sqlite", timeout=60)) as other:
        other.execute("BEGIN EXCLUSIVE")
        refused = github.open_issue(*nothing_to_run())
    attempt = github.hooks.attempts[-1]
    assert (attempt.status, stack.jobs(refused)) == (503, [])
    assert github.hooks.deliver(attempt.delivery) == 202
    assert stack.comment(under_way)
    assert stack.comment(refused)


def test_the_disk_full(serving):
    with serving(queues="verdict", lease_seconds=2, database_url=None) as stack:
        github, home = stack.github, stack.settings.home
        home.mkdir()
        small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 << 20), "--tmpfs", home]
        confined = stack.spawn(
            "serve",
            "--port",
            stack.port,
            "--queues",
            "verdict",
            under=[*small_disk, "--die-with-parent"],
        )
        wait_for(lambda: confined.poll() is not None or stack.get("/healthz")[0] == 200)
        assert confined.poll() is None, stack.log.read_text()
        filler = Path(f"/proc/{confined.children()[0].pid}/root{home}/filler")

        accepted = github.open_issue(*nothing_to_run())
        with pytest.raises(OSError, match="No space"), filler.open("wb", buffering=0) as file:
            while True:
                os.write(file.fileno(), bytes(4096))
        # SQLite may still have room in pages that it owns.
        numbers = [accepted]
        while 503 not in [attempt.status for attempt in github.hooks.attempts]:
            numbers.append(github.open_issue(*nothing_to_run()))
        wait_for(lambda: re.search("consumer.*disk", stack.log.read_text()))
        assert stack.get("/healthz")[0] == 200

        filler.unlink()
        for attempt in list(github.hooks.attempts):
            assert attempt.status != 503 or github.hooks.deliver(attempt.delivery) in (200, 202)
        wait_for(lambda: all(map(github.bot_comments, numbers)))
        wait_for(lambda: not re.search(r"^tvm_repro_jobs\S+ [1-9]", stack.get("/metrics")[1], re.M))
        assert [len(github.bot_comments(number)) for number in numbers] == [1] * len(numbers)
        assert not any(OUR_FAULT[:20] in github.bot_comments(number)[0] for number in numbers)
