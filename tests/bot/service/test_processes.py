"""Each part as a command of its own, on PostgreSQL and a shared Redis, as compose runs them."""

import json
import subprocess

import pytest

from tests.harness.reports import nothing_to_run, script_report
from tests.harness.stack import NO_SECRETS, free_port, wait_for


@pytest.fixture(scope="module")
def stack(serving, postgres):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    shared = {"broker_url": f"redis://127.0.0.1:{port}", "database_url": postgres.new_database()}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            with serving(lease_seconds=3, versions="0.25.0", **shared) as stack:
                listener = stack.spawn("listener", "--port", stack.port, github_token=None)
                stack.spawn("consumer")
                stack.spawn("scheduler")
                stack.await_listener(listener)
                yield stack
        finally:
            redis.kill()


def start_worker(stack, **settings):
    worker = stack.spawn("worker", "--queues", "verdict", **NO_SECRETS, **settings)
    stack.await_workers(sum("worker" in p.args and p.poll() is None for p in stack.started))
    return worker


def queues_used(stack, number):
    entries = map(json.loads, stack.log.read_text().splitlines())
    ours = (entry for entry in entries if entry.get("issue", "").endswith(f"#{number}"))
    return [entry["message"].split()[3] for entry in ours if entry["message"].startswith("Sent")]


def test_two_workers_share_a_backlog_that_survives_losing_one_and_the_database(stack, postgres):
    assert stack.run("health", "worker").returncode == 1
    workers = [start_worker(stack) for _ in range(2)]
    assert stack.run("health", "worker").returncode == 0
    numbers = [stack.github.open_issue(*nothing_to_run()) for _ in range(5)]
    wait_for(lambda: len(stack.processes("workers.queue.stage")) == 2)
    workers[0].terminate()
    postgres.crash()
    assert stack.get("/readyz")[0] == 503
    postgres.start()
    for number in numbers:
        assert stack.comment(number)
        assert stack.investigation(number).findings.verdict == "needs-info"
    workers[1].terminate()
    assert [worker.wait(60) for worker in workers] == [0, 0]


def test_a_cuda_case_goes_to_a_worker_that_says_it_has_the_device(stack):
    """Only the routing: nothing here runs on a GPU."""
    title, body = script_report('import tvm\n\ntarget = tvm.target.Target("cuda")')

    def route(body):
        number = stack.github.open_issue(title, body)
        queues = wait_for(lambda: queues_used(stack, number))
        wait_for(lambda: stack.processes("workers.queue.stage"))
        (stage,) = stack.processes("workers.queue.stage")
        devices = stage.environ().get("TVM_REPRO_DEVICES")
        stack.github.comment(number, "/repro cancel", "triager")
        stack.settle(number)
        wait_for(lambda: not stack.processes("workers.queue.stage"))
        return queues[0], devices

    start_worker(stack)
    assert route(body) == ("verdict", None)
    start_worker(stack, devices="cuda")
    assert route(body) == ("verdict.cuda", "cuda")
    assert route(body.replace("cuda", "llvm"))[0] == "verdict"
