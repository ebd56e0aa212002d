"""Sentences keep their facts when stored, and those of older releases stay whole."""

import pytest

from bot.comment import render
from tests.samples import fixed, run
from workers.model.case import Case
from workers.model.findings import Findings
from workers.reasons import joined
from workers.reasons.judge import Seen
from workers.reasons.verdicts import Beside

OLD = run("0.21.0", community=True)


def stored(findings):
    return Findings.model_validate_json(findings.model_dump_json())


def test_a_community_build_is_labelled_where_it_is_a_fact_and_not_inside_a_quotation():
    note = joined(Seen.ERROR(error="Error: needs 0.21.0"), Beside.NO_REGRESSION(version="0.21.0"))
    body = render(Case(), stored(fixed(runs=(OLD,), notes=(note,))))
    assert "needs 0.21.0 The report calls this a regression, but 0.21.0 (community build)" in body


@pytest.mark.parametrize(
    ("summary", "cell"),
    [
        ("killed by SIGSEGV", "killed by SIGSEGV"),
        ({"text": "Boom: x", "code": "Seen.ERROR", "facts": {"error": "Boom: x"}}, "`Boom: x`"),
        ({"text": "It broke.", "code": "Gone.ENTRY", "facts": {"n": 1}}, "It broke."),
    ],
)
def test_a_sentence_that_an_older_release_stored_shows_whole(summary, cell):
    assert f"| ❌ {cell} |" in render(Case(), stored(fixed(runs=(run("0.25.0", summary=summary),))))
