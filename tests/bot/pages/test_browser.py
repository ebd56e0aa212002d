import re

import pytest
from playwright.sync_api import expect

from bot.store import investigations, jobs
from tests.samples import COMMIT, bisection, fixed, minimized, run, saturated
from workers.model.bisection import Step
from workers.model.case import Case, CaseFile, Program
from workers.model.findings import Culprit, Findings
from workers.model.minimized import Graph

MARKUP = '"><script>document.title="hit"</script><img src=x></pre></svg>`<b>`'
DIAMOND = Graph(
    size=4, operators=("Relu", "TopK", "Mul", "Add"), edges=((0, 1), (0, 2), (1, 3), (0, 3))
)
FULL = fixed(
    runs=(run("0.25.0", log="Traceback: the log's end"), *fixed().runs[1:]),
    bisection=bisection(
        commit=COMMIT,
        steps=(
            Step(label="0.26.0rc0", outcome="passed"),
            Step(label="0123456 reverted on 0.26.0", outcome="reproduced"),
        ),
    ),
    culprit=Culprit(pass_name="FuseOps", version="0.25.0", evidence="", before="a", after="b"),
    minimized=minimized(graph_before=DIAMOND),
)


def titles(page):
    return page.locator(".rows > li > div > a")


def test_search_and_each_filter(site, page):
    site.add(1, "TopK indices are int32", FULL)
    on_cuda = Findings(verdict="present", target="cuda", runs=[run("0.26.0", target="cuda")])
    site.add(2, "Popcount fails", on_cuda)
    site.add(3, "It is 100% broken", Findings(verdict="needs-info"))
    page.goto("/")
    expect(titles(page)).to_have_count(3)
    for label, value, title in [
        ("Verdict", "needs-info", "It is 100% broken"),
        ("Fails on", "0.26.0", "Popcount fails"),
        ("Target", "cuda", "Popcount fails"),
        ("Guilty pass", "FuseOps", "TopK indices are int32"),
    ]:
        page.goto("/")
        page.get_by_label(label).select_option(value)
        page.get_by_role("button", name="Filter").click()
        expect(titles(page)).to_have_text([title])
        expect(page.get_by_label(label)).to_have_value(value)
    page.get_by_role("searchbox").fill("popcount")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No investigation matches")).to_be_visible()
    page.goto("/?q=%25")
    expect(titles(page)).to_have_text(["It is 100% broken"])


def test_paging_keeps_the_filter(site, page):
    site.add(100, "Another verdict", Findings(verdict="needs-info"))
    for number in range(52):
        site.add(number, f"Bug {number}", fixed())
    page.goto("/?verdict=fixed")
    expect(titles(page)).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(titles(page)).to_have_text(["Bug 1", "Bug 0"])
    page.get_by_role("link", name="Newest").click()
    expect(titles(page).first).to_have_text("Bug 51")


def test_an_investigation_from_the_keyboard_alone(site, page):
    site.add(1, "The first report", FULL)
    site.add(2, "TopK indices are int32", FULL)

    def press_enter_on(text):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == text:
                return page.keyboard.press("Enter")
        return pytest.fail(f"Tab never reaches {text}")

    page.goto("/")
    press_enter_on("TopK indices are int32")
    expect(page.locator(".lead")).to_have_text(
        "Reproduced on 0.25.0. Fixed in 0.26.0 by #42 (0123456)."
    )
    expect(page.get_by_text("Likely a duplicate")).to_contain_text("#1 The first report")
    expect(page.locator("tbody tr")).to_have_text(
        ["0.26.0, 0.27.0.post1 passes", "0.25.0 TypeError: dtypes differ"]
    )
    expect(page.locator(".timeline li")).to_have_class(["passed", "reproduced"])
    expect(page.get_by_role("img", name="Before").locator("text")).to_have_count(4)
    expect(page.get_by_role("img", name="After").locator("text")).to_have_text(["TopK", "Add"])
    expect(page.get_by_text("the log's end")).to_be_hidden()
    press_enter_on("0.25.0, llvm: fails")
    expect(page.get_by_text("the log's end")).to_be_visible()
    with page.expect_download() as download:
        press_enter_on("repro.py")
    assert download.value.suggested_filename == "repro.py"
    assert download.value.path().read_text() == FULL.minimized.script


def test_reporters_text_stays_text_and_fits_a_phone(site, page):
    case, findings = saturated(MARKUP + "x" * 200)
    row = site.add(1, case.title, findings, case)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", f"/?q={MARKUP}&verdict={MARKUP}", f"/investigations/{row.id}"):
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        expect(page.locator("script, img, b")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("h1")).to_have_text(case.title)


def test_dark_mode(page):
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 24)")


def search(page, **fields):
    page.goto("/")
    page.get_by_role("searchbox").fill(fields.pop("q", ""))
    for name, value in fields.items():
        page.locator(f"select[name={name}]").select_option(value)
    page.get_by_role("button", name="Filter").click()
    return titles(page)


def two_targets(on_cuda):
    summary = "InternalError: the instruction is unimplemented for bfloat16 operands"
    runs = [run("0.26.0", summary=summary), run("0.26.0", on_cuda, "cuda", summary=summary)]
    return Findings(verdict="present", runs=runs)


def test_a_version_and_a_target_must_fail_together(site, page):
    site.add(1, "Passes on the GPU", two_targets("passed"))
    site.add(2, "Fails on both", two_targets("reproduced"))
    expect(search(page, version="0.26.0", target="cuda")).to_have_text(["Fails on both"])


def test_the_open_issues_that_are_fixed_are_listed_with_their_commit(site, page):
    for number in range(1, 64):
        site.add(number, f"Bug {number}", FULL, open=number <= 3)
    expect(search(page, verdict="fixed", state="open")).to_have_text(["Bug 3", "Bug 2", "Bug 1"])
    expect(page.get_by_role("link", name="0123456")).to_have_count(3)


def retract(site, row):
    with site.store.write() as session:
        investigations.retract(session, investigations.find(session, row), "maintainer", MARKUP)


def test_a_retracted_finding_is_shown_as_withdrawn(site, page):
    retract(site, site.add(7, "TopK indices are int32", FULL))
    page.goto("/queue")
    page.get_by_role("link", name="Marked as wrong").click()
    page.get_by_role("link", name="TopK").click()
    expect(page.locator(".lead")).to_contain_text('marked the finding as wrong: "><script>')
    expect(page.get_by_text("Withdrawn:").locator("..").locator("del")).to_contain_text("Fixed in")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_text("0.25.0, llvm: fails").click()
    expect(page.get_by_text("the log's end")).to_be_visible()


def test_a_long_queue_has_a_total_pages_titles_and_times(site, page):
    row = site.add(7, "TopK indices are int32", FULL)
    with site.store.write() as session:
        for _ in range(250):
            jobs.add(session, row, jobs.PUBLISH)
        jobs.lease(running := jobs.next_due(session, jobs.OUTBOX), 30)
        running.started_at -= 600
    page.goto("/queue")
    expect(page.get_by_text("1 to 50 of 250 jobs. 1 running, 249 waiting.")).to_be_visible()
    expect(page.locator(".rows li").first).to_contain_text("publish · running for 10 min")
    expect(page.get_by_role("link", name="Marked as wrong")).to_be_in_viewport()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("51 to 100 of 250")).to_be_visible()
    page.goto("/queue?page=99")
    expect(page.get_by_text("201 to 250 of 250")).to_be_visible()
    titles(page).first.click()
    expect(page.locator("h1")).to_have_text("TopK indices are int32")


def test_every_wrong_address_gets_a_page_with_navigation(site, browser):
    site.add(1, "A report", FULL)
    with browser.new_context(base_url=site.url) as context:  # `page` takes a 404 for an error
        page = context.new_page()
        for path, status, text in [
            ("/investigations/", 200, "A report"),
            ("/nope", 404, "There is no page at this address."),
            ("/investigations/1/nope/", 404, "There is no page at this address."),
            ("/?before=1", 200, "There are no older investigations."),
        ]:
            assert page.goto(path).status == status
            expect(page.get_by_text(text)).to_be_visible()
            page.get_by_role("link", name="Investigations", exact=True).click()
            expect(titles(page)).to_have_text(["A report"])


CUT_WORDS = """() => {
    const texts = document.createTreeWalker(document.querySelector("table"), NodeFilter.SHOW_TEXT);
    const cut = [], range = new Range();
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) cut.push(word[0]);
    }
    return cut;
}"""


@pytest.mark.parametrize("text_size", ["100%", "200%"])
def test_two_targets_are_readable_on_a_phone(site, page, text_size):
    row = site.add(1, "Fails on both", two_targets("reproduced"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/investigations/{row.id}")
    page.evaluate("size => document.documentElement.style.fontSize = size", text_size)
    assert page.evaluate(CUT_WORDS) == []
    assert page.locator("table").bounding_box()["width"] <= 390


def test_each_page_links_to_its_own_issue(site, page):
    site.add(5, "Another report", FULL)
    retract(site, row := site.add(7, "The report", FULL))
    with site.store.write() as session:
        jobs.add(session, row, jobs.PUBLISH)
    for path in ("/?q=7", "/queue", "/retractions", f"/investigations/{row.id}"):
        page.goto(path)
        link = page.get_by_role("link", name="example/tvm#")
        expect(link).to_have_attribute("href", "https://github.com/example/tvm/issues/7")


def test_an_open_locked_issue_is_not_called_closed(site, page):
    row = site.add(1, "Locked", FULL, locked=True)
    for path in ("/?state=open", f"/investigations/{row.id}"):
        page.goto(path)
        expect(page.locator("small", has_text="example/tvm#1")).to_contain_text("· locked ·")
        expect(page.locator("small", has_text="closed")).to_have_count(0)


def test_downloads_are_on_a_phones_first_screen_also_for_a_device(site, page):
    runs = [run("0.26.0", "inconclusive", "cuda", obstacle="hardware")]
    program = Program(source="import tvm\n")
    on_device = Findings(verdict="needs-hardware", target="cuda", runs=runs, program=program)
    case = Case(files=(CaseFile(name="w.npy", blob=site.blobs.put(b"weights")),))
    page.set_viewport_size({"width": 390, "height": 700})
    for row in (site.add(1, "Fixed", FULL), site.add(2, "On a GPU", on_device, case)):
        page.goto(f"/investigations/{row.id}")
        expect(script := page.get_by_role("link", name="repro.py").first).to_be_in_viewport()
        with page.expect_download() as download:
            script.click()
        assert download.value.path().read_text() == "import tvm\n"
        page.get_by_role("link", name="All downloads").click()
        expect(page.get_by_role("heading", name="Downloads")).to_be_in_viewport()
    with page.expect_download() as download:
        page.get_by_role("link", name="w.npy").click()
    assert download.value.path().read_text() == "weights"


def test_a_retraction_that_was_dealt_with_says_so(site, page):
    again, twice = site.add(1, "Run again", FULL), site.add(2, "Wrong twice", FULL)
    for row in (again, twice):
        retract(site, row)
        with site.store.write() as session:
            stored = investigations.find(session, row)
            investigations.conclude(session, stored, Findings(verdict="needs-info"), ())
    retract(site, twice)
    page.goto("/retractions")
    expect(page.locator(".badge")).to_have_text(["still withdrawn", "dealt with", "dealt with"])
    expect(page.locator(".rows li").last).to_contain_text("was run again, and is now needs-info")


def test_a_trailing_slash_leads_to_the_page(site, page):
    site.add(1, "A report", FULL)
    for path in ("/investigations/1/", "/reviews/", "/areas//", "/queue/?page=2"):
        assert page.goto(path).status == 200
        assert page.url == site.url + re.sub(r"/+(?=\?|$)", "", path)
