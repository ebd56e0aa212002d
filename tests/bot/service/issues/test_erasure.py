"""What was deleted, transferred, edited out or forgotten is gone from the home and the pages."""

from contextlib import closing

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from bot.service.issues import comparisons, edits, removals
from bot.service.issues.outbox import EDITED
from bot.store import changes
from tests.harness.in_process import Bot
from tests.harness.reports import PASSES, script_report
from tests.samples import fixed, minimized, run
from workers.blobs import BlobStore
from workers.errors import BadInput
from workers.model.changes import Comparison, Difference, PartDone, Review
from workers.model.order import ComparisonOrder, ReviewOrder
from workers.versions.catalog import Release

SECRET = "hunter2x9"
LINK = "https://files.example/data.npy"
TITLE, CLEAN = script_report(f"{PASSES}\nopen('data.npy')")
LEAKY = script_report(f"{PASSES}\nopen('data.npy')\nkey = '{SECRET}'")[1] + LINK


@pytest.fixture
def bot(site, tmp_path):
    (tmp_path / "data.npy").write_text(f"downloaded {SECRET}")
    with closing(Bot(site, tmp_path / "home", links={LINK: tmp_path / "data.npy"})) as bot:
        yield bot


def investigated(bot, body=LEAKY):
    """The secret is then in the Case, a log, a download, the minimal case and its model."""
    number = bot.hears(bot.site.open_issue, TITLE, body)
    model = BlobStore(bot.settings).put(f"reduced {SECRET}".encode())
    found = fixed(minimized=minimized(script=f"key = '{SECRET}'", model=model))
    found = found.but(runs=(run("0.25.0", log=SECRET), *found.runs[1:]))
    bot.play_workers(lambda order: found.but(program=order.case.programs[0]))
    assert SECRET in bot.comment(number).body
    return number


def files_with_secret(bot):
    files = (file for file in bot.settings.home.rglob("*") if file.is_file())
    return [file.name for file in files if SECRET.encode() in file.read_bytes()]


def remove(site, number, how):
    if how == "transferred":
        site.transfer(number)
    else:
        site.change_issue(number, "deleted", deleted=True)


@pytest.mark.parametrize("announced", [True, False])
@pytest.mark.parametrize("how", ["deleted", "transferred"])
def test_an_issue_that_is_gone_is_erased(bot, site, how, announced):
    number = investigated(bot)
    bot.hears(site.comment, number, "/repro wrong", "triager")
    page = f"/investigations/{bot.investigation(number).id}"
    assert len(files_with_secret(bot)) >= 3
    if announced:
        bot.hears(remove, site, number, how)
    else:
        remove(site, number, how)
        bot.catch_up()
    assert bot.web.get(page).status_code == 404
    assert files_with_secret(bot) == bot.store.retractions() == bot.store.queue() == []


def test_nothing_is_erased_when_the_whole_repository_is_out_of_reach(bot, site):
    number = investigated(bot)
    site.fail("GET", r"/issues/\d+$", 410, "Issues are disabled for this repo")
    bot.hears(site.change_issue, number)
    site.fail("GET", "/repos/", 404, times=99)
    bot.hears(site.change_issue, number)
    bot.catch_up()
    assert (bot.investigation(number).open, bool(bot.investigation(number).findings)) == (
        True,
        True,
    )


def test_stored_issues_take_turns_to_be_checked(bot, site):
    numbers = [bot.hears(site.open_issue, TITLE, CLEAN) for _ in range(3)]
    site.requests.clear()
    for _ in range(3):
        removals.check_some(bot.store, bot.github, 2)
    asked = [int(r.path.rpartition("/")[2]) for r in site.requests if "/issues/" in r.path]
    assert asked == numbers[::-1] * 2


def test_a_file_stays_for_another_issue_that_has_it_or_is_being_read(bot, site):
    first = investigated(bot)
    (file,) = bot.investigation(first).case.files
    second = bot.hears(site.open_issue, TITLE, CLEAN + LINK)
    bot.hears(remove, site, first, "deleted")
    assert files_with_secret(bot) == [file.blob.sha256]

    with site.hooks.held() as deliveries:
        site.open_issue(TITLE, CLEAN)
    bot.deliver(*deliveries)
    bot.work("look")
    reading = bot.take("intake")
    bot.hears(remove, site, second, "deleted")
    assert files_with_secret(bot) != []
    bot.finish(reading)
    bot.hurry()
    assert files_with_secret(bot) == []


@pytest.mark.parametrize("state", ["followed", "closed", "locked", "mute", "wrong"])
def test_what_an_author_edits_out_goes_at_once(bot, site, state):
    number = investigated(bot)
    if state in ("mute", "wrong"):
        bot.hears(site.comment, number, f"/repro {state}", "triager")
    changed = {"closed": {"state": "closed"}, "locked": {"locked": True}}.get(state, {})
    bot.hears(site.change_issue, number, body=CLEAN, **changed)
    assert files_with_secret(bot) == []
    for path in ("/", "/retractions", f"/investigations/{bot.investigation(number).id}"):
        assert bot.web.get(path).status_code == 200
    if state not in ("locked", "wrong"):
        assert EDITED in bot.comment(number).body
    assert bool(bot.take("verdict")) == (state == "followed")


def test_an_edit_before_the_verdict_erases_the_order_and_keeps_a_link_that_has_died(bot, site):
    number = bot.hears(site.open_issue, TITLE, LEAKY)
    bot.hears(site.comment, number, "/repro", "triager")
    older = bot.take("verdict")
    bot.settings.links.clear()
    bot.hears(site.change_issue, number, body=CLEAN + LINK)
    bot.answer(older, fixed())
    (file,) = bot.order_of(bot.take("verdict")).case.files
    assert files_with_secret(bot) == [file.blob.sha256]
    assert (bot.replies(number), bot.investigation(number).findings) == ([edits.STOPPED], None)


def test_an_attached_script_outlives_a_rewording_and_goes_with_its_link(bot, site, tmp_path):
    link = "https://files.example/repro.py"
    bot.settings.links[link] = tmp_path / "repro.py"
    bot.settings.links[link].write_text(f"import tvm\nprint(tvm.cpu(), '{SECRET}')")
    number = investigated(bot, f"It fails: {link}")
    bot.hears(site.change_issue, number, body=f"This one fails: {link}", state="closed")
    assert bot.investigation(number).findings
    bot.hears(site.change_issue, number, body="Never mind.")
    assert files_with_secret(bot) == []


def test_a_script_goes_with_the_comment_that_gave_it(bot, site):
    number = bot.hears(site.open_issue, TITLE, CLEAN)
    given = bot.hears(site.comment, number, f"/repro\n```python\nimport tvm  # {SECRET}\n```")
    assert files_with_secret(bot)
    bot.hears(site.delete_comment, number, given)
    assert files_with_secret(bot) == []
    assert "data.npy" in bot.order_of(bot.take("verdict")).case.programs[0].source


def test_a_closed_issue_keeps_its_findings_when_prose_is_reworded_or_text_added(bot, site):
    number = investigated(bot, f"Dear maintainers.\n\n{LEAKY}\n\nhttps://files.example/dead.onnx")
    before = bot.investigation(number).findings
    body = site.issue(number).body.replace("Dear maintainers", "Hello")
    bot.hears(site.change_issue, number, "closed", state="closed", body=body)
    bot.hears(site.comment, number, "It also prints:\n```\nTypeError: another thing\n```")
    assert (bot.investigation(number).findings, bot.store.queue()) == (before, [])


def test_retitling_starts_again_only_if_it_changes_the_case(bot, site):
    number = bot.hears(site.open_issue, f"[Bug] Cannot load {SECRET} from the file", CLEAN)
    running = bot.take("verdict")
    bot.hears(site.change_issue, number, title="[Bug][Relax] `get_global_func` fails to load it")
    bot.answer(running, fixed(verdict="not-reproduced"))
    bot.hears(site.change_issue, number, title="[Bug] Regression: the lookup is invalid")
    row = bot.investigation(number)
    assert (row.findings.verdict, row.case.title) == ("not-reproduced", site.issue(number).title)
    assert bot.store.queue() == files_with_secret(bot) == []
    bot.hears(site.change_issue, number, title="[Feature Request] Add the lookup")
    assert not bot.order_of(bot.take("verdict")).case.is_bug_report


def test_reviews_and_comparisons_lose_it_and_say_so(bot, site):
    number = investigated(bot)
    leak = Difference(name=f"{site.repository}#{number}", summary=SECRET)
    other = leak.but(name=f"{leak.name}0", summary="Another issue")
    pull = site.open_pull_request("Fix", "a" * 40)
    bot.hears(site.comment, pull, "/repro review", "triager")
    bot.answer(bot.take("bisect"), Review(change="#2", sha="a" * 40, breaks=(leak, other)))
    for versions in (["0.25.0"], ["0.25.0", "0.26.0"]):
        with bot.store.write() as session:
            comparisons.start_new(session, [Release(version=each) for each in versions], "*")
    nothing = Comparison(old="0.25.0", new="0.26.0")
    while (job := bot.take("bisect")) and not ComparisonOrder.model_validate_json(
        job.payload
    ).part.cause:
        found = nothing.but(ran=1, regressed=(leak,), reproductions=(leak.name,))
        bot.answer(job, PartDone(found=found))
    bot.hears(site.comment, pull, "/repro review", "triager")
    running = bot.take("bisect")

    bot.hears(remove, site, number, "deleted")
    bot.answer(running, Review(change="#2", breaks=(leak,)))
    assert files_with_secret(bot) == []
    assert ReviewOrder.model_validate_json(bot.take("bisect").payload).stored == ()
    posted = site.bot_comments(pull)[0]
    assert (SECRET in posted, "Another issue" in posted) == (False, True)
    assert "its report was removed" in bot.web.get("/reviews/1").text
    assert "its report was removed" in bot.web.get("/releases/0.26.0/vote.md").text
    with bot.store.read() as session:
        assert changes.comparison(session, "0.26.0").left == 0


def test_forget_erases_and_only_a_command_brings_the_issue_back(bot, site):
    number = investigated(bot)

    def forget(issue):
        return CliRunner().invoke(
            app, ["forget", issue], env={"TVM_REPRO_HOME": str(bot.settings.home)}
        )

    for wrong, cause in (("that one", "is not an issue"), (f"a/b#{number}", "Nothing is stored")):
        error = forget(wrong).exception
        assert isinstance(error, BadInput) and cause in str(error)
    assert "Erased example/tvm#1" in forget("https://github.com/Example/tvm/issues/1").output
    assert files_with_secret(bot) == []
    bot.hears(site.change_issue, number, title="Edited")
    bot.catch_up()
    assert bot.investigation(number) is None
    bot.hears(site.comment, number, "/repro", "triager")
    assert bot.take("verdict")
