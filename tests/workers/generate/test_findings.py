"""What may be said of generated calls, given how they ended."""

import pytest

from bot.comment.fuzzing import bug_report
from bot.intake.text.report import parse_report
from tests.workers.bisect.test_real_wheels import FINDINGS
from workers.generate.contrast import remains
from workers.generate.fuzzing import FoundBug, is_bug, matches
from workers.generate.generator import CallOutcome, Sample
from workers.model.case import Kind
from workers.model.findings import Verdict
from workers.model.judgement import Signature
from workers.model.observation import Frame, Raised

WRONG = CallOutcome(status="failed", kind="values", detail="1 of 2 values differ", witnesses=2)


def error(message, refusal=False, file="python/tvm/relax/frontend/onnx/a.py"):
    frames = (Frame(file=file, function="convert"),)
    raised = Raised(type="TypeError", message=message, frames=frames, in_tvm=True, refusal=refusal)
    return WRONG.but(kind="error", raised=raised)


def sample(outcome, traits=("constants",), needs=("constants",)):
    fields = {"operator": "Sum", "name": "Sum(float32[2])", "script": "import tvm\n"}
    return Sample(call="", outcome=outcome, traits=traits, needs=needs, **fields)


@pytest.mark.parametrize(
    ("mended", "before", "left", "verdict"),
    [
        (error("axis"), error("axis"), sample(error("axis")), True),
        (error("axis"), error("dtype"), sample(error("dtype")), False),
        (error("axis"), error("axis"), sample(error("not supported", refusal=True)), False),
        (error("axis"), error("axis"), sample(WRONG), True),
        (error("axis"), error("axis"), sample(error("format", file="src/vm/codegen.cc")), False),
        (error("axis"), error("axis"), sample(error("dtype"), ("constants", "bool")), False),
        (WRONG, WRONG, sample(WRONG, ("constants", "dilations")), True),
        (WRONG, WRONG, sample(WRONG, needs=()), False),
        (WRONG, WRONG, sample(WRONG, ("constants", "nan")), False),
        (WRONG, WRONG, sample(WRONG.but(witnesses=0)), False),
        (WRONG, CallOutcome(status="passed"), sample(WRONG), False),
    ],
)
def test_only_the_mended_bug_is_said_to_remain(mended, before, left, verdict):
    assert remains(sample(mended), left, before) == verdict


def test_a_bug_of_one_build_needs_two_references_and_is_no_refusal():
    outcomes = (WRONG, error("axis"), WRONG.but(witnesses=1), error("no", refusal=True))
    assert [is_bug(sample(each)) for each in outcomes] == [True, True, False, False]


def test_an_open_issue_of_the_same_operator_and_symptom_is_a_match():
    signature = Signature(kind=Kind.WRONG_RESULT)
    runs = tuple(run.but(signature=signature) for run in FINDINGS.runs)

    def issue(title, verdict=Verdict.PRESENT):
        return title, FINDINGS.but(verdict=verdict, runs=runs)

    assert matches(sample(WRONG), *issue("Sum is wrong"))
    assert not matches(sample(error("axis")), *issue("Sum is wrong"))
    assert not matches(sample(WRONG), *issue("ReduceSum is wrong"))
    assert not matches(sample(WRONG), *issue("Sum is wrong", Verdict.FIXED))


def test_a_report_has_a_title_and_its_script():
    report = parse_report(bug_report(FoundBug("onnx", sample(error("axis"))), "0.26.0"))
    assert report.title == "[Bug][Relax][ONNX] `Sum(float32[2])` raises TypeError"
    assert "TypeError: axis" in report.body
    assert "```python\nimport tvm\n" in report.body
