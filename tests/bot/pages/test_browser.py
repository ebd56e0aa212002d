import pytest
from playwright.sync_api import expect

from bot.store import investigations, jobs
from tests.samples import COMMIT, bisection, fixed, minimized, run, saturated
from workers.model.bisection import Step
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
    return page.locator(".rows a")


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


def test_the_queue_and_a_retraction(site, page):
    row = site.add(7, "TopK indices are int32", FULL)
    with site.store.write() as session:
        stored = investigations.find(session, row)
        investigations.retract(session, stored, "maintainer", MARKUP)
        jobs.add_once(session, stored, jobs.PUBLISH)
    page.goto("/queue")
    expect(page.locator(".rows li").first).to_contain_text("waiting example/tvm#7 · publish")
    page.get_by_role("link", name="TopK").click()
    expect(page.locator(".lead")).to_contain_text(
        'maintainer marked the finding as wrong: "><script>'
    )
    expect(page.locator("main")).not_to_contain_text("Reproduced")
