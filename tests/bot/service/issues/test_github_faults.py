"""GitHub misbehaves, and the bot, signed in as an App, still says each thing once."""

import random
from contextlib import closing

import pytest

from bot.comment import MARKER
from tests.harness.in_process import Bot
from tests.harness.reports import nothing_to_run
from tests.harness.stack import wait_for


@pytest.fixture
def bot(site, tmp_path):
    as_app = {"github_token": None, "github_app_id": site.app_id, "github_app_key": site.app_key}
    with closing(Bot(site, tmp_path, **as_app)) as bot:
        yield bot
    assert [fault for fault in site.faults if fault.times] == []


@pytest.fixture
def mid_run(bot, site):
    """An issue that has been read, and waits for a worker."""
    return bot.hears(site.open_issue, *nothing_to_run())


def answered(bot, number):
    bot.hurry()
    bot.judge()
    bot.hurry()
    assert bot.store.queue() == []
    return bot.comment(number)


def test_comments_and_replies_that_land_and_then_answer_502(bot, site, mid_run):
    site.fail("POST", "/comments$", 502, lands=True, times=2)
    assert answered(bot, mid_run).author == "tvm-repro[bot]"
    bot.hears(site.comment, mid_run, "/repro help", "triager")
    bot.hurry()
    assert len(bot.replies(mid_run)) == 1


def test_an_outage_longer_than_a_jobs_attempts(bot, site):
    site.fail("GET", r"/issues/\d+$", 503, times=bot.settings.job_attempts + 1)
    assert answered(bot, bot.hears(site.open_issue, *nothing_to_run()))


@pytest.mark.parametrize(("status", "headers"), [(403, {}), (429, {"Retry-After": "1"})])
def test_rate_limits(bot, site, mid_run, status, headers):
    message = "You have exceeded a secondary rate limit"
    site.fail("POST", "/comments$", status, message, headers=headers)
    assert answered(bot, mid_run)


def test_a_comment_that_was_submitted_too_quickly_is_not_lost(bot, site, mid_run):
    site.too_quick = bot.settings.job_attempts
    assert "More information" in answered(bot, mid_run).body


def test_a_token_that_expires_mid_run(bot, site, mid_run):
    site.installation_tokens.clear()
    assert answered(bot, mid_run)


def test_our_marker_on_a_later_page_and_a_forged_one_on_the_first(bot, site, mid_run):
    forged = site.add_comment(site.issue(mid_run), "forger", f"{MARKER}\nmine")
    for _ in range(100):
        site.add_comment(site.issue(mid_run), "crowd", "+1")
    answered(bot, mid_run).body = f"{MARKER}\nout of date"
    bot.hears(site.change_issue, mid_run, "reopened")
    assert bot.comment(mid_run).history == [f"{MARKER}\nout of date"]
    assert forged.history == []


def test_our_deleted_comment_returns_only_with_the_next_run(bot, site, mid_run):
    bot.hears(site.delete_comment, mid_run, answered(bot, mid_run))
    assert site.bot_comments(mid_run) == []
    bot.hears(site.comment, mid_run, "/repro", "triager")
    assert answered(bot, mid_run)


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("fate", ["locked", "deleted", "transferred"])
def test_an_issue_that_goes_away_mid_run_ends_its_jobs(bot, site, mid_run, fate, announced):
    with site.hooks.held() as deliveries:
        if fate == "transferred":
            moved = site.transfer(mid_run)
        else:
            moved = site.issue(mid_run)
            site.change_issue(mid_run, fate, **{fate: True})
    if announced:
        bot.deliver(deliveries[0])
        bot.work()
        assert bot.store.queue() == []
    bot.judge()
    assert bot.store.queue() == site.issue(mid_run).comments == moved.comments == []


def test_a_locked_issue_is_still_open_and_goes_on_once_it_is_unlocked(bot, site, mid_run):
    bot.hears(site.change_issue, mid_run, "locked", locked=True)
    assert [row.number for row in bot.store.search(is_open=True)] == [mid_run]
    bot.hears(site.change_issue, mid_run, "unlocked", locked=False)
    assert answered(bot, mid_run)


def test_deliveries_repeated_late_and_out_of_order(bot, site):
    with site.hooks.held() as deliveries:
        number = site.open_issue(*nothing_to_run("first"))
        site.change_issue(number, body=nothing_to_run("second")[1])
        site.comment(number, "/repro mute", "triager")
        site.change_issue(number, body=nothing_to_run("the newest error")[1])
        site.comment(number, "/repro unmute", "triager")
    for delivery in random.Random(0).sample(deliveries * 2, len(deliveries) * 2):
        bot.deliver(delivery)
        bot.work()
    assert answered(bot, number).history == []
    assert [reply.split(".")[0] for reply in bot.replies(number)] == ["Muted", "Unmuted"]
    assert bot.investigation(number).case.symptom.messages == ("the newest error",)


def test_what_came_while_the_bot_was_down_is_caught_up_on(bot, site):
    old = site.open_issue(*nothing_to_run(), created_at=0, state="closed")
    never_sent = site.open_issue(*nothing_to_run())
    untouched = site.open_issue(*nothing_to_run(), created_at=0)
    # Only the redelivery can tell that this old issue is wanted.
    with site.hooks.held() as failed:
        site.change_issue(old, "reopened", state="open")
    site.hooks.log(*failed, status=0)
    site.hooks.deliver = (again := []).append
    bot.catch_up()
    bot.deliver(*wait_for(lambda: again, 30))
    assert answered(bot, old) and bot.comment(never_sent)
    assert site.bot_comments(untouched) == []


def test_a_repository_renamed_mid_run(bot, site, mid_run):
    site.rename("example/renamed")
    bot.catch_up()
    assert answered(bot, mid_run)
    assert bot.comment(bot.reports(*nothing_to_run()))
