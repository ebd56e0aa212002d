"""GitHub misbehaves, and a real `serve`, signed in as an App, still says each thing once."""

import pytest

from bot.comment import MARKER
from tests.harness.reports import nothing_to_run
from tests.harness.stack import wait_for


@pytest.fixture(scope="module")
def stack(serving):
    with serving(queues="verdict", github_token=None, author_quota=100) as stack:
        key = stack.folder / "app.pem"
        key.write_text(stack.github.app_key)
        stack.options |= {"github_app_id": stack.github.app_id, "github_app_key_file": key}
        stack.start()
        yield stack


@pytest.fixture
def github(stack):
    yield stack.github
    assert [fault for fault in stack.github.faults if fault.times] == []


def mid_run(stack):
    """An issue whose stage is held up until the returned function is called."""
    (worker,) = stack.processes("workers.queue")
    worker.suspend()
    number = stack.github.open_issue(*nothing_to_run())
    wait_for(lambda: any(job.kind == "matrix" for job in stack.jobs(number)))
    return number, worker.resume


def test_comments_and_replies_that_land_and_then_answer_502(stack, github):
    github.fail("POST", "/comments$", 502, lands=True, times=2)
    number = github.open_issue(*nothing_to_run())
    assert stack.comment(number).author == "tvm-repro[bot]"
    github.comment(number, "/repro help", "triager")
    assert len(stack.replies(number)) == 1


def test_an_outage_longer_than_a_jobs_attempts(stack, github):
    github.fail("GET", r"/issues/\d+$", 503, times=stack.settings.job_attempts + 1)
    assert stack.comment(github.open_issue(*nothing_to_run()))


@pytest.mark.parametrize(("status", "headers"), [(403, {}), (429, {"Retry-After": "1"})])
def test_rate_limits(stack, github, status, headers):
    message = "You have exceeded a secondary rate limit"
    github.fail("POST", "/comments$", status, message, headers=headers)
    assert stack.comment(github.open_issue(*nothing_to_run()))


def test_a_token_that_expires_mid_run(stack, github):
    number, resume = mid_run(stack)
    github.installation_tokens.clear()
    resume()
    assert stack.comment(number)


def test_our_marker_on_a_later_page_and_a_forged_one_on_the_first(stack, github):
    number, resume = mid_run(stack)
    forged = github.add_comment(github.issue(number), "forger", f"{MARKER}\nmine")
    for _ in range(120):
        github.add_comment(github.issue(number), "crowd", "+1")
    resume()
    stack.comment(number).body = f"{MARKER}\nout of date"
    github.change_issue(number, "reopened")
    assert stack.comment(number).history == [f"{MARKER}\nout of date"]
    assert forged.history == []


def test_our_deleted_comment_returns_only_with_the_next_run(stack, github):
    number = github.open_issue(*nothing_to_run())
    github.delete_comment(number, stack.comment(number))
    assert stack.replies(number) == github.bot_comments(number) == []
    github.comment(number, "/repro", "triager")
    assert stack.comment(number)


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("fate", ["locked", "deleted", "transferred"])
def test_an_issue_that_goes_away_mid_run_ends_its_jobs(stack, github, fate, announced):
    number, resume = mid_run(stack)
    with github.hooks.held() as deliveries:
        if fate == "transferred":
            moved = github.transfer(number)
        else:
            moved = github.issue(number)
            github.change_issue(number, fate, **{fate: True})
    if announced:
        github.hooks.deliver(deliveries[0])
        stack.settle(number)
        assert not stack.investigation(number).is_followed
    resume()
    stack.settle(number)
    assert stack.jobs(number) == github.issue(number).comments == moved.comments == []


def test_deliveries_repeated_late_and_out_of_order(stack, github):
    with github.hooks.shuffled():
        number = github.open_issue(*nothing_to_run("first"))
        github.change_issue(number, body=nothing_to_run("second")[1])
        github.comment(number, "/repro mute", "triager")
        github.change_issue(number, body=nothing_to_run("the newest error")[1])
        github.comment(number, "/repro unmute", "triager")
    assert stack.comment(number).history == []
    assert [reply.split(".")[0] for reply in stack.replies(number)] == ["Muted", "Unmuted"]
    assert stack.investigation(number).case.symptom.messages == ("the newest error",)


def test_what_came_while_the_bot_was_down_is_caught_up_on(stack, github):
    old = github.open_issue(*nothing_to_run(), created_at=0, state="closed")
    stack.settle(old)
    stack.serve.terminate()
    stack.serve.wait(60)
    with github.hooks.held():
        never_sent = github.open_issue(*nothing_to_run())
        untouched = github.open_issue(*nothing_to_run(), created_at=0)
    # Only the redelivery can tell that this old issue is wanted.
    github.change_issue(old, "reopened", state="open")
    stack.start()
    wait_for(lambda: github.bot_comments(never_sent) and github.bot_comments(old))
    stack.settle()
    assert github.bot_comments(untouched) == []


def test_last_a_repository_renamed_mid_run(stack, github):
    number, resume = mid_run(stack)
    github.rename("example/renamed")
    resume()
    assert stack.comment(number)
    assert stack.comment(github.open_issue(*nothing_to_run()))
