"""Pull requests: from a webhook to the comment with a real `serve`, and the rules around that."""

import pytest

from bot.github.client import GitHub
from bot.service.issues import reviews
from bot.service.issues.polling import begin, sync_changed_issues
from bot.service.issues.sync import sync_issue
from bot.service.jobs.attempts import attempt, claim, drain
from bot.settings import Settings
from bot.store import Store, jobs
from tests.fakes.github import FakeGitHub
from tests.harness.history import history  # noqa: F401
from workers.model.changes import Difference, Review

BREAKS = Review(change="#1", sha="a" * 40, breaks=(Difference(name="test_abs", summary="Wrong"),))
NOTHING = Review(change="#1", sha="b" * 40)
NEW_TEST = "def test_answer():\n    from tvm import answer\n"


def test_a_pull_request_goes_from_webhook_to_comment(serving, history):  # noqa: F811
    history.commit("Start", {"README.md": "TVM\n"})
    files = {"python/tvm/answer.py": "# Empty.\n", "tests/python/test_answer.py": NEW_TEST}
    head = history.pull_request(1, files)
    options = {"tvm_git": str(history.folder), "auto_review": True, "versions": "0.26.0"}
    with serving(queues="bisect", **options) as stack:
        stack.start()
        stack.settle(number := stack.github.open_pull_request("Answer", head))
        [comment] = stack.github.bot_comments(number)
    assert f"(`{head[:7]}`) makes 1 of its own tests pass" in comment
    assert "`test_answer.py::test_answer` | ❌ fails | ✅ passes" in comment


class Bot:
    """The bot's own jobs in this process, by polling. The test plays the worker."""

    def __init__(self, site, home, **settings):
        self.site = site
        self.settings = Settings(
            home=home,
            github_api_url=site.url,
            github_token=site.token,
            repositories=site.repository,
            write_seconds=0,
            **settings,
        )
        self.store, self.github = Store(self.settings), GitHub(self.settings)
        begin(self.store, self.settings)

    def poll(self):
        sync_changed_issues(self.store, self.github, self.site.repository)
        while job := claim(self.store, jobs.LOOK, 30):
            attempt(job, self.store, self.settings, self.look)
        assert not drain(self.store, self.settings)
        return claim(self.store, "bisect", 30)

    def look(self, job):
        sync_issue(job, self.store, self.settings, self.github)

    def finish(self, job, review):
        with self.store.write() as session:
            if held := jobs.held(session, job):
                reviews.settle(session, held, review, 1)
        assert not drain(self.store, self.settings)


@pytest.fixture
def site():
    with FakeGitHub() as site:
        yield site


def test_unasked_it_is_off_by_default_and_silent_without_news(site, tmp_path):
    off, on = Bot(site, tmp_path / "off"), Bot(site, tmp_path / "on", auto_review=True)
    number = site.open_pull_request("Docs", "a" * 40)
    assert off.poll() is None
    on.finish(on.poll(), NOTHING)
    assert site.bot_comments(number) == []
    assert on.poll() is None, "one head is reviewed once"


def test_a_newer_push_cancels_the_older_review_and_the_comment_is_edited(site, tmp_path):
    bot = Bot(site, tmp_path, auto_review=True)
    number = site.open_pull_request("Fix", "a" * 40)
    bot.finish(bot.poll(), BREAKS)
    site.push(number, "c" * 40)
    older = bot.poll()
    site.push(number, "b" * 40)
    bot.finish(bot.poll(), NOTHING)
    bot.finish(older, BREAKS.but(sha="c" * 40))
    [comment] = site.written_by_bot(number)
    assert "`bbbbbbb`" in comment.body
    assert ["breaks 1 case" in body for body in comment.history] == [True]


def test_roles_and_quotas_hold_for_the_command(site, tmp_path):
    bot = Bot(site, tmp_path, rerun_quota=1)
    number = site.open_pull_request("Fix", "a" * 40, author="contributor")
    for login, starts in (("stranger", 0), ("contributor", 1), ("contributor", 0), ("triager", 1)):
        site.comment(number, "/repro review", login)
        job = bot.poll()
        assert bool(job) == starts
        if job:
            bot.finish(job, NOTHING)
    refused, review, over_quota, done = site.bot_comments(number)
    assert ("triage role" in refused, "re-runs" in over_quota) == (True, True)
    assert ("Nothing could be run" in review, "Nothing could be run" in done) == (True, True)


def test_without_the_permission_nothing_is_held_up(site, tmp_path):
    del site.permissions["pull_requests"]
    bot = Bot(site, tmp_path, auto_review=True)
    site.comment(site.open_pull_request("Fix", "a" * 40), "/repro review", "triager")
    assert (bot.poll(), bot.store.queue()) == (None, [])
