"""What every job needs goes away for a while, and no job is lost or blamed for it."""

import threading

import pytest

from bot.store import JobState
from tests.fakes.index import Index
from tests.harness import reports
from tests.harness.reports import nothing_to_run, script_report
from tests.harness.stack import wait_for
from tests.harness.strikes import kill_serve
from workers.settings import WorkerSettings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

VERSION = "0.25.0"
ATTEMPTS = 3


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("index")) as index, pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_HTTP_RETRIES", "0")
        index.add_tvm(VERSION, "2026-06-19")
        for name in ("tabulate", "tqdm"):
            index.add(name, "1.0")
        yield index


@pytest.fixture(scope="module")
def stack(serving, index, tmp_path_factory):
    """Its cache holds the real TVM and nothing else, so a script's packages must be installed."""
    shared = WorkerSettings()
    environments = Environments(shared, Catalog(shared))
    real = environments.ensure(VERSION).python.parents[1]
    cache = tmp_path_factory.mktemp("cache")
    (cache / "environments").mkdir()
    (cache / "environments" / real.name).symlink_to(real)
    own = {"cache": cache, "index_url": index.url, "find_links": "", "versions": VERSION}
    with serving(queues="verdict", lease_seconds=3, job_attempts=ATTEMPTS, **own) as stack:
        stack.start()
        yield stack


def verdict_in_one_comment(stack, number):
    (body,) = wait_for(lambda: stack.github.bot_comments(number))
    assert "Not reproduced on 0.25.0" in body
    return stack.investigation(number).findings.verdict


def test_an_install_cut_off_half_way(stack, index):
    downloading, killed = threading.Event(), threading.Event()
    index.before_download = lambda path: (downloading.set(), killed.wait(60))
    number = stack.github.open_issue(*script_report(f"import tabulate\n{reports.PASSES}"))
    assert downloading.wait(120)
    shelf = stack.settings.cache / "environments"
    assert stack.processes("pip") and list(shelf.glob(".tabulate-*.part"))
    kill_serve(stack, *stack.processes("workers.queue.stage"))
    killed.set()
    assert verdict_in_one_comment(stack, number) == "not-reproduced"
    assert list(shelf.glob(".*.part")) == []


def test_the_package_index_down_for_longer_than_a_jobs_attempts(stack, index):
    index.down = True
    number = stack.github.open_issue(*script_report(f"import tqdm\n{reports.PASSES}"))

    def tries():
        jobs = [job for job in stack.jobs(number) if job.kind == "matrix"]
        assert JobState.SET_ASIDE not in [job.state for job in jobs]
        return sum(job.postponements for job in jobs)

    wait_for(lambda: tries() > ATTEMPTS)
    assert stack.github.bot_comments(number) == []
    index.down = False
    assert verdict_in_one_comment(stack, number) == "not-reproduced"


def test_a_redis_that_hangs_holds_up_neither_deliveries_nor_replies(stack):
    redis = stack.redis()
    redis.suspend()
    try:
        number = stack.github.open_issue(*nothing_to_run())
        stack.github.comment(number, "/repro help", "triager")
        assert [attempt.status for attempt in stack.github.hooks.attempts[-2:]] == [202, 202]
        wait_for(lambda: stack.github.bot_comments(number))
        assert stack.investigation(number).findings is None
    finally:
        redis.resume()
    assert "More information is needed" in stack.comment(number).body
    assert len(stack.replies(number)) == 1
