"""Pull requests: from a webhook to the comment with a real `serve`, and the rules around that."""

from bot.service.issues import reviews
from bot.service.jobs.attempts import end
from bot.store import jobs
from bot.thread import effects, permissions
from tests.harness.history import history  # noqa: F401
from tests.harness.in_process import Bot
from workers.errors import BadInput
from workers.model.changes import Difference, PullRequest, Review
from workers.model.order import ReviewOrder

BREAKS = Review(change="#1", sha="a" * 40, breaks=(Difference(name="test_abs", summary="Wrong"),))
NOTHING = Review(change="#1", sha="b" * 40)
NEW_TEST = "def test_answer():\n    from tvm import answer\n"


def test_a_pull_request_goes_from_webhook_to_comment(serving, history):  # noqa: F811
    history.commit("Start", {"README.md": "TVM\n"})
    files = {"python/tvm/answer.py": "# Empty.\n", "tests/python/test_answer.py": NEW_TEST}
    head = history.pull_request(1, files)
    options = {"tvm_git": str(history.folder), "auto_review": True, "versions": "0.26.0"}
    with serving(queues="bisect", **options) as stack:
        stack.github.repositories[0].clone_url = str(history.folder)
        stack.start()
        stack.settle(number := stack.github.open_pull_request("Answer", head))
        [comment] = stack.github.bot_comments(number)
    assert f"(`{head[:7]}`) makes 1 of its own tests pass" in comment
    assert "`test_answer.py::test_answer` | ❌ fails | ✅ passes" in comment


class PollingBot(Bot):
    def poll(self):
        self.catch_up()
        return self.take("bisect")


def test_unasked_it_is_off_by_default_and_silent_without_news(site, tmp_path):
    off, on = (
        PollingBot(site, tmp_path / "off"),
        PollingBot(site, tmp_path / "on", auto_review=True),
    )
    number = site.open_pull_request("Docs", "a" * 40)
    assert off.poll() is None
    on.answer(on.poll(), NOTHING)
    assert site.bot_comments(number) == []
    assert on.poll() is None, "one head is reviewed once"


def test_a_newer_push_cancels_the_older_review_and_the_comment_is_edited(site, tmp_path):
    bot = PollingBot(site, tmp_path, auto_review=True)
    number = site.open_pull_request("Fix", "a" * 40)
    bot.answer(bot.poll(), BREAKS)
    site.push(number, "c" * 40)
    older = bot.poll()
    site.push(number, "b" * 40)
    bot.answer(bot.poll(), NOTHING)
    bot.answer(older, BREAKS.but(sha="c" * 40))
    [comment] = site.written_by_bot(number)
    assert "`bbbbbbb`" in comment.body
    assert ["breaks 1 case" in body for body in comment.history] == [True]


def test_roles_and_quotas_hold_for_the_command(site, tmp_path):
    bot = PollingBot(site, tmp_path, rerun_quota=1)
    number = site.open_pull_request("Fix", "a" * 40, author="contributor")
    for login, starts in (("stranger", 0), ("contributor", 1), ("contributor", 0), ("triager", 1)):
        site.comment(number, "/repro review", login)
        job = bot.poll()
        assert bool(job) == starts
        if job:
            bot.answer(job, NOTHING)
    refused, review, over_quota, done = site.bot_comments(number)
    assert ("triage role" in refused, "re-runs" in over_quota) == (True, True)
    assert ("Nothing could be run" in review, "Nothing could be run" in done) == (True, True)


def test_without_the_permission_nothing_is_held_up(site, tmp_path):
    del site.permissions["pull_requests"]
    bot = PollingBot(site, tmp_path, auto_review=True)
    site.comment(site.open_pull_request("Fix", "a" * 40), "/repro review", "triager")
    assert (bot.poll(), bot.store.queue()) == (None, [])


def asked_for(bot, site, **fields):
    number = site.open_pull_request("Fix", "a" * 40, **fields)
    bot.hears(site.comment, number, "/repro review", "triager")
    return number, bot.take("bisect")


def test_workers_are_told_what_github_says_of_the_pull_request(bot, site):
    number, job = asked_for(bot, site, base="v0.25.0", body="Fixes #7")
    assert ReviewOrder.model_validate_json(job.payload).pull_request == PullRequest(
        repository="example/tvm",
        number=number,
        head="a" * 40,
        base_branch="v0.25.0",
        description="Fixes #7",
        clone_url=f"{site.url}/example/tvm.git",
    )


def test_a_private_pull_request_that_cannot_be_fetched_gets_the_remedy(bot, site):
    site.set_private(True)
    number, job = asked_for(bot, site)
    assert ReviewOrder.model_validate_json(job.payload).pull_request.clone_url == ""
    with bot.store.write() as session:
        end(session, jobs.held(session, job), bot.settings, BadInput("It was not found."))
    bot.work()
    assert "a mirror of this repository" in site.bot_comments(number)[0]


def replies(site, number):
    return [body.partition("\n")[2] for body in site.bot_comments(number)]


def test_the_author_can_cancel_a_review_and_a_stranger_cannot(bot, site):
    number, job = asked_for(bot, site)
    for login in ("stranger", "contributor", "triager"):
        bot.hears(site.comment, number, "/repro cancel", login)
    bot.answer(job, BREAKS)
    assert replies(site, number) == [
        *(permissions.NOT_THEIR_PULL_REQUEST, effects.CANCELLED),
        *("Cancelled.", "Nothing was running."),
    ]


def test_closing_stops_a_review_but_not_one_that_is_asked_for_afterwards(bot, site):
    number, job = asked_for(bot, site)
    bot.hears(site.set_state, number, "closed")
    bot.answer(job, BREAKS)
    assert replies(site, number) == [reviews.CLOSED]
    bot.hears(site.comment, number, "/repro review", "triager")
    bot.catch_up()
    bot.answer(bot.take("bisect"), BREAKS)
    assert "breaks 1 case" in site.bot_comments(number)[-1]


def test_reopening_starts_the_automatic_review_that_closing_stopped(site, tmp_path):
    bot = PollingBot(site, tmp_path, auto_review=True)
    number = site.open_pull_request("Fix", "a" * 40)
    assert bot.poll()
    site.set_state(number, "closed")
    assert (bot.poll(), bot.store.queue()) == (None, [])
    site.set_state(number, "open")
    assert bot.poll()
