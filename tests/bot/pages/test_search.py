"""Search finds what the pages show."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from bot.store.tables import PullRequest
from tests.samples import fixed, minimized, run
from workers.model.case import Case, CaseFile, Program
from workers.model.changes import Difference, OwnTest, Review
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Findings
from workers.model.minimized import Graph

TITLE = 'Importing "net" fails in `from_onnx`, as in example/tvm#8'


def found(page, text):
    page.goto(f"/?{urlencode({'q': text})}")
    return page.locator(".rows > li > div > a").all_inner_texts()


def test_an_investigation_is_found_by_whatever_its_page_shows(site, page):
    findings = fixed(
        runs=(
            run("0.25.0", log="a line\n" * 2000 + "Check failed: rank == 3 (op.cc)"),
            run("0.26.0", "inconclusive", summary="ModuleNotFoundError: No module named 'scipy'"),
        ),
        program=Program(source="R.nn.softmax(x)"),
        minimized=minimized(graph_before=Graph(size=1, operators=("Gelu",))),
        diagnosis=Diagnosis(version="0.25.0", stack=(Location(file="src/fold.cc", line=12),)),
    )
    weights = CaseFile(name="weights.npz", blob=site.blobs.put(b""))
    site.add(1, TITLE, findings, Case(files=(weights,)))
    site.add(3, "Other", Findings(verdict="needs-info"), Case(missing=("It opens `x.onnx`.",)))
    for text in (
        *("gelu", "nn.softmax", "weights.npz", "fold.cc:12", "No module named 'scipy'"),
        *('"Check failed: rank == 3"', TITLE, f'"{TITLE}"', f"“{TITLE}”", "'Importing'"),
        *("github.com/example/tvm/issues/1", "www.github.com/Example/tvm/issues/1/"),
    ):
        assert (text, found(page, text)) == (text, [TITLE])
    for text in ("opens x.onnx.", "3"):
        assert found(page, text) == ["Other"]


def test_a_review_is_found_by_its_title_address_tests_and_errors(site, page):
    review = Review(
        change="#9",
        tests=(OwnTest(name="test_ops.py::test_pad", before="failed", after="passed"),),
        breaks=(Difference(name="example/tvm#3", summary="TypeError: `axis` is None"),),
    )
    key = {"repository_id": 1, "repository": "example/tvm", "url": "", "head": ""}
    with site.store.write() as session:
        session.add(PullRequest(**key, number=9, title="Fix padding", review=review))
        session.add(PullRequest(**key, number=19, title="Other"))
    for text in (
        *('"fix padding"', "#9", "github.com/example/tvm/pull/9/files", "test_ops.py"),
        *("TypeError: axis is None", "example/tvm#3"),
    ):
        assert (text, found(page, text)) == (text, ["Fix padding"])
    for text in ("breaks", "example/other#9", "example/tvm#31"):
        assert found(page, text) == []
    found(page, "padding")
    page.get_by_role("link", name="Fix padding").click()
    expect(page.locator(".lead")).to_contain_text("breaks 1 case")
