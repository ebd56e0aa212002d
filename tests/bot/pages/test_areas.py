"""Places, conditions and the parts of a report on the pages, and open bugs by area."""

import io
import re
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from tests.samples import fixed, max_and_sum, minimized, present, unconfirmed
from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.findings import Findings

ONNX = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
MARKUP = "<script>alert(1)</script><b>"


def diagnosis(file=ONNX, function="Pool._impl_v1"):
    return Diagnosis(
        version="0.26.0",
        locations=(Location(file=file, function=function, line=44, evidence=MARKUP),),
        node=MARKUP,
        conditions=(Condition(what="auto_pad", fails=("SAME_LOWER",), passes=(MARKUP,)),),
    )


def test_an_investigation_links_its_place_and_lists_its_variants(site, page):
    row = site.add(1, "Pooling", present(diagnosis=diagnosis()))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/investigations/{row.id}")
    expect(page.get_by_role("link", name="Pool._impl_v1")).to_have_attribute(
        "href", f"https://github.com/apache/tvm/blob/v0.26.0/{ONNX}#L44"
    )
    expect(page.get_by_label("Variants").locator("td")).to_have_text(["SAME_LOWER", MARKUP])
    expect(page.get_by_text("Next, for maintainers")).to_be_visible()
    expect(page.locator("script, b")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_open_bugs_by_area_and_their_tests_as_one_download(site, page, tmp_path):
    data = {"w.txt": site.blobs.put(b"weights")}
    reading = "def test_it():\n    assert open('w.txt').read() == 'weights'\n"
    small = minimized(regression_test=reading, files=data)
    site.add(1, "Pooling", present(diagnosis=diagnosis(), minimized=small))
    site.add(2, "TopK", fixed(diagnosis=diagnosis(function="TopK._impl_v11"), minimized=small))
    site.add(3, "Closed", present(diagnosis=diagnosis(), minimized=small), open=False)
    site.add(4, "Folding", present(diagnosis=diagnosis("src/fold.cc", None)))
    site.add(5, "Somewhere", present())
    site.add(6, "Unclear", Findings(verdict="needs-info"))
    page.goto("/")
    page.get_by_role("link", name="Areas").click()
    expect(page.locator("h2")).to_have_text([ONNX, "src/fold.cc", "Not located"])
    expect(page.locator("section").first.locator("li > div > div")).to_have_text(
        ["Passes on 0.27.0.post1. In TopK._impl_v11.", "Fails on 0.26.0. In Pool._impl_v1."]
    )
    expect(page.locator("li", has_text="TopK").get_by_role("link", name="tvm#")).to_have_attribute(
        "href", "https://github.com/example/tvm/issues/2"
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download 2 regression tests").click()
    zipfile.ZipFile(download.value.path()).extractall(folder := tmp_path / "tests")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True)
    assert b"2 passed" in done.stdout


def test_each_bug_of_a_report_has_its_row_its_files_and_its_area(site, page):
    row = site.add(1, "Two things", max_and_sum())
    site.add(2, "Only the sum", max_and_sum().parts[1].findings)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"/investigations/{row.id}")
    expect(page.locator(".lead")).to_contain_text("Still fails on 0.27.0.post1: Max. Fixed: Sum.")
    expect(page.get_by_text("Sum is likely a duplicate of #2")).to_be_visible()
    gone = page.get_by_label("Problems").locator("tbody tr").last
    expect(gone.locator("td")).to_contain_text(["by #42", "Sum._impl_v1 in sum.py:7", "9 lines"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    with page.expect_download() as download:
        gone.get_by_role("link", name="repro.py").click()
    assert download.value.path().read_text() == "sum()\n"
    gone.get_by_role("link", name="Sum", exact=True).click()
    expect(page.get_by_role("heading", name="Sum fixed")).to_be_in_viewport()
    page.goto("/areas")
    expect(page.locator("section li", has_text="Two things")).to_contain_text(
        ["Sum: Passes on 0.27.0.post1. In Sum._impl_v1.", "Max: Fails on 0.27.0.post1."]
    )
    tests = page.request.get("/areas/tests.zip", params={"area": "python/tvm/sum.py"}).body()
    assert (
        zipfile.Path(
            io.BytesIO(tests), "example_tvm_1_part2/test_example_tvm_1_part2.py"
        ).read_text()
        == "test_sum"
    )
    assert [row.number for row in site.store.search("sum.py", {"verdict": "present"})] == [1]


def test_what_only_the_script_holds_against_tvm_is_in_no_area_and_blames_nothing(site, page):
    row = site.add(1, "My formula", unconfirmed())
    for path in ("/?verdict=unconfirmed", f"/investigations/{row.id}"):
        page.goto(path)
        expect(page.locator(".badge")).to_have_text("unconfirmed")
        expect(page.get_by_text("The script's own check fails on 0.26.0.")).to_be_visible()
        assert not re.search("FuseOps|Variance|onnx_frontend|modules/|start a fix", page.content())
    page.goto("/areas")
    expect(page.get_by_text("No open bug has been reproduced yet.")).to_be_visible()


def test_an_area_with_no_test_has_no_download(site):
    site.add(1, "Folding", present(diagnosis=diagnosis("src/fold.cc", None)))
    answer = site.client.get("/areas/tests.zip", params={"area": "src/fold.cc"})
    assert answer.status_code == 404
    assert "No open bug in this area has a regression test." in answer.text
