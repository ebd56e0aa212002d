"""Reviews and release comparisons on the pages."""

from playwright.sync_api import expect

from bot.github.values import Issue
from bot.pages.views import standalone
from bot.service.issues import comparisons
from bot.store import jobs
from bot.store.tables import ComparisonPart, PullRequest
from tests.samples import SHA
from workers.model.changes import Comparison, Difference, OwnTest, Review
from workers.versions.catalog import Release

MARKUP = "<script>alert(1)</script><b>" + "x" * 80
PULL = Issue(
    repository_id=1,
    repository="example/tvm",
    number=9,
    title=MARKUP,
    url="https://github.com/example/tvm/pull/9",
)
REVIEW = Review(
    change="#9",
    sha=SHA,
    base="0.26.0",
    tests=(OwnTest(name=f"t.py::{MARKUP}", before="passed", after="passed", added=True),),
    breaks=(Difference(name=f"example/tvm#3 with {MARKUP}", summary=MARKUP, script=MARKUP),),
    unchecked=(MARKUP,),
)
POOLING = [Difference(name=f"test_pool_{n}", summary=MARKUP, cause="pool") for n in range(6)]
COMPARISON = Comparison(
    old="0.25.0",
    new="0.26.0rc0",
    regressed=(POOLING[0].but(commit=SHA, script="import tvm"), *POOLING[1:]),
    fixed=(Difference(name="example/tvm#3", summary="TypeError", suspects=("f" * 40,)),),
    ran=100,
)


def fits_a_phone_as_text(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    expect(page.locator("script, b")).to_have_count(0)
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_review_links_to_its_pull_request_and_says_when_it_is_out_of_date(site, page):
    columns = PULL.model_dump(include={"repository_id", "repository", "number", "title", "url"})
    with site.store.write() as session:
        session.add(PullRequest(**columns, head="b" * 40, review=REVIEW))
        jobs.add(session, PULL, "review")
    for start in ("Queue", "Reviews"):
        page.goto("/")
        page.get_by_role("link", name=start).click()
        for _ in range(2):
            expect(page.get_by_role("link", name="tvm#9")).to_have_attribute("href", PULL.url)
            assert fits_a_phone_as_text(page)
            page.get_by_text(MARKUP).first.click()
    expect(page.locator(".lead")).to_have_text("#9 (0123456) breaks 1 case.")
    expect(page.locator(".notice")).to_have_text("The review of bbbbbbb is under way.")
    expect(page.get_by_label("Its own tests")).to_contain_text("passes without the change")
    assert page.get_by_role("link", name="tvm#3").get_attribute("href").endswith("/tvm/issues/3")


def test_a_comparison_shows_its_progress_every_case_and_markdown_for_a_vote(site, page):
    releases = [Release(version=COMPARISON.old), Release(version=COMPARISON.new)]
    with site.store.write() as session:
        for known in (releases[:1], releases):
            comparisons.start_new(session, known, "*")
        session.add(ComparisonPart(old=COMPARISON.old, new=COMPARISON.new, found=COMPARISON))
    for start in ("Queue", "Releases"):
        page.goto("/")
        page.get_by_role("link", name=start).click()
        page.get_by_role("link", name="0.26.0rc0").click()
        expect(page.locator(".notice")).to_contain_text("1 part left")
    expect(page.locator("h2")).to_have_text(["Regressed", "Fixed"])
    expect(page.locator(".rows li")).to_contain_text(
        ["By 0123456, confirmed by running, but not for test_pool_1", "suspects: fffffff"]
    )
    assert fits_a_phone_as_text(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    vote = download.value.path().read_text()
    assert "still running" in vote
    assert "6 regressed and 1 fixed, of 100 cases" in vote


def test_a_saved_page_needs_no_other_file(page):
    page.set_content(standalone("release.html", found=COMPARISON, left=0, markdown="comment.md"))
    expect(page.locator(".lead")).to_have_css("font-weight", "600")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_count(0)
