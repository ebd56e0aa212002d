import time
from types import SimpleNamespace

import pytest

from bot.github import api
from bot.github.client import GitHub
from bot.github.errors import Denied, GitHubDown, Gone, RateLimited
from bot.github.reports import fetch_report
from bot.settings import Settings
from tests.fakes.github import FakeGitHub


@pytest.fixture
def site():
    with FakeGitHub() as site:
        site.open_issue("Crash", "body")
        yield site


def connect(site, **credentials):
    return GitHub(Settings(github_api_url=site.url, write_seconds=0, **credentials))


@pytest.fixture
def github(site):
    return connect(site, github_token=site.token)


@pytest.fixture
def as_app(site):
    return connect(site, github_app_id=site.app_id, github_app_key=site.app_key)


def test_anonymous_reading_gives_the_reporters_own_words(site):
    site.comment(1, "me too", author="stranger")
    site.comment(1, "here is the model")
    site.comment(1, "/repro")
    anonymous = connect(site)
    report = fetch_report(anonymous, anonymous.issue(site.repository, 1))
    assert (report.title, report.body, report.comments) == ("Crash", "body", ("here is the model",))
    assert {(r.authorization, r.api_version) for r in site.requests} == {("", "2022-11-28")}


def test_null_body_null_user_and_lone_surrogate(site, github):
    issue = github.issue(site.repository, site.open_issue("a\ud800", None, author=None))
    assert (issue.title, issue.body, issue.author) == ("a?", "", "")


def test_lists_follow_pages_and_leave_out_pull_requests(site, github):
    for _ in range(104):
        site.open_issue("More", "")
    pull = site.open_issue("Fix", "", pull_request=True)
    site.open_issue("Done", "", state="closed")
    assert [issue.number for issue in github.issues(site.repository)] == list(range(105, 0, -1))
    with pytest.raises(Gone, match="pull request"):
        github.issue(site.repository, pull)


def test_a_transferred_deleted_or_absent_issue_is_gone(site, github):
    site.transfer(1)
    deleted = site.open_issue("Spam", "", deleted=True)
    for number, cause in ((1, "transferred to example/elsewhere#1"), (deleted, "410"), (9, "404")):
        with pytest.raises(Gone, match=cause):
            github.issue(site.repository, number)


def test_a_renamed_repository_is_followed_for_reading_and_writing(site, github):
    issue = github.issue("example/tvm", 1)
    site.rename("example/renamed")
    github.create_comment(issue, "hello")
    assert site.bot_comments(1) == ["hello"]
    assert github.issue("example/tvm", 1).repository == "example/renamed"


def test_writes_are_kept_apart_across_clients(site, monkeypatch):
    pauses = []
    monkeypatch.setattr(api, "time", SimpleNamespace(sleep=pauses.append, monotonic=lambda: 0))
    monkeypatch.setattr(api, "_writes", api._Pace())
    settings = Settings(github_api_url=site.url, github_token=site.token, write_seconds=7)
    for github in (GitHub(settings), GitHub(settings)):
        github.create_comment(github.issue(site.repository, 1), "hello")
    assert pauses == [0, 7]


def test_a_failed_post_is_not_repeated(site, github):
    site.fail("POST", "/comments", 502, lands=True, times=5)
    with pytest.raises(GitHubDown):
        github.create_comment(github.issue(site.repository, 1), "hello")
    assert site.bot_comments(1) == ["hello"]


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_says_how_long_to_wait(site, github, status):
    def wait(headers):
        site.fail("GET", "", status, "You have exceeded a secondary rate limit", headers=headers)
        with pytest.raises(RateLimited) as limited:
            github.repository(site.repository)
        return limited.value.seconds

    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 900)}
    assert wait({"Retry-After": "7", **spent}) == 7
    assert 600 < wait(spent) <= 900
    assert wait({}) is None


def test_a_retired_api_version_is_not_a_deleted_issue(site, github):
    site.fail("GET", "/issues/1", 410, "This API version is no longer supported")
    with pytest.raises(Denied, match="upgrade"):
        github.issue(site.repository, 1)


def test_a_locked_issue_is_final_and_a_missing_permission_is_the_operators(site, github):
    issue = github.issue(site.repository, 1)
    site.issue(1).locked = True
    with pytest.raises(Gone):
        github.create_comment(issue, "hello")
    site.permissions["issues"] = "read"
    with pytest.raises(Denied, match="Issues: write"):
        github.create_comment(issue, "hello")


def test_repeated_reactions_and_absent_labels_are_success(site, github):
    comment, issue = site.comment(1, "/repro"), github.issue(site.repository, 1)
    for _ in range(2):
        github.react(site.repository, comment.id, "eyes")
        github.add_label(issue, "repro: a/b")
    assert (comment.reactions, site.issue(1).labels) == (["eyes"], ["repro: a/b"])
    for _ in range(2):
        github.remove_label(issue, "repro: a/b")
    assert site.issue(1).labels == []


@pytest.mark.parametrize(
    ("role", "allowed"),
    [("read", False), ("custom", False), ("triage", True), ("write", True), ("admin", True)],
)
def test_roles(site, github, role, allowed):
    site.roles["someone"] = role
    assert github.is_maintainer(site.repository, "someone") is allowed


def test_an_app_knows_its_login_and_replaces_tokens(site, as_app):
    assert as_app.login == "tvm-repro[bot]"
    issue = as_app.issue(site.repository, 1)
    assert len(site.installation_tokens) == 1
    site.installation_tokens.clear()
    site.token_seconds = 60
    as_app.create_comment(issue, "after the token was revoked")
    as_app.create_comment(issue, "just before the next one expires")
    assert len(site.bot_comments(1)) == len(site.installation_tokens) == 2


def test_an_app_finds_the_deliveries_that_never_arrived(site, as_app):
    with site.hooks.held() as deliveries:
        for _ in range(3):
            site.change_issue(1)
    timed_out, recovered, fine = deliveries
    for delivery, status in [(timed_out, 0), (recovered, 503), *[(fine, 202)] * 120]:
        site.hooks.log(delivery, status)
    site.hooks.log(recovered, 202)
    assert list(as_app.app.failed_deliveries(since=0)) == [(timed_out.guid, 1)]
