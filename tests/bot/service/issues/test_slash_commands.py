"""Every command and edit, from its webhook to its reply. The test plays the workers."""

from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.commands import HELP
from bot.thread.effects import RETRACTED, SUPERSEDED
from bot.thread.permissions import HELD_BACK, IDLE_ANSWERS, OVER_QUOTA
from bot.thread.requests import NOT_ALLOWED, ROLE_UNKNOWN
from tests.harness.in_process import Bot
from tests.harness.reports import FAILS, PASSES, nothing_to_run, script_report
from tests.samples import fixed, minimized, run
from workers.model.findings import Findings

NOT_REPRODUCED = Findings(verdict="not-reproduced", runs=[run("0.26.0", "passed")])


@pytest.fixture
def bot(site, tmp_path):
    with closing(Bot(site, tmp_path, labels=True, rerun_quota=1)) as bot:
        yield bot


@pytest.fixture
def answered(bot):
    return bot.reports(*nothing_to_run())


@pytest.fixture
def reproduced(bot, site):
    number = bot.hears(site.open_issue, *script_report(FAILS))
    bot.play_workers(lambda order: fixed())
    return number


@pytest.fixture
def command(bot, site):
    def command(number, text, author="triager", then=bot.judge):
        """The reactions to it, and the replies that followed."""
        before = len(bot.replies(number))
        comment = bot.hears(site.comment, number, text, author)
        then()
        return comment.reactions, bot.replies(number)[before:]

    return command


def passes(bot):
    """Answer the waiting first stage, and return its Case."""
    job = bot.take("verdict")
    case = bot.order_of(job).case
    bot.answer(job, NOT_REPRODUCED.but(program=case.programs[0]))
    return case


def test_edits_and_comments_that_change_no_case_change_nothing(bot, site, reproduced):
    edits = len(bot.comment(reproduced).history)
    bot.hears(site.change_issue, reproduced, body=site.issue(reproduced).body + "\nThanks.")
    bot.hears(site.comment, reproduced, "Any news?")
    bot.hears(site.comment, reproduced, f"```python\n{PASSES}\n```", author="passer-by")
    assert (len(bot.comment(reproduced).history), bot.store.queue()) == (edits, [])


def test_bisect_and_minimize_run_one_stage_each(bot, site, reproduced):
    bot.hears(site.comment, reproduced, "/bisect good=0.26.0 bad=0.25.0", "triager")
    order = bot.order_of(job := bot.take("bisect"))
    assert (order.stage, order.good, order.bad) == ("bisect", "0.26.0", "0.25.0")
    bot.answer(job, order.findings)
    given = bot.hears(site.comment, reproduced, "/MINIMIZE\r\n", "triager")
    bot.answer(bot.take("minimize"), fixed(minimized=minimized()))
    bisected, reduced = bot.replies(reproduced)
    assert ("Fixed in 0.26.0" in bisected, "minimal reproduction has" in reduced) == (True, True)
    assert (given.reactions, bot.store.queue()) == (["eyes"], [])


def test_the_reporters_later_comment_counts(bot, site, answered):
    assert site.issue(answered).labels == ["repro: needs-info"]
    bot.hears(site.comment, answered, f"Sorry, here it is:\n\n```python\n{PASSES}\n```")
    assert PASSES in passes(bot).programs[0].source
    assert bot.comment(answered).history
    assert site.issue(answered).labels == ["repro: not-reproduced"]


def test_repro_with_options_and_a_replacement(bot, command, answered):
    text = f"/repro versions=0.26.0 targets=llvm\n\n```python\n{PASSES}\n```"
    reactions, (reply,) = command(answered, text, then=lambda: passes(bot))
    case = bot.investigation(answered).case
    assert (reactions, case.versions, case.targets) == (["eyes"], ("0.26.0",), ("llvm",))
    assert PASSES in case.programs[0].source
    assert reply in bot.comment(answered).body


def test_a_maintainers_repro_takes_the_latest_script_in_the_thread(bot, site, command, answered):
    first = site.comment(answered, f"```python\n{PASSES}  # first\n```", "early")
    site.comment(answered, f"```python\n{PASSES}  # latest\n```", "helper")
    site.comment(answered, "This is important to me too.", "passer-by")
    assert "More information" in command(answered, "/repro", "reporter")[1][0]
    url = f"https://github.com/example/tvm/issues/{answered}#issuecomment-{first.id}"
    for text, script, author in [
        ("/repro", "# latest", "`helper`"),
        (f"/repro {url}", "# first", "`early`"),
        ("/repro", "# first", "`early`"),
    ]:
        command(answered, text, then=lambda: passes(bot))
        assert script in bot.investigation(answered).findings.program.source
        assert f"the reproduction that {author} posted" in bot.comment(answered).body
    reactions, (reply,) = command(answered, f"/repro {url}0")
    assert (reactions, "not of a comment" in reply) == (["confused"], True)


def test_a_question_gets_silence_and_an_empty_report_an_answer(bot, site):
    question = bot.reports("[Feature Request] Support more operators", "It would be nice.")
    assert bot.comment(empty := bot.reports("[Bug] It crashes", None))
    assert bot.investigation(empty).findings.verdict == "needs-info"
    assert bot.investigation(question).findings.verdict == "not-a-bug-report"
    assert (site.bot_comments(question), site.issue(question).labels) == ([], [])


def test_a_stranger_starts_nothing(bot, command, reproduced):
    before, body = bot.investigation(reproduced), bot.comment(reproduced).body
    for word in ("", "bisect", "minimize", "try main", "cancel", "mute", "unmute", "wrong", "help"):
        answer = command(reproduced, f"/repro {word}", f"stranger{len(word)}", then=list)
        assert answer == (["-1"], [NOT_ALLOWED])
    after = bot.investigation(reproduced)
    assert (after.updated_at, after.muted, after.retracted) == (before.updated_at, False, False)
    assert (bot.comment(reproduced).body, bot.store.queue()) == (body, [])


def test_a_stranger_cannot_make_the_bot_chatter(bot, site, answered):
    for _ in range(IDLE_ANSWERS + 3):
        bot.hears(site.comment, answered, "/repro", "chatty")
    assert len(bot.replies(answered)) == IDLE_ANSWERS


def test_the_author_may_run_it_again_within_a_quota_and_no_more(bot, command, answered):
    assert command(answered, "/repro", "reporter")[0] == ["eyes"]
    for text, refusal in (
        ("/repro", OVER_QUOTA.format(1)),
        ("/repro wrong", NOT_ALLOWED),
    ):
        assert command(answered, text, "reporter", then=list) == (["-1"], [refusal])
    assert bot.store.queue() == []


def test_a_role_that_cannot_be_read_is_denied(site, command, answered):
    site.fail("GET", "/permission", 500)
    assert command(answered, "/repro mute") == (["-1"], [ROLE_UNKNOWN])


def test_help_mistakes_and_text_that_is_no_command(command, answered):
    assert command(answered, "/repro help") == (["eyes"], [HELP])
    for text, cause in (
        ("/repro bisct", "/repro bisect"),
        ("/repro versions=9.9", "0.26.0"),
        ("/bisect good=0.26 bad=0.26.0", "the same release"),
    ):
        reactions, (reply,) = command(answered, text)
        assert (reactions, cause in reply) == (["confused"], True)
    assert command(answered, "> /repro mute") == ([], [])
    assert command(answered, "/repro mute", "another[bot]") == ([], [])


def test_a_newer_case_takes_the_place_of_the_run_under_way(bot, site):
    number = bot.hears(site.open_issue, *nothing_to_run())
    bot.hears(site.comment, number, "/repro", "triager")
    older = bot.take("verdict")
    bot.hears(site.comment, number, f"```python\n{PASSES}\n```")
    bot.answer(older, fixed())
    passes(bot)
    assert (bot.replies(number), bot.comment(number).history) == ([SUPERSEDED], [])


def test_mute_and_unmute(bot, site, command, answered):
    assert command(answered, "/repro mute")[1][0].startswith("Muted.")
    bot.hears(site.change_issue, answered, body=nothing_to_run("another error")[1])
    assert command(answered, "/repro", "reporter", then=list)[1] == [HELD_BACK]
    assert bot.store.queue() == []
    assert command(answered, "/repro unmute", then=list) == (["eyes"], ["Unmuted."])
    assert bot.take("verdict")


def test_wrong_retracts_until_a_maintainer_runs_it_again(bot, site, command, answered):
    assert command(answered, "/repro wrong the script is in the title")[0] == ["eyes"]
    bot.hears(site.change_issue, answered, body=nothing_to_run("another error")[1])
    assert "**Retracted.**" in bot.comment(answered).body
    assert site.issue(answered).labels == bot.store.queue() == []
    listed = CliRunner().invoke(
        app, ["retractions"], env={"TVM_REPRO_HOME": str(bot.settings.home)}
    )
    assert "the script is in the title" in " ".join(listed.output.split())
    assert command(answered, "/repro minimize")[1] == [RETRACTED]
    command(answered, "/repro", "maintainer")
    assert "**Retracted.**" not in bot.comment(answered).body


def test_a_command_on_an_issue_never_seen_waits_for_a_verdict(bot, site, command):
    number = site.open_issue(*nothing_to_run())
    _, (reply,) = command(number, "/repro minimize")
    assert reply.startswith("There is no failure to work on.")
    assert bot.comment(number)
