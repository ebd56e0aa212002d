"""The corpus is read rightly however it is saved, and no text makes intake fail."""

import ast
import json
import random
import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.downloads import Downloader
from bot.intake import Report, parse_report, read_file, read_report
from bot.intake.assembly.attachments import MAX_TEXT
from bot.intake.text.characters import decode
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
    assert case.reported_target == expected["targets"][0]
    assert case.programs or not (folder / "check.py").exists()
    for how, save in SAVED.items():
        (tmp_path / "saved.txt").write_bytes(save((folder / "issue.md").read_text("utf-8")))
        assert read_file(tmp_path / "saved.txt", downloader) == case, how


SENTENCES = """\
Sorry if I am slow to answer, my laptop freezes all the time.
This has been bugging me forever, and I am stuck on it.
It would be great to have this looked at.
Is there a way to help with the fix?
Something is clearly wrong here, or maybe I did something incorrect.
My colleague gets a different impression, and we disagree about the cause.
It happens every time, and I tried twice to be sure.
Everything else works fine, and the rest of the test suite passes.
Our nightly job crashes into this, so the whole pipeline fails.
I installed it in a fresh environment, with the usual config.
We compile and build many models a day, and accuracy matters to us.
Any workaround would do instead of a proper fix.
As expected, searching the tracker gave no results.
No error handling of ours is involved, and it is not a segfault in our own code.
Please add a label if I chose the wrong one.
The duplicate of this report that I filed earlier can be closed.
It is a performance-critical, silently shipped part of our product."""
ADJECTIVES = ["Hangs my work", "Very slow going", "Wrong", "Crash course", "Add me", "Inconsistent"]


def reworded(report, rng):
    """With sentences before and after any paragraph of prose, and other words in the title."""
    lines, fenced = report.body.split("\n"), False
    places = [0, len(lines)]
    for number, line in enumerate(lines):
        fenced ^= line.lstrip().startswith("```")
        is_sentence = re.match(r"[A-Z][a-z]* [a-z].*[.:]$", line)
        places += (
            [number + 1] if is_sentence and not fenced and lines[number + 1 :][:1] == [""] else []
        )
    for place in sorted(rng.choices(places, k=3), reverse=True):
        lines.insert(place, f"\n{rng.choice(SENTENCES.splitlines())}\n")
    return Report(f"{report.title} ({rng.choice(ADJECTIVES)})", "\n".join(lines))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_words_that_add_no_fact_change_nothing_that_a_verdict_rests_on(folder, downloader):
    """The workers see only the Case, so an equal Case means an equal verdict."""
    report = parse_report((folder / "issue.md").read_text("utf-8"))
    rng = random.Random(folder.name)

    def decisive(report):
        case = read_report(report, downloader)
        # Of an error told from memory, only the class decides.
        symptom = case.symptom.but(messages=()) if case.symptom.recalled else case.symptom
        # A phrase counts only if a failure has its very words, and a name only if a run uses it.
        return case.but(title="", symptom=symptom.but(phrases=(), names=())).model_dump()

    wanted = decisive(report)
    for _ in range(6):
        other = reworded(report, rng)
        assert decisive(other) == wanted, other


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


def test_text_at_the_size_limit_is_read(downloader):
    """A pattern that backtracks would take hours here. The benchmark measures the growth."""
    script = "```python\nimport tvm\ntvm.cpu()\n```\n"
    case = read_report(Report("[Bug]", script + "numeric" * (MAX_TEXT // 7)), downloader)
    assert len(case.programs) == 1


def test_valid_utf8_is_never_taken_for_another_encoding():
    assert decode("é ≠ ü, 报错".encode()) == "é ≠ ü, 报错"
    assert decode("é ≠".encode("utf-16")) == "é ≠"
    assert decode("é".encode("latin-1")) is None
