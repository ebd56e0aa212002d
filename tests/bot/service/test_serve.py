"""The whole path, through the webhook of one real `serve`."""

import json

import pytest

from tests.harness import reports
from tests.harness.reports import TOPK, case_links, case_text, nothing_to_run, script_report
from tests.harness.stack import is_running, wait_for

PAGES = "https://repro.example"


@pytest.fixture(scope="module")
def stack(serving):
    settings = {"labels": True, "public_url": PAGES}
    with serving(links=case_links(TOPK), **settings) as stack:
        stack.start()
        yield stack


@pytest.fixture(scope="module")
def github(stack):
    return stack.github


@pytest.fixture(scope="module")
def topk(stack, github):
    number = github.open_issue(*case_text(TOPK))
    stack.settle(number)
    return number


@pytest.fixture
def command(stack, github):
    def command(number, text, author="triager"):
        """The reactions to it, and the replies that followed."""
        before = len([b for b in github.bot_comments(number) if " reply " in b[:30]])
        comment = github.comment(number, text, author)
        replies = stack.replies(number)[before:]
        return comment.reactions, replies

    return command


def sleeping(stack, github):
    """An issue whose script is running, and would for a minute; and that stage's processes."""
    number = github.open_issue(*script_report(reports.SLEEPS))
    (stage,) = wait_for(lambda: stack.processes("workers.queue.stage"))
    return number, [stage, *wait_for(lambda: stage.children(recursive=True))]


def test_a_report_ends_as_one_comment_that_began_with_the_verdict(stack, github, topk):
    comment = stack.comment(topk)
    first, last = comment.history[0], comment.body
    assert len(github.bot_comments(topk)) == 1
    for body in (first, last):
        assert "Reproduced on 0.25.0" in body
        assert "Fixed in 0.26.0" in body
    assert ("⏳" in first, "TopK" in first) == (True, False)
    assert ("⏳" in last, "78 nodes to 2" in last) == (False, True)
    assert github.issue(topk).labels == ["repro: fixed"]
    page = f"/investigations/{stack.investigation(topk).id}"
    assert PAGES + page in last
    assert "TopK" in stack.get(page)[1]


def test_try_says_why_it_cannot(command, topk):
    reactions, (reply,) = command(topk, "/repro try #19973")
    assert reactions == ["eyes"]
    assert "the commit search is turned off" in reply


def test_cancel_stops_the_sandbox(stack, github, command):
    number, processes = sleeping(stack, github)
    assert command(number, "/repro cancel") == (["eyes"], ["Cancelled."])
    wait_for(lambda: not any(map(is_running, processes)), 30)
    assert stack.investigation(number).findings is None
    assert command(number, "/repro cancel")[1] == ["Nothing was running."]


def test_workers_have_no_credential_and_logs_no_secret(stack, github, topk):
    workers = stack.processes("workers.queue")
    assert len(workers) == 3
    for worker in workers:
        environment = json.dumps(worker.environ())
        assert not [
            x for x in (github.token, github.hooks.secret, "DATABASE_URL") if x in environment
        ]
        assert not [file for file in worker.open_files() if "sqlite" in file.path]
    log = stack.log.read_text()
    assert {json.loads(line)["part"] for line in log.splitlines()} >= {
        "serve",
        "listener",
        "worker",
    }
    assert not [secret for secret in (github.token, github.hooks.secret) if secret in log]


def test_health_and_metrics(stack, topk):
    assert stack.run("health", "scheduler").returncode == 0
    workers = {"verdict": 1, "bisect": 1, "minimize": 1}
    wait_for(lambda: json.loads(stack.get("/readyz")[1])["workers"] == workers)
    assert json.loads(stack.get("/readyz")[1])["consumer"]
    metrics = stack.get("/metrics")[1]
    assert 'tvm_repro_verdicts_total{verdict="fixed"} 1.0' in metrics
    assert 'tvm_repro_stage_seconds_count{stage="matrix"} 1.0' in metrics
    assert "tvm_repro_github_requests_left" in metrics


def test_a_second_serve_on_the_same_home_is_refused(stack):
    second = stack.run("serve", "--port", "0")
    assert (second.returncode, "Another `serve`" in second.stderr) == (2, True)


def test_last_a_clean_stop_leaves_no_process_and_loses_no_attempt_and_no_issue(stack, github):
    number, _ = sleeping(stack, github)
    processes = stack.processes()
    stack.serve.terminate()
    assert stack.serve.wait(60) == 0
    wait_for(lambda: not any(map(is_running, processes)), 30)
    missed = github.open_issue(*nothing_to_run())
    stack.queues = ""
    stack.start()
    wait_for(lambda: [(job.state, job.attempts) for job in stack.jobs(number)] == [("waiting", 0)])
    wait_for(lambda: [job.kind for job in stack.jobs(missed)] == ["matrix"])
