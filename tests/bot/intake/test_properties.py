"""The corpus is read rightly however it is saved, and no text makes intake fail."""

import ast
import json
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads import Downloader
from bot.intake import Report, parse_report, read_file, read_report
from workers.blobs import BlobStore
from workers.model.case import Case
from workers.settings import WorkerSettings

CASES = sorted(path.parent for path in (Path(__file__).parents[2] / "cases").glob("*/issue.md"))
REPORTS = [(case / "issue.md").read_text(encoding="utf-8") for case in CASES]


def mailed(text):
    title, _, body = text.removeprefix("# ").partition("\n")
    opening = "ann opened a new issue, #7:\nURL: https://github.com/example/tvm/issues/7"
    footer = "-- \nThis is an automated message from the list."
    return f"[I] {title} [tvm]\n\n{opening}\n{textwrap.indent(body, '   ')}\n\n{footer}".encode()


def curled(text):
    parts = text.split('"')
    return "".join(p + "“”"[n % 2] for n, p in enumerate(parts))[:-1].encode()


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "smart quotes": curled,
    "mailed": mailed,
}


@pytest.fixture(scope="module")
def downloader(tmp_path_factory):
    links = {
        url: case / path
        for case in CASES
        for url, path in json.loads((case / "expected.json").read_text())["links"].items()
        if path
    }
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"))
    return Downloader(BlobStore(settings), links=links, fetch=False)


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_the_corpus(folder, downloader, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    case = read_file(folder / "issue.md", downloader)
    assert case.is_bug_report == (expected["verdict"] != "not-a-bug-report")
    assert (case.symptom.kind or "none") == expected["kind"]
    assert case.reported_target == expected["targets"][0]
    assert bool(case.missing) == (expected["verdict"] == "needs-info")
    assert bool(case.programs) == (folder / "check.py").exists()
    for how, save in SAVED.items():
        (tmp_path / "saved.txt").write_bytes(save((folder / "issue.md").read_text("utf-8")))
        assert read_file(tmp_path / "saved.txt", downloader) == case, how


LINES = sorted({line for report in REPORTS for line in report.split("\n")})
MARKS = ["```", "```python", "~~~", "<!--", "-->", "<pre>", "> ", ">>> ", "'''", "(", "\\", "`"]
MARKS += ["$ python -c '", "cat <<E", "def @main(", "}", "http://[", "# ", "\0", "\t", "%env"]
JUMBLES = st.lists(st.sampled_from(LINES) | st.sampled_from(MARKS) | st.text(max_size=20))


@st.composite
def damaged_reports(draw):
    text = draw(st.sampled_from(REPORTS))
    for piece in draw(JUMBLES)[:4]:
        start = draw(st.integers(0, len(text)))
        text = text[:start] + piece + text[start + draw(st.integers(0, 80)) :]
    return text


TEXTS = damaged_reports() | JUMBLES.map("\n".join) | st.text()


@given(TEXTS)
def test_any_text_gives_a_case_that_runs_or_says_why_not(downloader, text):
    case = read_report(parse_report(text), downloader)
    assert Case.model_validate_json(case.model_dump_json()) == case
    assert case.programs or case.missing or not case.is_bug_report
    assert not any("\n" in sentence for sentence in case.missing + case.readings)
    for program in case.programs:
        ast.parse(program.source)


@given(TEXTS, TEXTS)
def test_any_comment_and_replacement_can_be_read(downloader, body, comment):
    assert read_report(Report("", body, (comment,), comment or "x"), downloader).is_bug_report


@given(TEXTS)
def test_line_endings_never_matter(downloader, text):
    text = text.replace("\r", "")
    crlf = Report("t", text.replace("\n", "\r\n"))
    assert read_report(crlf, downloader) == read_report(Report("t", text), downloader)


@pytest.mark.parametrize(
    "code",
    ["(" * 5000, "import tvm\nx = " + "1 + " * 5000 + "1", "tvm" + ".a" * 5000 + "()"],
    ids=range(3),
)
def test_code_too_deep_to_walk_is_refused(downloader, code):
    case = read_report(Report("[Bug]", f"```python\n{code}\n```"), downloader)
    assert (case.programs, len(case.missing)) == ((), 1)
