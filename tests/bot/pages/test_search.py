"""Search finds what the pages show."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from bot.store import browsing
from bot.store.tables import ReviewedPullRequest
from tests.samples import COMMIT, bisection, fixed, minimized, run
from workers.model.case import Case, CaseFile, Program
from workers.model.changes import Difference, OwnTest, Review
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Culprit, Findings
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
        bisection=bisection(commit=COMMIT),
        culprit=Culprit(pass_name="FuseOps", version="0.25.0", evidence=""),
        program=Program(source="R.nn.softmax(x)"),
        minimized=minimized(graph_before=Graph(size=1, operators=("Gelu",))),
        diagnosis=Diagnosis(version="0.25.0", stack=(Location(file="src/fold.cc", line=12),)),
    )
    weights = CaseFile(name="weights.npz", blob=site.blobs.put(b""))
    site.add(1, TITLE, findings, Case(files=(weights,)))
    site.add(3, "Other", Findings(verdict="needs-info"), Case(missing=("It opens `x.onnx`.",)))
    for text in ("gelu weights.npz scipy", f'"{TITLE}"', "github.com/example/tvm/issues/1"):
        assert (text, found(page, text)) == (text, [TITLE])

    # A page load costs far more than a query, so the other forms ask the store.
    def numbers(text):
        return [row.number for row in site.store.search(text)]

    for text in (
        *("nn.softmax", "fold.cc:12", "No module named 'scipy'", '"Check failed: rank == 3"'),
        *("topk", "FuseOps", "TypeError: dtypes differ", "#42", "0123456789ab"),
        *(TITLE, f"“{TITLE}”", "'Importing'", "Example/TVM#1"),
        "www.github.com/Example/tvm/issues/1/",
        "https://github.com/example/tvm/issues/1#issuecomment-5",
    ):
        assert (text, numbers(text)) == (text, [1])
    assert [numbers(text) for text in ("opens x.onnx.", "3", "example/other#1")] == [[3], [3], []]


def test_a_review_is_found_by_its_title_address_tests_and_errors(site, page):
    review = Review(
        change="#9",
        tests=(OwnTest(name="test_ops.py::test_pad", before="failed", after="passed"),),
        breaks=(Difference(name="example/tvm#3", summary="TypeError: `axis` is None"),),
    )
    key = {"repository_id": 1, "repository": "example/tvm", "url": "", "head": ""}
    with site.store.write() as session:
        session.add(ReviewedPullRequest(**key, number=9, title="Fix padding", review=review))
        session.add(ReviewedPullRequest(**key, number=19, title="Other"))

    def numbers(text):
        with site.store.read() as session:
            return [row.number for row in browsing.reviews_matching(session, text, 10)]

    for text in (
        *('"fix padding"', "#9", "github.com/example/tvm/pull/9/files", "test_ops.py"),
        *("TypeError: axis is None", "example/tvm#3"),
    ):
        assert (text, numbers(text)) == (text, [9])
    for text in ("breaks", "example/other#9", "example/tvm#31"):
        assert numbers(text) == []
    assert found(page, "padding") == ["Fix padding"]
    page.get_by_role("link", name="Fix padding").click()
    expect(page.locator(".lead")).to_contain_text("breaks 1 case")
