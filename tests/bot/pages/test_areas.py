"""Places and conditions on the pages, and open bugs by area."""

import subprocess
import sys
import zipfile

import requests
from playwright.sync_api import expect

from tests.samples import fixed, minimized, run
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


def present(**fields):
    return Findings(verdict="present", runs=(run("0.26.0"),), **fields)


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


def test_an_area_with_no_test_has_no_download(site):
    site.add(1, "Folding", present(diagnosis=diagnosis("src/fold.cc", None)))
    answer = requests.get(f"{site.url}/areas/tests.zip", {"area": "src/fold.cc"}, timeout=30)
    assert answer.status_code == 404
    assert "No open bug in this area has a regression test." in answer.text
