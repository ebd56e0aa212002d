"""The bookkeeping of runs, on both databases."""

import errno
import os
import time

import pytest
from sqlalchemy import update

from bot import duplicates
from bot.downloads.limits import Unavailable
from bot.github.errors import Denied, RateLimited
from bot.github.values import Issue
from bot.service.backup import back_up, restore
from bot.service.issues import quotas, runs
from bot.service.issues.downloading import RememberingDownloader
from bot.service.issues.new_releases import retest
from bot.service.issues.outbox import comment_for
from bot.service.jobs.attempts import claim, cut_waits_short, end, pause_github, revive
from bot.service.jobs.scheduler import tidy
from bot.service.payloads import StageWork
from bot.settings import Settings
from bot.store import Job, JobState, Store, investigations, jobs, marks
from tests.samples import bisection
from workers.blobs import BlobStore
from workers.errors import BadInput, Fault, Outage
from workers.model.bisection import MOST_RESUMPTIONS, TriedChange
from workers.model.case import Case, CaseFile
from workers.model.findings import Findings, Run
from workers.model.judgement import Signature
from workers.model.minimized import Minimized
from workers.model.order import Order

ISSUE = Issue(repository_id=1, repository="example/tvm", number=1, author="reporter")
FAILING = Run(version="0.25.0", target="llvm", outcome="reproduced")
PRESENT = Findings(verdict="present", runs=[FAILING])
SMALL = Minimized(version="0.25.0", script="pass")


def enqueue(store, stage, issue=ISSUE, **columns):
    work = StageWork(order=Order(stage=stage, case=Case(), findings=PRESENT), chain=False)
    with store.write() as session:
        runs.enqueue(session, investigations.track(session, issue), work, 1, **columns)


def settle(store, job, findings):
    with store.write() as session:
        runs.settle(session, jobs.held(session, job), findings, 1)


def test_overlapping_stages_keep_each_others_results(store):
    store.record(ISSUE, Case(), PRESENT)
    enqueue(store, "minimize")
    enqueue(store, "try")
    minimizing, trying = claim(store, "minimize", 30), claim(store, "bisect", 30)
    tried = (TriedChange(change="main", effect="fixes", summary=""),)
    settle(store, trying, PRESENT.but(tried=tried))
    settle(store, minimizing, PRESENT.but(minimized=SMALL))
    assert store.find(ISSUE).findings == PRESENT.but(tried=tried, minimized=SMALL)


def test_two_changes_tried_at_once_are_both_kept(store):
    store.record(ISSUE, Case(), PRESENT)
    both = [TriedChange(change=name, effect="fixes", summary="") for name in ("#1", "#2")]
    for _ in both:
        enqueue(store, "try")
    for tried in both:
        settle(store, claim(store, "bisect", 30), PRESENT.but(tried=(tried,)))
    assert list(store.find(ISSUE).findings.tried) == both


def test_a_release_that_changes_nothing_is_recorded_in_silence(store):
    store.record(ISSUE, Case(), PRESENT.but(minimized=SMALL))
    with store.write() as session:
        row = investigations.find(session, ISSUE)
        row.public = True
        assert retest(session, row, ("0.26.0",))
        assert not retest(session, row, ("0.26.0",))
    wider = PRESENT.but(runs=(FAILING, FAILING.but(version="0.26.0")))
    settle(store, claim(store, "verdict", 30), wider)
    assert store.find(ISSUE).findings == wider.but(minimized=SMALL)
    assert store.queue() == []


@pytest.mark.parametrize("state", [{"open": False}, {"muted": True}, {"retracted": True}])
def test_a_closed_muted_or_retracted_issue_is_not_tested_again(store, state):
    store.record(ISSUE, Case(), PRESENT)
    with store.write() as session:
        row = investigations.find(session, ISSUE)
        for name, value in state.items():
            setattr(row, name, value)
        retest(session, row, ("0.26.0",))
    assert store.queue() == []


def test_a_job_set_aside_cannot_be_revived_over_a_newer_run(store, bot_settings):
    enqueue(store, "matrix")
    job, once = claim(store, "verdict", 30), bot_settings.model_copy(update={"job_attempts": 1})
    with store.write() as session:
        end(session, jobs.held(session, job), once, Fault("token ghs_1_" + "x" * 300))
    assert [(j.state, j.note) for j in store.queue()] == [(JobState.SET_ASIDE, "token ***")]
    with store.write() as session:
        runs.cancel(session, investigations.find(session, ISSUE), jobs.STAGES)
    with pytest.raises(BadInput, match="Not set aside"):
        revive(store, [job.id])


def fail_repeatedly(store, settings, failure, times):
    """The seconds that the job is then told to wait."""
    for _ in range(times):
        with store.write() as session:
            session.execute(update(Job).values(due_at=0))
        job = claim(store, "verdict", settings.lease_seconds)
        with store.write() as session:
            end(session, jobs.held(session, job), settings, failure)
    (job,) = store.queue()
    assert job.state == JobState.WAITING
    return job.due_at - time.time()


DISK_FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("failure", [Outage("no index"), DISK_FULL, Fault(f"uv: {DISK_FULL}")])
def test_an_outage_costs_no_attempt_and_at_most_a_minute_once_it_ends(store, bot_settings, failure):
    enqueue(store, "matrix")
    assert fail_repeatedly(store, bot_settings, failure, times=12) <= 60
    assert store.queue()[0].attempts == 0


def test_at_the_defaults_a_lost_job_is_due_again_within_two_minutes(store, bot_settings):
    enqueue(store, "matrix")
    longest = fail_repeatedly(store, bot_settings, Fault("lost"), bot_settings.job_attempts - 1)
    assert bot_settings.lease_seconds + longest < 120


def test_a_rate_limit_that_names_no_time_doubles_the_pause_while_it_lasts(store):
    with store.write() as session:
        pauses = [pause_github(session, RateLimited(None), 60) for _ in range(8)]
        marks.put(session, marks.GITHUB_PAUSE, time.time() - 61)
        pauses += [pause_github(session, RateLimited(seconds), 60) for seconds in (None, 7)]
    assert pauses == [60, 120, 240, 480, 960, 1920, 3600, 3600, 60, 7]


def test_a_restart_cuts_a_long_wait_short(store, bot_settings):
    enqueue(store, "matrix")
    assert fail_repeatedly(store, bot_settings, Denied("a wrong token"), times=12) > 120
    cut_waits_short(store, bot_settings)
    assert store.queue()[0].due_at <= time.time() + bot_settings.retry_seconds


def test_a_minimization_that_is_set_aside_does_not_cost_the_commit_search(store, bot_settings):
    row = store.record(ISSUE, Case(), PRESENT)
    once = bot_settings.model_copy(update={"job_attempts": 1})
    with store.write() as session:
        runs.enqueue(
            session, row, StageWork(order=Order(stage="minimize", case=Case(), findings=PRESENT)), 1
        )
    for lane in ("minimize", "minimize", "bisect"):
        job = claim(store, lane, 30)
        with store.write() as session:
            end(session, jobs.held(session, job), once, Fault("broken"))
    body = comment_for(store.find(ISSUE), store, bot_settings)
    assert ("Reproduced on" in body, "could not finish" in body, "⏳" in body) == (
        True,
        True,
        False,
    )


def test_a_search_that_ran_out_of_time_is_queued_again_with_what_it_found(store):
    store.record(ISSUE, Case(), PRESENT)
    enqueue(store, "bisect", command_id=7)
    for timeouts in range(1, MOST_RESUMPTIONS + 2):
        assert [job.kind for job in store.queue()] == ["bisect"]
        job = claim(store, "bisect", 30)
        assert (
            StageWork.model_validate_json(job.payload).order.findings == store.find(ISSUE).findings
        )
        settle(store, job, PRESENT.but(bisection=bisection(timeouts=timeouts)))
    assert [job.kind for job in store.queue()] == ["reply"]


def test_a_fault_on_a_request_or_a_question_is_not_posted(store, bot_settings):
    with store.write() as session:
        row = investigations.track(session, ISSUE)
        row.public = True
        order = Order(stage="matrix", case=Case(is_bug_report=False))
        runs.enqueue(session, row, StageWork(order=order), 1)
    job, once = claim(store, "verdict", 30), bot_settings.model_copy(update={"job_attempts": 1})
    with store.write() as session:
        end(session, jobs.held(session, job), once, Fault("broken"))
    assert comment_for(store.find(ISSUE), store, bot_settings) is None


def test_a_link_that_has_died_gives_the_files_that_it_gave_before(bot_settings):
    link, offline = "https://files.example/m.onnx", bot_settings.model_copy(update={"fetch": False})
    file = CaseFile(name="m.onnx", blob=BlobStore(offline).put(b"model"), link=link)
    downloader = RememberingDownloader(offline, [Case(files=[file])])
    assert downloader.download(link) == [file]
    with pytest.raises(Unavailable):
        downloader.download("https://files.example/other.onnx")


def test_a_rate_limit_pauses_every_lane_that_talks_to_github(store, bot_settings):
    with store.write() as session:
        for kind in (jobs.PUBLISH, jobs.LOOK, jobs.INTAKE):
            jobs.add(session, ISSUE, kind)
    job = claim(store, jobs.OUTBOX, 30)
    with store.write() as session:
        end(session, jobs.held(session, job), bot_settings, RateLimited(900))
    started = [lane for lane in (jobs.OUTBOX, jobs.LOOK, jobs.INTAKE) if claim(store, lane, 30)]
    assert started == [jobs.INTAKE]


def test_quotas_count_the_last_day(store, bot_settings):
    settings = bot_settings.model_copy(update={"author_quota": 2, "daily_quota": 3})

    def wait_for(author):
        with store.read() as session:
            try:
                quotas.check_automatic_run(session, settings, author)
            except quotas.OverQuota as over:
                return round(over.seconds / 3600)
        return 0

    for hours_ago in (30, 20, 1):
        enqueue(store, "matrix", charged_to="busy", created_at=time.time() - hours_ago * 3600)
    enqueue(store, "matrix")
    assert (wait_for("busy"), wait_for("other")) == (4, 0)
    enqueue(store, "matrix", charged_to="other")
    assert wait_for("third") == 4


def test_the_comment_names_duplicates_of_its_own_repository_only(store, bot_settings):
    signature = Signature(kind="exception", type="E", message="m", place="a.cc:f")
    findings = PRESENT.but(runs=(FAILING.but(signature=signature),))
    elsewhere = ISSUE.but(repository_id=2, repository="example/private", number=77)
    for issue in (elsewhere, ISSUE.but(number=55), ISSUE):
        row = store.record(issue, Case(), findings, keys=duplicates.keys(findings))
    body = comment_for(row, store, bot_settings)
    assert "#55" in body
    assert "#77" not in body


def test_tidying_spares_what_is_needed(store, bot_settings):
    settings = bot_settings.model_copy(update={"files_mb": 1})
    blobs = BlobStore(settings)
    needed, unneeded = (blobs.put(bytes([n]) * 2**20) for n in range(2))
    for issue, blob in ((ISSUE, needed), (ISSUE.but(number=2, open=False), unneeded)):
        os.utime(blobs.path(blob), (0, 0))
        store.record(issue, Case(files=[CaseFile(name="m", blob=blob)]), PRESENT)
    for stage in ("bisect", "minimize"):
        enqueue(store, stage, created_at=0)
    with store.write() as session:
        session.execute(update(Job).filter_by(kind="bisect").values(state=JobState.DONE))
    tidy(store, settings)
    assert (blobs.has(needed), blobs.has(unneeded)) == (True, False)
    with store.read() as session:
        assert [job.kind for job in session.query(Job)] == ["minimize"]


def test_a_backup_goes_to_sqlite_and_back(store, bot_settings, tmp_path):
    blob = BlobStore(bot_settings).put(b"model")
    case = Case(files=[CaseFile(name="m", blob=blob)])
    store.record(ISSUE, case, PRESENT, keys=["k"], post=True)
    back_up(store, bot_settings, tmp_path / "first.zip")
    with pytest.raises(BadInput, match="already holds"):
        restore(store, bot_settings, tmp_path / "first.zip")

    embedded = Settings(home=tmp_path / "second")
    copy = Store(embedded)
    restore(copy, embedded, tmp_path / "first.zip")
    assert BlobStore(embedded).path(blob).read_bytes() == b"model"
    copy.record(ISSUE.but(number=2), Case(), PRESENT)
    back_up(copy, embedded, tmp_path / "second.zip")

    with store.write() as session:
        for table in reversed(Job.metadata.sorted_tables):
            session.execute(table.delete())
    (tmp_path / "cut.zip").write_bytes((tmp_path / "second.zip").read_bytes()[:-30])
    with pytest.raises(BadInput, match="Cannot restore"):
        restore(store, bot_settings, tmp_path / "cut.zip")
    restore(store, bot_settings, tmp_path / "second.zip")
    (row,) = store.sharing(["k"])
    assert (row.case, row.findings, row.public, row.muted) == (case, PRESENT, True, False)
    assert [job.kind for job in store.queue()] == ["publish"]
    assert store.record(ISSUE.but(number=3), Case(), PRESENT).id == 3
