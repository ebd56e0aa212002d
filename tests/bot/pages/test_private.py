"""A private repository shows only to someone with the pages' token."""

import html
import re
from urllib.parse import urldefrag, urljoin

import pytest
from playwright.sync_api import expect

from bot.github.values import Issue, Repository
from bot.store import investigations, jobs
from bot.store.tables import ComparisonPart, ReviewedPullRequest
from tests.samples import COMMIT, bisection, fixed, minimized, run
from workers.model.changes import Comparison, Difference, Review
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Culprit

SEARCHES = ("/?q=bug", "/?q=1", "/?q=3", "/?verdict=fixed&target=llvm", "/?state=open")


def fill(site, repository_id, word):
    """One of everything that a page shows, with `word` in each of its texts."""
    key = {"repository_id": repository_id, "repository": f"example/{word}"}
    site.store.note_repository(Repository(id=repository_id, name=key["repository"], private=False))
    findings = fixed(
        runs=(run("0.25.0", summary=word, log=word), run("0.25.0", target=word), *fixed().runs[1:]),
        culprit=Culprit(pass_name=word, version="0.25.0", evidence=word),
        diagnosis=Diagnosis(version="0.25.0", locations=(Location(file=f"src/{word}.cc"),)),
        minimized=minimized(script=word, regression_test=word),
        bisection=bisection(commit=COMMIT),
    )
    site.add(1, f"A {word} bug", findings, **key)
    wrong = site.add(2, f"No {word} bug", findings, **key)
    issue = Difference(name=f"example/{word}#1", summary=word, script=word)
    review = Review(change="#3", breaks=(issue,))
    sides = {"old": "0.25.0", "new": "0.26.0"}
    found = Comparison(**sides, regressed=(issue,), ran=1, reproductions=(issue.name,))
    with site.store.write() as session:
        investigations.retract(session, investigations.find(session, wrong), "someone", word)
        session.add(
            ReviewedPullRequest(
                **key, number=3, title=f"{word} bug", url="", head="", review=review
            )
        )
        session.add(ComparisonPart(**sides, found=found))
        jobs.add(session, Issue(**key, number=1), jobs.PUBLISH)


def crawl(site, **options):
    """Every page and download that a link leads to, by its address."""
    found, waiting = {}, [site.url + path for path in ("/", *SEARCHES)]
    while waiting:
        if (url := waiting.pop()).startswith(site.url) and url not in found:
            answer = site.client.get(url, **options).raise_for_status()
            found[url] = answer.text
            links = re.findall(r'href="([^"]*)"', answer.text)
            waiting += [urldefrag(urljoin(url, html.unescape(link))).url for link in links]
    return found


@pytest.fixture
def sites(open_site):
    """The same store without a token and with one. One repository has just turned private."""
    without, guarded = open_site(), open_site(pages_token="open")
    fill(without, 1, "tvm")
    fill(without, 2, "secret")
    without.store.note_repository(Repository(id=2, name="example/secret", private=True))
    return without, guarded


def test_no_address_shows_a_private_repository_without_the_token(sites):
    without, guarded = sites
    shown = crawl(without)
    assert [url for url, text in shown.items() if "secret" in url + text] == []
    everything = crawl(guarded, auth=("", "open"))
    telling = [
        url.removeprefix(guarded.url) for url, text in everything.items() if "secret" in text
    ]
    assert {"/areas", "/queue", "/retractions", "/reviews/2", "/releases/0.26.0"} < {*telling}
    assert {"/investigations/3/files/repro.py", "/areas/tests.zip?area=src%2Fsecret.cc"} < {
        *telling
    }
    for path in telling:
        if without.url + path not in shown:
            assert (path, without.client.get(path).status_code) == (path, 404)


def test_counts_and_filters_leave_it_out_in_a_browser(sites, browser):
    with browser.new_context(base_url=sites[0].url) as context:
        page = context.new_page()
        page.goto("/?q=secret")
        expect(page.get_by_text("No investigation matches")).to_be_visible()
        expect(page.get_by_label("Guilty pass").locator("option")).to_have_text(["Any", "tvm"])
        for path, text in [
            ("/queue", "1 job."),
            ("/retractions", "1 finding."),
            ("/reviews", "1 pull request."),
            (
                "/releases",
                "of 1 case run on both. The issues of private repositories are not shown",
            ),
        ]:
            page.goto(path)
            expect(page.locator("main")).to_contain_text(text)
