import json

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.service.checks import check_service
from bot.service.jobs.attempts import drain
from bot.store import Store
from tests.fakes.github import FakeGitHub
from tests.harness.stack import Stack, free_port
from workers.model.case import Case
from workers.model.findings import Findings


@pytest.fixture
def stack(tmp_path):
    with FakeGitHub() as github:
        yield Stack(github, tmp_path)


def problems(stack, **changes):
    stack.options |= changes
    return [check for check in check_service(stack.settings) if check.problem]


def as_app(stack):
    return {"github_app_id": stack.github.app_id, "github_app_key": stack.github.app_key}


def test_good_settings_pass(stack):
    assert problems(stack, github_app_id="", github_app_key="", database_url="") == []
    assert problems(stack, github_token=None, **as_app(stack)) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("webhook_secret", ""),
        ("repositories", ""),
        ("repositories", "example/absent"),
        ("github_token", None),
        ("github_token", "hunter2"),
        ("github_token", "two\nlines hunter2"),
        ("github_app_id", "4242"),
        ("database_url", "postgresql://u:hunter2@127.0.0.1:{port}/d"),
        ("broker_url", "amqp://u:hunter2@127.0.0.1"),
        ("versions", "0.25.0,9.9"),
        ("links", {"https://files.example/m": "/absent"}),
    ],
)
def test_a_wrong_setting_is_named_and_its_secret_is_not(stack, name, value):
    value = value.format(port=free_port()) if isinstance(value, str) else value
    (check,) = problems(stack, **{name: value})
    assert f"TVM_REPRO_{name.upper()}" in check.problem
    assert ("hunter2" in check.problem, check.passing) == (False, False)


def test_a_wrong_key_and_missing_permissions_are_named(stack):
    github, credential = stack.github, as_app(stack)
    github.scopes = "read:user"
    assert "public_repo" in problems(stack)[0].problem
    assert (
        "GITHUB_APP_KEY is not"
        in problems(stack, **credential | {"github_app_key": "x"})[0].problem
    )
    assert "GITHUB_APP_ID" in problems(stack, **credential | {"github_app_id": "1"})[0].problem
    github.events = ["issues"]
    assert "Issue comment events" in problems(stack, **credential)[0].problem
    github.permissions["issues"] = "read"
    assert "Issues: write" in problems(stack)[0].problem
    github.installed = False
    assert "not installed on example/tvm" in problems(stack)[0].problem


def test_a_token_that_turns_out_not_to_write_shows_and_loses_nothing(stack):
    stack.github.permissions["issues"] = "read"
    stack.github.open_issue("A bug", "")
    stack.options["retry_seconds"] = 60
    store = stack.store = Store(stack.settings)
    store.record(stack.key(1), Case(), Findings(verdict="needs-info"), post=True)
    assert drain(store, stack.settings) == 1
    (check,) = problems(stack)
    assert (check.passing, "Issues: write" in check.problem) == (True, True)


def test_an_outage_shows_and_does_not_stop_the_start(stack):
    stack.github.fail("GET", "/user", 503)
    found = problems(stack, broker_url=f"redis://127.0.0.1:{free_port()}")
    assert [(check.name, check.passing) for check in found] == [("Redis", True), ("GitHub", True)]


def test_serve_refuses_to_start_and_says_all_that_is_wrong(stack):
    done = stack.run("serve", "--port", "0", webhook_secret=None, github_token="wrong")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "TVM_REPRO_WEBHOOK_SECRET" in done.stderr
    assert "TVM_REPRO_GITHUB_TOKEN" in done.stderr


@pytest.mark.parametrize(("options", "public"), [((), True), (("--private",), False)])
def test_the_manifest_asks_for_the_least_and_another_organization_can_install_it(options, public):
    arguments = ["app-manifest", "https://bot.example/", "--organization", "example", *options]
    done = CliRunner().invoke(app, arguments)
    manifest = json.loads(done.stdout)
    assert manifest["default_permissions"] == {
        "issues": "write",
        "metadata": "read",
        "pull_requests": "write",
    }
    assert manifest["hook_attributes"]["url"] == "https://bot.example/webhook"
    assert "/organizations/example/settings/apps/new?" in done.stderr
    assert manifest["public"] == public
    assert f"public={json.dumps(public)}" in done.stderr
