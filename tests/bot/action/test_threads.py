"""Commands, late runs and failures. The reports have nothing to run, so no TVM starts."""

import pytest

from bot.action.results import read_result, write_result
from bot.action.state import state_in
from bot.comment.text import prose
from tests.harness.reports import nothing_to_run
from tests.samples import fixed, present, several
from workers import engine
from workers.errors import Fault
from workers.model.changes import Difference, Review
from workers.model.findings import Findings, Verdict
from workers.reasons.check import NoCheck

SCHEDULE = ("schedule", {})
SCRIPT = "```python\nimport tvm\n\nprint({!r}, tvm.cpu())\n```"


@pytest.fixture
def number(site, jobs):
    number = site.open_issue(*nothing_to_run())
    jobs.both()
    return number


@pytest.fixture
def investigated(monkeypatch):
    """The Cases that reach the engine, which finds each to be fixed in 0.26.0."""
    cases = []

    def investigate(case, settings, on_findings, **options):
        cases.append(case)
        on_findings(findings := fixed(notes=(f"This is run {len(cases)}.",)))
        return findings

    monkeypatch.setattr(engine, "investigate", investigate)
    return cases


def say(site, jobs, number, text, login="triager"):
    """The reply."""
    site.comment(number, text, login)
    jobs.both()
    return site.bot_comments(number)[-1]


def writes(site):
    return [request for request in site.requests if request.method != "GET"]


def test_a_late_or_repeated_run_changes_nothing(site, jobs, investigated):
    number = site.open_issue("[Bug] Fails", SCRIPT.format("old"))
    older = jobs.run()
    site.change_issue(number, body=SCRIPT.format("new"))
    newer = jobs.run()
    jobs.post(older)
    assert not writes(site)
    for result in (newer, older, newer):
        jobs.post(result)
    [comment] = site.bot_comments(number)
    assert "This is run 2." in comment
    assert len(writes(site)) == 1


def test_an_edit_that_leaves_the_case_alone_starts_nothing(site, jobs, number, investigated):
    site.change_issue(number, body=nothing_to_run()[1] + "\nThanks.")
    jobs.both()
    assert (investigated, len(writes(site))) == ([], 1)


def test_shadow_mode_posts_nothing(site, jobs):
    jobs.set(shadow=True)
    site.open_issue(*nothing_to_run())
    jobs.both()
    assert read_result(jobs.newest, "example-tvm-1").findings
    assert not writes(site)


def test_a_question_gets_no_comment(site, jobs):
    site.open_issue("[RFC] Add a backend", "It would be nice to have one.")
    jobs.both()
    assert not writes(site)


def test_a_pasted_marker_is_not_the_bots_comment(site, jobs):
    number = site.open_issue(*nothing_to_run())
    forged = '<!-- tvm-repro:v1 -->\n<!-- tvm-repro state {"muted":true} -->\nHello'
    theirs = site.comment(number, forged, "stranger")
    jobs.both(site.hooks[0])
    assert (theirs.body, len(site.bot_comments(number))) == (forged, 1)


def test_roles_and_quotas_are_those_of_the_service(site, jobs, number, investigated):
    jobs.set(rerun_quota=1)
    assert "triage role" in say(site, jobs, number, "/repro", "stranger")
    assert "triage role" in say(site, jobs, number, "/repro mute", "reporter")
    assert not investigated
    assert "Fixed in 0.26.0" in say(site, jobs, number, "/repro", "reporter")
    assert "today's 1 re-runs" in say(site, jobs, number, "/repro", "reporter")
    assert "is not a command" in say(site, jobs, number, "/repro bisct")
    reactions = [c.reactions for c in site.issue(number).comments if c.body.startswith("/")]
    assert reactions == [["-1"], ["-1"], ["eyes"], ["-1"], ["confused"]]
    for _ in range(6):
        site.comment(number, "/repro", "stranger")
    before = len(site.bot_comments(number))
    jobs.both()
    assert len(site.bot_comments(number)) == before + 4


def test_a_stage_that_cannot_start_gives_its_own_reason(site, jobs, number):
    assert prose(NoCheck.NO_MODEL()) in say(site, jobs, number, "/repro check")


def test_one_run_answers_every_command_that_is_waiting(site, jobs, number, investigated):
    for text in ("/repro versions=0.25.0", "/repro help", "/repro versions=0.26.0", "/minimize"):
        site.comment(number, text, "triager")
    jobs.both()
    _, superseded, help_, rerun, minimized = site.bot_comments(number)
    assert [case.versions for case in investigated] == [("0.26.0",)]
    assert "A newer run" in superseded
    assert "What it does" in help_
    assert "Fixed in 0.26.0" in rerun
    assert "Fixed in 0.26.0" in minimized


def test_a_command_given_during_a_run_waits_for_its_own(site, jobs, number, investigated):
    site.comment(number, "/minimize", "triager")
    first = jobs.run()
    site.comment(number, "/bisect", "triager")
    site.comment(number, "/repro unmute", "triager")
    jobs.post(first)
    jobs.both()
    assert [("Fixed in" in reply) for reply in site.bot_comments(number)[1:]] == [False, True, True]


def test_mute_lasts_in_the_comment_even_if_its_reply_is_deleted(site, jobs, investigated):
    number = site.open_issue("[Bug] Fails", SCRIPT.format("first"))
    running = jobs.run()
    assert "Muted" in say(site, jobs, number, "/repro mute")
    jobs.post(running)
    site.change_issue(number, body=SCRIPT.format("second"))
    jobs.both()
    assert "only a maintainer" in say(site, jobs, number, "/repro", "reporter")
    assert (len(investigated), "no finding here" in site.bot_comments(number)[0]) == (1, True)

    say(site, jobs, number, "/repro unmute")
    assert "second" in investigated[-1].programs[0].source
    site.issue(number).comments.remove(site.written_by_bot(number)[1])
    say(site, jobs, number, "/repro help")
    assert not state_in(site.bot_comments(number)[0]).muted


def test_a_retraction_lasts_until_a_maintainer_runs_it_again(site, jobs, number, investigated):
    site.comment(number, "/repro", "reporter")
    running = jobs.run()
    say(site, jobs, number, "/repro wrong it is ours")
    jobs.post(running)
    site.change_issue(number, body=SCRIPT.format("new"))
    jobs.both()
    assert "was retracted" in say(site, jobs, number, "/bisect")
    assert "**Retracted.**" in site.bot_comments(number)[0]
    say(site, jobs, number, "/repro")
    assert "Fixed in 0.26.0" in site.bot_comments(number)[0]


def test_cancel_discards_the_run_under_way(site, jobs, investigated):
    number = site.open_issue("[Bug] Fails", SCRIPT.format("first"))
    running = jobs.run()
    site.comment(number, "/repro cancel", "triager")
    jobs.post(running)
    jobs.both()
    [reply] = site.bot_comments(number)
    assert (reply.endswith("Cancelled."), len(investigated)) == (True, 1)


def test_a_replacement_lasts_until_the_reporter_changes_the_case(site, jobs, number, investigated):
    say(site, jobs, number, f"/repro targets=cuda\n{SCRIPT.format('theirs')}")
    say(site, jobs, number, "/minimize")
    site.change_issue(number, body=SCRIPT.format("own"))
    say(site, jobs, number, "/minimize")
    seen = [("theirs" in case.programs[0].source, case.targets) for case in investigated]
    assert seen == [(True, ("cuda",)), (True, ("cuda",)), (False, ())]


@pytest.mark.parametrize("stages", [0, 1])
def test_a_run_that_is_cut_short_says_so(site, jobs, monkeypatch, stages):
    def investigate(case, settings, on_findings, **options):
        for _ in range(stages):
            on_findings(fixed())
        raise Fault("The disk is full.")

    monkeypatch.setattr(engine, "investigate", investigate)
    number = site.open_issue(*nothing_to_run())
    with pytest.raises(Fault):
        jobs.run()
    jobs.post(jobs.newest)
    [comment] = site.bot_comments(number)
    assert "could not finish" in comment
    assert ("Fixed in 0.26.0" in comment) == bool(stages)


def test_a_write_that_seemed_to_fail_is_not_repeated(site, jobs):
    jobs.set(labels=True)
    number = site.open_issue(*nothing_to_run())
    site.fail("POST", "/comments", 502, lands=True)
    jobs.both()
    assert (len(site.bot_comments(number)), site.issue(number).labels) == (1, ["repro: needs-info"])


def test_the_schedule_tests_only_followed_findings_and_only_once(site, jobs, number, investigated):
    jobs.set(versions="0.25.0")
    for name in ("open", "muted", "closed"):
        site.open_issue("[Bug] Fails", SCRIPT.format(name))
        jobs.both()
    say(site, jobs, number + 2, "/repro mute")
    site.issue(number + 3).state = "closed"
    investigated.clear()
    jobs.both(SCHEDULE)
    assert not investigated
    jobs.set(versions="0.25.0,0.26.0")
    jobs.both(SCHEDULE)
    jobs.both(SCHEDULE)
    assert ["open" in case.programs[0].source for case in investigated] == [True]
    assert len(site.bot_comments(number + 1)) == 1, "the verdict is the same, so there is no reply"


def test_a_release_that_fixes_one_of_two_bugs_is_announced(site, jobs, monkeypatch):
    found = [several(Max=present(), Sum=present()), several(Max=present(), Sum=fixed())]

    def investigate(case, settings, on_findings, **options):
        on_findings(findings := found.pop(0))
        return findings

    monkeypatch.setattr(engine, "investigate", investigate)
    jobs.set(versions="0.25.0")
    number = site.open_issue("[Bug] Fails", SCRIPT.format("two"))
    jobs.both()
    jobs.set(versions="0.25.0,0.26.0")
    jobs.both(SCHEDULE)
    _, news = site.bot_comments(number)
    assert "`Sum`" in news


def test_a_link_that_has_died_does_not_undo_a_finding(site, jobs, investigated, monkeypatch):
    number = site.open_issue("[Bug] Fails", SCRIPT.format("first"))
    jobs.both()

    def investigate(case, settings, on_findings, **options):
        on_findings(findings := Findings(verdict=Verdict.NEEDS_INFO))
        return findings

    monkeypatch.setattr(engine, "investigate", investigate)
    site.comment(number, "The model: https://github.com/user-attachments/files/1/model.zip")
    jobs.both()
    assert "Fixed in 0.26.0" in site.bot_comments(number)[0]


def test_another_repository_is_answered_in_this_ones_tracker(site, jobs, investigated):
    jobs.set(repositories="example/elsewhere")
    theirs = site.open_elsewhere("[Bug] @octocat, see #7", SCRIPT.format("first"))
    site.open_elsewhere("[Bug] Old", SCRIPT.format("old")).updated_at = 0
    jobs.both(SCHEDULE)
    jobs.both(SCHEDULE)
    assert (len(investigated), len(site.issues), theirs.comments) == (1, 3, [])
    assert site.issue(1).title == "[example/elsewhere 1] [Bug] octocat, see 7"
    assert "(https://redirect.github.com/example/elsewhere/issues/1)" in site.issue(1).body

    theirs.body = SCRIPT.format("second")
    jobs.both(SCHEDULE)
    say(site, jobs, 1, "/repro")
    assert ["second" in case.programs[0].source for case in investigated] == [False, True, True]
    assert "This is run 3." in site.bot_comments(1)[0]
    assert all(request.path.startswith("/repos/example/tvm/") for request in writes(site))


def test_a_review_counts_only_for_the_head_and_those_who_may_ask(site, jobs):
    def reviewed(review):
        folder = jobs.run()  # There is no history to fetch from, so this reviews nothing.
        name = "example-tvm-1"
        write_result(folder, name, read_result(folder, name).but(review=review, problems={}))
        return folder

    breaks = Review(change="#1", breaks=(Difference(name="test_abs", summary="Wrong"),))
    number = site.open_pull_request("Fix", "a" * 40)
    older = reviewed(breaks)
    site.push(number, "b" * 40)
    jobs.post(reviewed(Review(change="#1")))
    jobs.post(older)
    assert not writes(site), "one has no news, and the other is of an older commit"
    assert "triage role" in say(site, jobs, number, "/repro review", "stranger")
    site.comment(number, "/repro review", "contributor")
    jobs.post(reviewed(breaks))
    assert ["breaks 1 case" in body for body in site.bot_comments(number)] == [False, True, True]


def test_cancel_on_a_pull_request_discards_its_review(site, jobs):
    number = site.open_pull_request("Fix", "a" * 40)
    site.comment(number, "/repro review", "contributor")
    running = jobs.run()
    site.comment(number, "/repro cancel", "contributor")
    jobs.post(running)
    asked, cancelled = site.bot_comments(number)
    assert ("was cancelled" in asked, cancelled.endswith("Cancelled.")) == (True, True)
    assert "Actions tab" in say(site, jobs, number, "/repro cancel")
