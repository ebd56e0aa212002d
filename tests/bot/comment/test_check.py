"""The result of `check` as a comment."""

import pytest

from bot.commands import parse
from bot.comment import LIMIT, model_check
from bot.thread import effects
from workers.model.case import Case
from workers.model.check import Checked, CheckedOperator, ModelCheck, ModelProblem
from workers.model.findings import Findings
from workers.model.minimized import Minimized


def operator(name, status, summary=""):
    return CheckedOperator(operator=name, status=status, summary=summary, nodes=2, affected=1)


@pytest.mark.parametrize(
    ("status", "whole", "said"),
    [
        ("ok", "ok", "This model runs on TVM 0.26.0"),
        ("ok", None, "Every node of this model is right"),
        ("ok", "not-checked", "not everything could be checked"),
        ("not-checked", None, "not everything could be checked"),
    ],
)
def test_the_headline_claims_no_more_than_was_run(status, whole, said):
    whole = whole and Checked(status=whole, summary="")
    found = ModelCheck(version="0.26.0", operators=(operator("Abs", status),), whole=whole)
    assert said in model_check(found).partition("\n")[0]


def test_a_model_with_many_problems_and_odd_names_stays_text_within_the_limit():
    name = "x`\n\n# @someone"
    small = Minimized(version="0.26.0", script="x = 1\n" * 1500)
    fields = {"operator": name, "node": name, "status": "fails", "summary": name * 30}
    problem = ModelProblem(**fields, version="0.26.0", minimized=small)
    rows = (operator(name, "fails", name),) * 100
    text = model_check(ModelCheck(version="0.26.0", operators=rows, problems=(problem,) * 100))
    assert len(text) < LIMIT and "100 problems" in text and "**15. " in text
    assert "@someone" not in "".join(text.split("`")[::2]) and "\n#" not in text


def test_the_command_needs_no_failure_and_is_answered_with_the_check():
    found = ModelCheck(version="0.26.0", operators=(operator("Abs", "ok"),))
    findings, command = Findings(verdict="not-reproduced"), parse("/repro check")
    assert effects.nothing_to_work_on(command, findings) is None
    stage = effects.order_for(command, Case(), findings).stage
    assert effects.outcome(stage, findings.but(check=found)) == model_check(found)
