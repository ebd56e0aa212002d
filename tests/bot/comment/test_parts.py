"""A report of several bugs gets one short comment."""

import pytest

from bot.comment import LIMIT, headline, render
from bot.duplicates import Duplicate
from tests.samples import fixed, max_and_sum, minimized, present, several, unconfirmed
from workers.model.bisection import TriedChange
from workers.model.case import Case
from workers.model.findings import Findings


def split(findings, **options):
    """What shows without a click, and what is folded."""
    top, _, folded = render(Case(), findings, **options).partition("<details>")
    return top, folded


def test_each_bug_has_a_row_with_its_verdict_commit_place_and_minimal_case():
    top, folded = split(max_and_sum())
    assert "problems. Still fails on 0.27.0.post1: `Max`. Fixed: `Sum`.**" in top
    _, _, remains, gone = (line for line in top.splitlines() if line.startswith("|"))
    for text in ("`Max`: values differ", "❌ Reproduced on 0.27.0", "max.py:7", "1 node: `Max`"):
        assert text in remains
    for text in ("`Sum`", "✅", "Fixed in 0.26.0 by [#42]", "sum.py:7", "9 lines"):
        assert text in gone
    assert "**Next, for maintainers, about `Max`:** start a fix" in top
    of_max, _, of_sum = folded.partition("<summary><code>Sum</code>")
    assert "max()" in of_max
    assert "sum()" in of_sum
    assert "| 0.26.0, 0.27.0.post1 | ✅ passes |" in of_sum


@pytest.mark.parametrize("verdict", ["present", "obsolete", "needs-info", "needs-hardware"])
def test_nobody_is_told_to_close_an_issue_that_is_fixed_in_part(verdict):
    top, _ = split(several(Sum=fixed(), Max=present(verdict=verdict)))
    assert "about `Max`:**" in top
    assert "if so close this" not in top


def test_when_every_part_is_fixed_the_issue_can_be_closed():
    top, _ = split(several(Sum=fixed(), Max=fixed()))
    assert "Fixed: `Sum` and `Max`.**" in top
    assert "| Problem | Verdict |\n" in top
    assert "**Next, for the reporter:** check that 0.27.0.post1 solves it" in top


def test_a_part_that_only_its_own_check_fails_is_not_blamed_and_hides_no_other():
    report = several(Mean=unconfirmed(), Max=present())
    assert "`Max`. Not shown to be a fault of TVM: `Mean`." in headline(report)
    assert "for maintainers, about `Max`" in split(report)[0]
    assert "FuseOps" not in render(Case(), report)


def test_what_holds_for_the_report_is_said_once_and_the_rest_with_its_part():
    report = several(Max=present(notes=("Both.", "Of Max.")), Sum=fixed(notes=("Both.", "Of Sum.")))
    tried = TriedChange(change="#7", outcome="passed", effect="fixes", summary="")
    twin = Duplicate(repository="o/r", number=3, reason="the same commit", part="Sum")
    top, folded = split(
        report.but(notes=(*report.notes, "Late."), tried=(tried,)), duplicates=[twin]
    )
    for text in ("Both.", "Late.", "`#7` fixes", "`Sum` is likely a duplicate of [#3]"):
        assert (top.count(text), folded.count(text)) == (1, 0)
    for text in ("Of Max.", "Of Sum."):
        assert (top.count(text), folded.count(text)) == (0, 1)


def test_many_large_parts_keep_their_rows_within_the_limit():
    large = present(minimized=minimized(script="x = 1\n" * 3000))
    bugs = {f"Op{number}": large for number in range(12)}
    body = render(Case(), several(**bugs, Other=Findings(verdict="needs-info")))
    assert len(body) <= LIMIT
    assert "`Op3` and 8 more. Undecided: `Other`.**" in body
    assert body.count("\n| `Op") == 12
