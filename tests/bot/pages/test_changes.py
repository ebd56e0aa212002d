"""Reviews and release comparisons on the pages."""

from playwright.sync_api import expect

from bot.github.values import Issue
from bot.pages.views import standalone
from bot.service.issues import comparisons
from bot.store import jobs
from bot.store.tables import ComparisonPart, ReviewedPullRequest
from tests.samples import SHA, fixed
from workers.model.changes import Comparison, Difference, OwnTest, Review
from workers.reasons.changes import Unchecked
from workers.reasons.reviews import Partial
from workers.versions.catalog import Release

MARKUP = "<script>alert(1)</script><b>" + "x" * 80
PULL = Issue(
    repository_id=1,
    repository="example/tvm",
    number=9,
    title=MARKUP,
    url="https://github.com/example/tvm/pull/9",
)
COLUMNS = PULL.model_dump(include={"repository_id", "repository", "number", "title", "url"})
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
    with site.store.write() as session:
        session.add(ReviewedPullRequest(**COLUMNS, head="b" * 40, review=REVIEW))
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


def test_a_comparison_that_was_narrowed_or_failed_does_not_look_clean(site, page):
    narrowed = Partial.NARROWED_TESTS(only="`test_abs*`", chosen=6, total=1538)
    failed = Unchecked.PART_FAILED(cause="No room.")
    results = {
        "0.26.0": [{"ran": 6, "left_out": (narrowed,)}],
        "0.27.0": [{"unchecked": (failed,)}, {"unchecked": (str(failed),)}],
        "0.28.0": [{"ran": 100}, {"unchecked": (failed,)}],
        "0.29.0": [{"ran": 100, "undecided": 100}],
        "0.30.0": [{"ran": 100}],
    }
    with site.store.write() as session:
        for new, parts in results.items():
            for fields in parts:
                found = Comparison(old="0.25.0", new=new, **fields)
                session.add(ComparisonPart(old=found.old, new=new, found=found))
    page.goto("/releases")
    expect(page.locator(".badge")).to_have_text(
        ["compared", "not compared", "partly compared", "not compared", "partly compared"]
    )
    for new, said in {
        "0.26.0": "of 6 cases run on both. It was narrowed to",
        "0.27.0": "no case has been compared. 2 parts of it failed to run.",
        "0.28.0": "of 100 cases run on both. 1 part of it failed to run.",
        "0.29.0": "For 100 of them we could not tell.",
    }.items():
        page.goto(f"/releases/{new}")
        expect(page.locator(".lead")).to_contain_text(said)
        assert said in page.request.get(f"/releases/{new}/vote.md").text().partition("\n")[0]


def test_a_fix_has_a_command_and_a_stored_issue_links_to_its_investigation(site, page):
    site.add(3, "The stored issue", fixed())
    found = COMPARISON.but(regressed=(), fixed=(*COMPARISON.fixed, POOLING[0]))
    with site.store.write() as session:
        session.add(ComparisonPart(old=found.old, new=found.new, found=found))
        session.add(ReviewedPullRequest(**COLUMNS, head=SHA, review=REVIEW))
    page.goto("/releases/0.26.0rc0")
    vote = page.request.get("/releases/0.26.0rc0/vote.md").text()
    for command in (
        "tvm-repro run 'example/tvm#3' --versions 0.25.0,0.26.0rc0",
        "tvm-repro compare 0.25.0 0.26.0rc0 --only test_pool_0",
    ):
        expect(page.get_by_text(command)).to_be_visible()
        assert f"`{command}`" in vote
    for path in ("/releases/0.26.0rc0", "/reviews/1"):
        page.goto(path)
        page.get_by_role("link", name="investigation", exact=True).click()
        expect(page.locator("h1")).to_have_text("The stored issue")


def test_the_list_of_reviews_shows_bad_news_and_an_old_review_says_what_to_do(site, page):
    clean = Review(change="#9", sha=SHA, node_tests=5)
    failing = OwnTest(name="t.py::test", before="failed", after="failed")
    reviews = {
        "reviewed": clean,
        "nothing run": clean.but(node_tests=0),
        "does not fix": clean.but(still_fails=REVIEW.breaks),
        "its tests fail": clean.but(tests=(failing,)),
        "out of date": clean.but(sha="a" * 40),
    }
    with site.store.write() as session:
        for number, review in enumerate(reviews.values()):
            columns = COLUMNS | {"number": number, "title": "A change", "updated_at": number}
            session.add(ReviewedPullRequest(**columns, head=SHA, review=review))
    page.goto("/reviews")
    expect(page.locator(".badge")).to_have_text([*reversed(reviews)])
    page.get_by_role("link", name="A change").first.click()
    expect(page.locator(".notice")).to_contain_text("0123456. Write /repro review on the pull")
