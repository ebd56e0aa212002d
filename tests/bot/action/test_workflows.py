"""Each event, through the steps of the shipped workflow files."""

import re

import pytest

from tests.harness.reports import FAILS, FIXED_IN_0_26, nothing_to_run, script_report
from tests.harness.workflows import FOLDER, Runner, load

SCHEDULE = ("schedule", {"schedule": "23 4 * * *"})
BOTH = {"run": "success", "post": "success", "cache": "skipped"}
NEW_TEST = "def test_answer():\n    from tvm import answer\n"


@pytest.fixture
def runner(site, tmp_path):
    return Runner(site, tmp_path, versions="0.25.0", minimize_seconds=10)


def test_a_new_issue_is_answered_and_tested_again_on_a_new_release(site, runner):
    error = "TypeError: Binary operators must have the same datatype for both operands"
    number = site.open_issue(*script_report(FIXED_IN_0_26, error))
    assert runner.deliver() == BOTH, runner.log
    [comment] = site.bot_comments(number)
    assert "Reproduced on 0.25.0" in comment
    assert "Reproduced on 0.25.0" in runner.summary
    assert {"repro.py", "test_regression.py"} <= {f.name for f in runner.artifacts.rglob("*.py")}

    runner.settings |= {"versions": "0.25.0,0.26.0", "minimize_seconds": 0.1}
    assert set(runner.fire(*SCHEDULE).values()) == {"success"}, runner.log
    comment, news = site.bot_comments(number)
    assert "Fixed in 0.26.0" in comment
    assert "This no longer reproduces on 0.26.0" in news


def test_an_edit_and_a_command_are_answered_and_other_comments_start_no_job(site, runner):
    number = site.open_issue(*nothing_to_run())
    site.hooks.clear()
    site.change_issue(number, body=nothing_to_run("it was edited")[1])
    assert runner.deliver() == BOTH, runner.log
    site.comment(number, "Me too. $(exit 1)", "stranger")
    assert set(runner.deliver().values()) == {"skipped"}
    site.comment(number, "/repro wrong $(exit 1)", "triager")
    assert runner.deliver() == BOTH, runner.log
    comment, reply = site.written_by_bot(number)
    assert "More information is needed" in comment.history[0]
    assert "**Retracted.**" in comment.body
    assert "Retracted. Thank you." in reply.body


def test_a_pull_request_from_a_fork_is_reviewed(site, runner, history):
    history.commit("Start", {"README.md": "TVM\n"})
    files = {"python/tvm/answer.py": "# Empty.\n", "tests/python/test_answer.py": NEW_TEST}
    head = history.pull_request(1, files)
    runner.settings |= {"tvm_git": history.folder, "versions": "0.26.0"}
    site.repositories[0].clone_url = str(history.folder)
    number = site.open_pull_request("Answer", head, body="Fixes #2")
    site.open_issue(*script_report(FAILS))
    assert runner.deliver() == BOTH, runner.log
    [comment] = site.bot_comments(number)
    assert f"(`{head[:7]}`) " in comment
    assert "makes 1 of its own tests pass" in comment
    assert "| `example/tvm#2` |" in comment.partition("sets out to fix remains")[2]


def test_without_a_sandbox_nothing_runs_and_a_command_is_told_so(site, runner, tmp_path):
    runner.settings |= {"sandbox": "container", "container_url": f"unix://{tmp_path}/absent"}
    number = site.open_issue(*nothing_to_run())
    site.hooks.clear()
    site.comment(number, "/repro", "triager")
    assert runner.deliver() == BOTH | {"run": "failure"}, runner.log
    [reply] = site.bot_comments(number)
    assert "a fault of its own" in reply


@pytest.mark.parametrize("file", sorted(file.name for file in FOLDER.iterdir()))
def test_the_workflows_keep_to_the_rules_of_the_asf(file):
    workflow = load(file)
    assert workflow["permissions"] == {}
    assert "pull_request_target" not in workflow["on"]
    assert "secrets." not in (FOLDER / file).read_text()
    for job in workflow["jobs"].values():
        assert {"if", "timeout-minutes"} <= set(job)
        scripts = "\n".join(step.get("run", "") for step in job["steps"])
        actions = [step["uses"] for step in job["steps"] if "uses" in step]
        assert "${{" not in scripts
        assert all(re.fullmatch(r"actions/[\w/-]+@[0-9a-f]{40}", each) for each in actions)
        if "action run" in scripts:
            assert set(job["permissions"].values()) == {"read"}
            assert job["cache-mode"] == "read"
        if "write" in job.get("permissions", {}).values():
            assert job["cache-mode"] == "none"
