"""`tvm-repro backlog`, on the fake GitHub and real TVM."""

import csv
import time

import pytest

from bot.settings import Settings
from bot.store import Store
from tests.command import tvm_repro_here
from tests.fakes.github import FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as fake:
        yield fake


@pytest.fixture
def backlog(github, tmp_path):
    def run(*options, status=0):
        done = tvm_repro_here(
            *("backlog", github.repository, "--versions", "0.26.0", *options),
            folder=tmp_path,
            github_api_url=github.url,
            github_token=github.token,
            write_seconds="0",
        )
        assert done.returncode == status, done.stderr
        with (tmp_path / "backlog.csv").open(newline="") as file:
            return {int(row["number"]): row["verdict"] for row in csv.DictReader(file)}

    return run


def open_case(github, folder):
    title, _, body = (folder / "issue.md").read_text().partition("\n")
    return github.open_issue(title.removeprefix("# "), body)


def test_it_triages_resumes_and_posts_only_when_told(github, backlog, cases, tmp_path):
    names = ("regression-max-over-bool", "neg-dead-model-link", "neg-feature-request-with-code")
    bug, dead, request = (open_case(github, cases / name) for name in names)
    github.comment(bug, "Any news?", author="passer-by")
    github.issue(bug).updated_at = time.time() - 60
    verdicts = {bug: "present", dead: "needs-info", request: "not-a-bug-report"}

    github.fail("GET", f"/issues/{bug}/comments", 500)
    assert backlog(status=1) == verdicts | {bug: "not-checked"}
    github.fail("GET", "/issues$", 429, headers={"Retry-After": "1"})
    assert backlog() == verdicts
    assert {sent.method for sent in github.requests} == {"GET"}

    github.requests.clear()
    assert backlog() == verdicts
    assert not any(sent.path.endswith("/comments") for sent in github.requests)

    github.change_issue(dead, title="[Feature Request] More operators", body="Please add them.")
    assert backlog("--post") == verdicts | {dead: "not-a-bug-report"}
    [comment] = github.bot_comments(bug)
    assert "Reproduced on 0.26.0" in comment
    assert github.bot_comments(request) == github.bot_comments(dead) == []

    github.change_issue(bug, body="It fails.")
    assert backlog()[bug] == "needs-info"
    assert github.bot_comments(bug) == [comment]
    stored = Store(Settings(home=tmp_path / "home")).search(facets={"verdict": "present"})
    assert [row.number for row in stored] == [bug]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tvm"], "not of the form owner/repo"),
        (["example/absent"], "no repository example/absent"),
        (["example/tvm", "--post"], "--post needs TVM_REPRO_GITHUB_TOKEN"),
    ],
)
def test_bad_input(github, tmp_path, arguments, words):
    done = tvm_repro_here("backlog", *arguments, folder=tmp_path, github_api_url=github.url)
    assert done.returncode == 2
    assert words in done.stderr
