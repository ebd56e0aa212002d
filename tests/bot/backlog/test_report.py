import csv

import pytest

from bot.backlog import report
from bot.github.values import Issue
from tests.samples import COMMIT, SHA, bisection, fixed, max_and_sum, several, unconfirmed
from workers.model.case import Case
from workers.model.findings import Findings


def issue(number, title="Title"):
    return Issue(repository_id=1, repository="o/r", number=number, title=title)


def written(entries, folder):
    report.write("o/r", entries, 9, folder)
    with (folder / report.CSV).open(newline="") as file:
        return (folder / report.MARKDOWN).read_text(), list(csv.DictReader(file))


def test_issues_are_grouped_by_what_to_do_with_them(tmp_path):
    entries = [
        report.Entry(issue(1), Case(missing=("No script.",)), Findings(verdict="needs-info")),
        report.Entry(issue(2), Case(), fixed(bisection=bisection(commit=COMMIT))),
        report.Entry(issue(3, "a | @b"), Case(), fixed()),
        report.Entry(issue(4), problem="The disk is full."),
    ]
    markdown, rows = written(entries, tmp_path)
    assert [line for line in markdown.splitlines() if line.startswith("##")] == [
        "## Fixed, and could be closed (2)",
        "## Needs information (1)",
        "## Could not be checked (1)",
    ]
    assert "4 of 9 open issues" in markdown
    assert r"| a \| `@b` |" in markdown
    assert [(row["verdict"], row["details"], row["likely_duplicates"]) for row in rows] == [
        ("needs-info", "No script.", ""),
        ("fixed", "", "#3"),
        ("fixed", "", "#2"),
        ("not-checked", "The disk is full.", ""),
    ]
    assert (rows[1]["commit"], rows[1]["fails_on"]) == (SHA, "0.25.0")


def test_only_a_settled_issue_could_be_closed_and_only_a_confirmed_one_still_fails(tmp_path):
    half_decided = several(Sum=fixed(), Max=Findings(verdict="needs-info"))
    reports = (max_and_sum(), unconfirmed(), half_decided)
    entries = [report.Entry(issue(n), Case(), findings) for n, findings in enumerate(reports)]
    markdown, rows = written(entries, tmp_path)
    assert report.tally(entries) == {
        "Still fails": 1,
        "Not shown to be a fault of TVM": 1,
        "Needs information": 1,
    }
    assert "Still fails on 0.27.0.post1: `Max`. Fixed: `Sum`." in markdown
    assert (rows[0]["commit"], rows[0]["passes_on"]) == (SHA, "")
    assert (rows[1]["verdict"], rows[1]["guilty_pass"]) == ("present", "")


@pytest.mark.parametrize(
    ("title", "cell"),
    [
        ("=SUM(A1)", "'=SUM(A1)"),
        ("\t\r +1", "'+1"),
        ("-1", "'-1"),
        ("@A1", "'@A1"),
        ("a;=A1", "a;'=A1"),
        ('a - "b",\nc', 'a - "b", c'),
    ],
)
def test_no_cell_is_a_formula(tmp_path, title, cell):
    _, [row] = written([report.Entry(issue(1, title), problem=title)], tmp_path)
    assert row["title"] == row["details"] == cell
