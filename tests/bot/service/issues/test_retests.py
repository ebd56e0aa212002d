"""A new release is tried on each bug of a report."""

import pytest

from bot.service.issues import runs
from bot.service.issues.new_releases import retest
from bot.service.payloads import StageWork
from bot.store import investigations
from tests.samples import bisection, minimized, run
from workers.model.case import Case
from workers.model.findings import Findings, ReportPart
from workers.model.order import Order

OLD, NEW = "0.25.0", "0.26.0"
BEFORE = Findings(verdict="present", runs=[run(OLD)], minimized=minimized())
PRESENT = Findings(verdict="present", runs=[run(OLD), run(NEW)])
FIXED = Findings(verdict="fixed", runs=[run(OLD), run(NEW, "passed")], boundary=(OLD, NEW))


def of_parts(**parts):
    listed = [ReportPart(what=what, findings=findings) for what, findings in parts.items()]
    return listed[0].findings.with_parts(listed)


@pytest.fixture
def issue(bot, site):
    issue = bot.github.issue(site.repository, site.open_issue("[Bug] Two bugs", ""))
    bot.store.record(issue, Case(), of_parts(Relu=BEFORE, TopK=BEFORE), post=True)
    bot.work()
    return issue


def retested(bot, issue, result):
    """Each part's Findings, once the new release has given this result."""
    with bot.store.write() as session:
        retest(session, investigations.find(session, issue), (NEW,))
    bot.answer(bot.take("verdict"), result)
    bot.play_workers(lambda order: order.findings)
    return {part.what: part.findings for part in bot.store.find(issue).findings.parts}


def test_with_no_news_each_part_keeps_its_minimal_case(bot, issue):
    parts = retested(bot, issue, of_parts(Relu=PRESENT, TopK=PRESENT))
    assert list(parts.values()) == [PRESENT.but(minimized=BEFORE.minimized)] * 2
    assert bot.replies(issue.number) == []


def test_the_fix_of_one_part_is_announced_as_that(bot, issue):
    retested(bot, issue, of_parts(Relu=PRESENT, TopK=FIXED))
    (reply,) = bot.replies(issue.number)
    assert reply.startswith(
        f"On {NEW} a part of this no longer reproduces: `TopK`. That leaves `Relu`."
    )


def test_a_part_that_was_not_run_again_is_not_fixed(bot, issue):
    parts = retested(bot, issue, FIXED)
    assert (parts["Relu"].verdict, parts["TopK"]) == ("fixed", BEFORE)
    assert bot.store.find(issue).findings.verdict == "present"


def test_it_is_fixed_once_every_part_is(bot, issue):
    retested(bot, issue, of_parts(Relu=FIXED, TopK=FIXED))
    assert bot.replies(issue.number)[0].startswith(f"This no longer reproduces on {NEW}.")


def test_overlapping_stages_keep_each_others_work_on_each_part(bot, issue):
    given = of_parts(Relu=PRESENT, TopK=PRESENT)
    row = bot.store.record(issue, Case(), given)
    for stage in ("minimize", "bisect"):
        work = StageWork(order=Order(stage=stage, case=Case(), findings=given), chain=False)
        with bot.store.write() as session:
            runs.enqueue(session, row, work, 1)
    small, cause = PRESENT.but(minimized=minimized()), PRESENT.but(bisection=bisection())
    for lane, found in (("minimize", small), ("bisect", cause)):
        bot.answer(bot.take(lane), of_parts(Relu=found, TopK=found))
    both = small.but(bisection=cause.bisection)
    assert bot.store.find(issue).findings == of_parts(Relu=both, TopK=both)
