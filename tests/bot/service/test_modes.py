"""Polling, quotas, shadow mode and watching for releases."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.downloads import Downloader
from bot.intake import Report, read_report
from bot.service.jobs.attempts import drain
from bot.store import marks
from tests.harness.in_process import Bot
from tests.harness.reports import nothing_to_run, script_report
from tests.harness.stack import wait_for
from tests.samples import run
from workers.blobs import BlobStore
from workers.model.case import Case
from workers.model.findings import Findings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

NEEDS_0_26 = 'import tvm\n\ntvm.get_global_func("ir.TypeMissing")'


def test_polling_leaves_old_issues_alone_and_quotas_hold_one_author_back(site, tmp_path):
    old = site.open_issue(*nothing_to_run(), created_at=0)
    site.comment(old, "/repro help", "triager").created_at = 0
    bot = Bot(site, tmp_path, polling=True, author_quota=1)

    def is_answered(number):
        bot.catch_up()
        bot.judge()
        return bool(site.bot_comments(number))

    assert is_answered(site.open_issue(*nothing_to_run(), author="prolific"))
    second = site.open_issue(*nothing_to_run(), author="prolific")
    assert not is_answered(second)
    assert is_answered(site.open_issue(*nothing_to_run(), author="someone-else"))
    assert ["daily quota" in job.note for job in bot.store.queue()] == [True]
    site.comment(second, "/repro", "triager")
    assert is_answered(second)
    assert site.bot_comments(old) == []


def test_shadow_mode_does_everything_but_post(site, tmp_path):
    bot = Bot(site, tmp_path, shadow=True, labels=True)
    number = bot.reports(*nothing_to_run())
    bot.hears(site.comment, number, "/repro help", "triager")
    assert bot.investigation(number).findings.verdict == "needs-info"
    assert {request.method for request in site.requests} == {"GET"}


def test_a_backlog_result_is_posted_without_serve_only_if_asked(bot, site):
    issue = bot.github.issue(site.repository, site.open_issue(*nothing_to_run()))
    for post in (False, True, True):
        bot.store.record(issue, Case(), Findings(verdict="needs-info"), post=post)
        assert drain(bot.store, bot.settings) == 0
        assert len(site.bot_comments(1)) == post


@pytest.fixture
def index():
    """A package index that lists the versions in its `published`, and serves no file."""

    class Listing(BaseHTTPRequestHandler):
        def do_GET(self):
            names = [f"apache_tvm-{version}-py3-none-any.whl" for version in server.published]
            files = [{"filename": name, "url": name, "hashes": {}} for name in names]
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.end_headers()
            page = {"meta": {"api-version": "1.0"}, "name": "apache-tvm", "files": files}
            self.wfile.write(json.dumps(page).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Listing) as server:
        server.published = ["0.25.0"]
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def mark(stack, name):
    with stack.store.read() as session:
        return marks.get(session, name)


def test_a_polling_serve_tests_a_new_release_and_compares_it(serving, settings, index, tmp_path):
    for version in ("0.25.0", "0.26.0"):
        Environments(settings, Catalog(settings)).ensure(version)
    for name in ("environments", "results"):
        (settings.cache / name).mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(settings.cache / name)
    catalog = {"index_url": f"http://127.0.0.1:{index.server_port}/", "community_builds": False}
    quick = {"watch_seconds": 1, "auto_compare": "test_abs"}
    polling = {"polling": True, "poll_seconds": 2, "webhook_secret": None}
    with serving(versions=None, cache=tmp_path, **catalog, **quick, **polling) as stack:
        github = stack.github
        github.hooks.url = None
        report = script_report(NEEDS_0_26, "ValueError: Cannot find global function")
        number = github.open_issue(*report, created_at=0)
        stack.start()
        assert stack.get("/webhook", b"{}")[0] == 401
        polled = github.open_issue(*nothing_to_run())
        wait_for(lambda: github.bot_comments(polled))
        case = read_report(Report(*report), Downloader(BlobStore(stack.settings), fetch=False))
        present = Findings(verdict="present", runs=[run("0.25.0")])
        stack.store.record(stack.key(number), case, present, post=True)
        edits = len(stack.comment(number).history)
        wait_for(lambda: mark(stack, "compared"))

        index.published.append("0.26.0")
        wait_for(lambda: len(github.bot_comments(number)) == 2)
        wait_for(lambda: mark(stack, "releases") == mark(stack, "compared") == index.published)
        comment, (notice,) = stack.comment(number), stack.replies(number)
        assert len(comment.history) == edits + 1
        assert "Fixed in 0.26.0" in comment.body, comment.body
        assert "⏳" not in comment.body
        assert notice.startswith("This no longer reproduces on 0.26.0.")

        stack.settle()
        vote = stack.get("/releases/0.26.0/vote.md")[1]
        assert vote.startswith("**Partial comparison from 0.25.0 to 0.26.0: 0 regressed and 0")
        assert "of 1 case run on both. It was narrowed to" in vote
        assert len(github.bot_comments(number)) == 2
