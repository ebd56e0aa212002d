"""Polling, quotas, shadow mode and watching, each with a real `serve`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.service.jobs.attempts import drain
from bot.store import Store, marks
from tests.harness.reports import nothing_to_run
from tests.harness.stack import wait_for
from tests.samples import run
from workers.model.case import Case, Program, Symptom
from workers.model.findings import Findings
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

NEEDS_0_26 = 'import tvm\n\ntvm.get_global_func("ir.TypeMissing")'


def test_polling_needs_only_a_token_and_quotas_hold_one_author_back(serving):
    polling = {"polling": True, "poll_seconds": 0.5, "webhook_secret": None}
    with serving(queues="verdict", author_quota=1, **polling) as stack:
        github = stack.github
        github.hooks.url = None
        old = github.open_issue(*nothing_to_run(), created_at=0)
        github.comment(old, "/repro help", "triager").created_at = 0
        stack.start()
        assert stack.get("/webhook", b"{}")[0] == 401

        first = github.open_issue(*nothing_to_run(), author="prolific")
        wait_for(lambda: github.bot_comments(first))
        second = github.open_issue(*nothing_to_run(), author="prolific")
        other = github.open_issue(*nothing_to_run(), author="someone-else")
        wait_for(lambda: github.bot_comments(other))
        wait_for(lambda: any("daily quota" in job.note for job in stack.jobs(second)))
        assert github.bot_comments(second) == []

        github.comment(second, "/repro", "triager")
        wait_for(lambda: len(github.bot_comments(second)) == 2)
        assert github.bot_comments(old) == []


def test_shadow_mode_does_everything_but_post(serving):
    with serving(queues="verdict", shadow=True, labels=True) as stack:
        stack.start()
        number = stack.github.open_issue(*nothing_to_run())
        stack.github.comment(number, "/repro help", "triager")
        stack.settle(number)
        assert stack.investigation(number).findings.verdict == "needs-info"
        assert {request.method for request in stack.github.requests} == {"GET"}


def test_a_backlog_result_is_posted_without_serve_only_if_asked(serving):
    with serving() as stack:
        store = stack.store = Store(stack.settings)
        for post in (False, True, True):
            stack.github.open_issue(*nothing_to_run())
            store.record(stack.key(1), Case(), Findings(verdict="needs-info"), post=post)
            assert drain(store, stack.settings) == 0
            assert len(stack.github.bot_comments(1)) == post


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


def test_a_new_release_updates_the_comment_once_and_is_compared(serving, settings, index, tmp_path):
    for version in ("0.25.0", "0.26.0"):
        Environments(settings, Catalog(settings)).ensure(version)
    for name in ("environments", "results"):
        (settings.cache / name).mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(settings.cache / name)
    catalog = {"index_url": f"http://127.0.0.1:{index.server_port}/", "community_builds": False}
    quick = {"watch_seconds": 1, "auto_compare": "test_abs"}
    with serving(versions=None, cache=tmp_path, **catalog, **quick) as stack:
        github = stack.github
        with github.hooks.held():
            number = github.open_issue("[Bug] A function is missing", "", created_at=0)
        stack.start()
        symptom = Symptom(messages=["Cannot find global function"])
        case = Case(programs=[Program(source=NEEDS_0_26)], symptom=symptom)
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
