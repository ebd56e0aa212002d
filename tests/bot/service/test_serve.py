"""The whole path, and every command, through the webhook of one real `serve`."""

import json

import pytest

from bot.commands import HELP
from bot.thread.effects import RETRACTED, SUPERSEDED
from bot.thread.permissions import HELD_BACK, IDLE_ANSWERS, OVER_QUOTA
from bot.thread.requests import NOT_ALLOWED, ROLE_UNKNOWN
from tests.harness import reports
from tests.harness.reports import TOPK, case_links, case_text, nothing_to_run, script_report
from tests.harness.stack import is_running, wait_for

PAGES = "https://repro.example"


@pytest.fixture(scope="module")
def stack(serving):
    settings = {"labels": True, "public_url": PAGES, "rerun_quota": 1, "author_quota": 100}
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
def answered(stack, github):
    number = github.open_issue(*nothing_to_run())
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


def stages_run(stack, stage="matrix"):
    name = f'tvm_repro_stage_seconds_count{{stage="{stage}"}} '
    return float(stack.get("/metrics")[1].partition(name)[2].split()[0])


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


def test_repeats_and_edits_that_change_no_case_change_nothing(stack, github, topk):
    before, edits = stages_run(stack), len(stack.comment(topk).history)
    assert github.hooks.deliver(github.hooks.attempts[0].delivery) == 200
    github.change_issue(topk, body=github.issue(topk).body + "\nThanks for looking.")
    github.comment(topk, "Any news?")
    github.comment(topk, f"```python\n{reports.PASSES}\n```", author="passer-by")
    assert (len(stack.comment(topk).history), stages_run(stack)) == (edits, before)


def test_bisect_and_minimize(stack, command, topk):
    for stage, text in (
        ("bisect", "/bisect good=0.26.0 bad=0.25.0"),
        ("minimize", "/MINIMIZE\r\n"),
    ):
        before = stages_run(stack, stage)
        reactions, (reply,) = command(topk, text)
        assert (reactions, stages_run(stack, stage)) == (["eyes"], before + 1)
        assert "Fixed in 0.26.0" in reply
    assert "minimal reproduction has" in reply


def test_try_says_why_it_cannot(command, topk):
    reactions, (reply,) = command(topk, "/repro try #19973")
    assert reactions == ["eyes"]
    assert "TVM_GIT" in reply.replace("\\", "")


def test_the_reporters_later_comment_counts(stack, github, answered):
    assert github.issue(answered).labels == ["repro: needs-info"]
    github.comment(answered, f"Sorry, here it is:\n\n```python\n{reports.PASSES}\n```")
    assert stack.comment(answered).history
    assert github.issue(answered).labels == ["repro: not-reproduced"]


def test_repro_with_options_and_a_replacement(stack, command, answered):
    text = f"/repro versions=0.26.0 targets=llvm\n\n```python\n{reports.PASSES}\n```"
    reactions, (reply,) = command(answered, text)
    row = stack.investigation(answered)
    assert (reactions, row.findings.verdict) == (["eyes"], "not-reproduced")
    assert [(run.version, run.target) for run in row.findings.runs] == [("0.26.0", "llvm")]
    assert reply in stack.comment(answered).body


def test_a_maintainers_repro_takes_the_latest_script_in_the_thread(
    stack, github, command, answered
):
    first = github.comment(answered, f"```python\n{reports.PASSES}  # first\n```", "early")
    github.comment(answered, f"```python\n{reports.PASSES}  # latest\n```", "helper")
    github.comment(answered, "This is important to me too.", "passer-by")
    assert "More information" in command(answered, "/repro", "reporter")[1][0]
    url = f"https://github.com/example/tvm/issues/{answered}#issuecomment-{first.id}"
    for text, script, author in [
        ("/repro versions=0.26.0", "# latest", "`helper`"),
        (f"/repro {url} versions=0.26.0", "# first", "`early`"),
        ("/repro versions=0.26.0", "# first", "`early`"),
    ]:
        command(answered, text)
        assert script in stack.investigation(answered).findings.program.source
        assert f"the reproduction that {author} posted" in stack.comment(answered).body
    reactions, (reply,) = command(answered, f"/repro {url}0")
    assert (reactions, "not of a comment" in reply) == (["confused"], True)


def test_a_question_gets_silence_and_an_empty_report_an_answer(stack, github):
    question = github.open_issue("[Feature Request] Support more operators", "It would be nice.")
    empty = github.open_issue("[Bug] It crashes", None)
    assert stack.comment(empty)
    assert stack.investigation(empty).findings.verdict == "needs-info"
    stack.settle(question)
    assert stack.investigation(question).findings.verdict == "not-a-bug-report"
    assert (github.bot_comments(question), github.issue(question).labels) == ([], [])


EVERY_COMMAND = ["", "bisect", "minimize", "try main", "cancel", "mute", "unmute", "wrong", "help"]


@pytest.mark.parametrize("word", EVERY_COMMAND)
def test_a_stranger_starts_nothing(stack, command, topk, word):
    before, body = stack.investigation(topk), stack.comment(topk).body
    assert command(topk, f"/repro {word}", f"stranger{len(word)}") == (
        ["-1"],
        [NOT_ALLOWED],
    )
    after = stack.investigation(topk)
    assert (after.updated_at, after.muted, after.retracted) == (before.updated_at, False, False)
    assert stack.comment(topk).body == body


def test_a_stranger_cannot_make_the_bot_chatter(stack, github, answered):
    for _ in range(IDLE_ANSWERS + 3):
        github.comment(answered, "/repro", "chatty")
    assert len(stack.replies(answered)) == IDLE_ANSWERS


def test_the_author_may_run_it_again_within_a_quota_and_no_more(stack, github, command):
    number = github.open_issue(*nothing_to_run(), author="eager")
    stack.settle(number)
    before = stages_run(stack)
    assert command(number, "/repro", "eager")[0] == ["eyes"]
    assert command(number, "/repro", "eager") == (["-1"], [OVER_QUOTA.format(1)])
    assert command(number, "/repro wrong", "eager") == (["-1"], [NOT_ALLOWED])
    assert stages_run(stack) == before + 1


def test_a_role_that_cannot_be_read_is_denied(github, command, topk):
    github.fail("GET", "/permission", 500)
    assert command(topk, "/repro mute") == (["-1"], [ROLE_UNKNOWN])


def test_help_mistakes_and_text_that_is_no_command(command, topk):
    assert command(topk, "/repro help") == (["eyes"], [HELP])
    for text, cause in (
        ("/repro bisct", "/repro bisect"),
        ("/repro versions=9.9", "0.26.0"),
        ("/bisect good=0.26 bad=0.26.0", "the same release"),
    ):
        reactions, (reply,) = command(topk, text)
        assert (reactions, cause in reply) == (["confused"], True)
    assert command(topk, "> /repro mute") == ([], [])
    assert command(topk, "/repro mute", "another[bot]") == ([], [])


def test_cancel_stops_the_sandbox(stack, github, command):
    number, processes = sleeping(stack, github)
    assert command(number, "/repro cancel") == (["eyes"], ["Cancelled."])
    wait_for(lambda: not any(map(is_running, processes)), 30)
    assert stack.investigation(number).findings is None
    assert command(number, "/repro cancel")[1] == ["Nothing was running."]


def test_an_edit_mid_run_stops_the_older_run(stack, github):
    number, processes = sleeping(stack, github)
    github.comment(number, "/repro", "triager")
    wait_for(lambda: any(job.kind == "matrix" and job.command_id for job in stack.jobs(number)))
    github.change_issue(number, body=nothing_to_run()[1])
    assert stack.replies(number) == [SUPERSEDED]
    assert stack.comment(number).history == []
    assert stack.investigation(number).case.programs == ()
    wait_for(lambda: not any(map(is_running, processes)), 30)


def test_mute_and_unmute(stack, github, command, answered):
    assert command(answered, "/repro mute")[1][0].startswith("Muted.")
    before = stages_run(stack)
    github.change_issue(answered, body=nothing_to_run("another error")[1])
    assert command(answered, "/repro", "reporter")[1] == [HELD_BACK]
    assert stages_run(stack) == before
    assert command(answered, "/repro unmute") == (["eyes"], ["Unmuted."])
    assert stages_run(stack) == before + 1


def test_wrong_retracts_until_a_maintainer_runs_it_again(stack, github, command, answered):
    assert command(answered, "/repro wrong the script is in the title")[0] == ["eyes"]
    github.change_issue(answered, body=nothing_to_run("another error")[1])
    assert "**Retracted.**" in stack.comment(answered).body
    assert github.issue(answered).labels == []
    assert "the script is in the title" in " ".join(stack.run("retractions").stdout.split())
    assert command(answered, "/repro minimize")[1] == [RETRACTED]
    command(answered, "/repro", "maintainer")
    assert "**Retracted.**" not in stack.comment(answered).body


def test_a_command_on_an_issue_never_seen_waits_for_a_verdict(stack, github, command):
    with github.hooks.held():
        number = github.open_issue(*nothing_to_run())
    _, (reply,) = command(number, "/repro minimize")
    assert reply.startswith("There is no failure to work on.")
    assert stack.comment(number)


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
    assert [stack.run("health", part).returncode for part in ("consumer", "scheduler")] == [0, 0]
    workers = {"verdict": 1, "bisect": 1, "minimize": 1}
    wait_for(lambda: json.loads(stack.get("/readyz")[1])["workers"] == workers)
    metrics = stack.get("/metrics")[1]
    assert 'tvm_repro_verdicts_total{verdict="fixed"} 1.0' in metrics
    assert "tvm_repro_github_requests_left" in metrics


def test_a_second_serve_on_the_same_home_is_refused(stack):
    second = stack.run("serve", "--port", "0")
    assert (second.returncode, "Another `serve`" in second.stderr) == (2, True)


def test_last_a_clean_stop_leaves_no_process_and_costs_the_job_no_attempt(stack, github):
    number, _ = sleeping(stack, github)
    processes = stack.processes()
    stack.serve.terminate()
    assert stack.serve.wait(60) == 0
    wait_for(lambda: not any(map(is_running, processes)), 30)
    stack.queues = ""
    stack.start()
    wait_for(lambda: [(job.state, job.attempts) for job in stack.jobs(number)] == [("waiting", 0)])
