"""Where the bug is, what it depends on, and what to do next."""

import re

import pytest
from hypothesis import given
from markdown_it import MarkdownIt

from bot.comment import render
from tests.samples import (
    COMMIT,
    bisection,
    fixed,
    hostile_text,
    minimized,
    present,
    run,
    unconfirmed,
)
from workers.model.bisection import TriedChange
from workers.model.case import Case, Program
from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.findings import Culprit, Findings, Verdict

FILE = "python/tvm/relax/frontend/onnx/onnx_frontend.py"
DIAGNOSIS = Diagnosis(
    version="0.26.0rc0",
    locations=(
        Location(file=FILE, function="Pool._impl_v1", line=44, evidence="It converts it."),
        Location(file="src/a.cc", evidence="It was running."),
    ),
    node="pool_3",
    conditions=(
        Condition(what="auto_pad", fails=("SAME_LOWER",), passes=("SAME_UPPER", "VALID")),
        Condition(what="dtype", fails=("float32", "float64")),
    ),
    workarounds=("leave out `Fold`",),
)


def top(findings, case=None):
    return render(case or Case(), findings).partition("<details>")[0].partition("<sub>")[0]


def test_the_place_is_linked_to_its_line_at_that_release():
    stage = Culprit(stage="the ONNX importer", version="0.26.0", evidence="")
    body = top(present(diagnosis=DIAGNOSIS, culprit=stage))
    assert (
        "**Where:** [`Pool._impl_v1` in `onnx_frontend.py:44`]"
        f"(https://github.com/apache/tvm/blob/v0.26.0.rc0/{FILE}#L44). It converts it."
        " The node in the reported model is `pool_3`. Also see [`a.cc`]("
    ) in body
    assert "It goes wrong in" not in body
    assert "It was running." in render(Case(), present(diagnosis=DIAGNOSIS))


def test_conditions_say_only_what_was_run():
    body = top(present(diagnosis=DIAGNOSIS))
    assert "on `auto_pad` (fails with `SAME_LOWER`, passes with `SAME_UPPER` or `VALID`)." in body
    assert "Our changes to `dtype` made no difference." in body
    assert "**Workaround:** leave out `Fold`. With that, the reported case passes" in body


def test_variants_that_change_nothing_and_those_of_a_fixed_bug_are_folded():
    idle = DIAGNOSIS.but(conditions=DIAGNOSIS.conditions[1:])
    for findings in (present(diagnosis=idle), fixed(diagnosis=DIAGNOSIS)):
        assert "It depends on" not in top(findings)
        assert "| `dtype` | `float32`, `float64` |  |" in render(Case(), findings)


@given(hostile_text)
def test_no_field_of_a_diagnosis_adds_a_line_or_a_link(text):
    def body(words):
        place = Location(file=f"a{words}", function=f"a{words}", evidence=words)
        condition = Condition(what=words, fails=(words,), passes=(words,))
        fields = {"node": f"a{words}", "conditions": (condition,), "workarounds": (words,)}
        diagnosis = Diagnosis(version="0.26.0", locations=(place,), **fields)
        return (
            MarkdownIt("commonmark")
            .enable("table")
            .render(render(Case(), present(diagnosis=diagnosis)))
        )

    tags = r"<(a|p|img|details|li|td)\b"
    assert re.findall(tags, body(text)) == re.findall(tags, body("a"))


@pytest.mark.parametrize("verdict", sorted(set(Verdict) - {Verdict.NOT_A_BUG_REPORT}))
def test_every_verdict_ends_in_a_next_step_for_someone(verdict):
    last = top(fixed(verdict=verdict)).strip().splitlines()[-1]
    is_open = verdict in ("present", "regression")
    who = "maintainers" if is_open else "anyone with" if "hardware" in verdict else "the reporter"
    assert last.startswith(f"**Next, for {who}")


def test_the_next_step_names_only_what_the_comment_has():
    assert "find the cause. `/repro try #N`" in top(present())
    rich = present(diagnosis=DIAGNOSIS, minimized=minimized(regression_test="def test(): ..."))
    assert "from the likeliest place, and add the regression test below." in top(rich)
    broke = bisection(direction="broke", commit=COMMIT)
    assert "fix or revert that change." in top(fixed(verdict="regression", bisection=broke))
    meant = broke.but(commit=broke.commit.but(removes=True))
    assert "revert that" not in top(fixed(verdict="regression", bisection=meant))
    assert "on purpose" in top(fixed(verdict="regression", bisection=meant))


def test_a_device_gets_one_script_and_no_column_for_a_cpu_that_cannot_run_it():
    runs = (
        run("0.26.0", "inconclusive", "cuda", obstacle="hardware", ported=True),
        run("0.26.0", "inconclusive", summary="ValueError: threadIdx", log="threadIdx"),
    )
    program = Program(source="import tvm\n\ndef test_it():\n    tvm.nd.array(1)\n")
    body = render(
        Case(), Findings(verdict="needs-hardware", target="cuda", runs=runs, program=program)
    )
    assert "| TVM | `cuda` |\n" in body
    assert "threadIdx" not in body
    assert "`cuda` device:** run the script below, and post all that it prints" in body
    assert "run `python -m pytest repro.py`." in body
    assert "tvm.runtime.tensor(1)" in body


def test_what_could_not_be_told_is_folded():
    tried = (
        TriedChange(change="#7", effect="cannot-tell", summary=""),
        TriedChange(change="#8", effect="fixes", summary=""),
    )
    findings = present(tried=tried, minimized=minimized(script=None))
    assert "`#8` fixes this case." in top(findings)
    for text in ("whether `#7` fixes it", "No minimal reproduction"):
        assert text not in top(findings)
        assert text in render(Case(), findings)


def test_a_search_that_ran_out_of_time_says_so_at_the_top():
    assert "Out of time." in top(fixed(bisection=bisection(timeouts=1, evidence="Out of time.")))


@pytest.mark.parametrize(
    ("called", "theirs", "said"),
    [(True, "0.26", True), (True, "main", True), (True, "0.25", False), (False, "0.26", False)],
)
def test_a_regression_that_is_none(called, theirs, said):
    case = Case(called_regression=called, reported_version=theirs)
    assert ("calls this a regression, but 0.25.0 fails too" in top(present(), case)) == said


@pytest.mark.parametrize(
    ("witness", "headline", "step"),
    [
        ("own-check", "The script's own check fails on 0.26.0. We found no", "check what you"),
        ("pasted-output", "The script prints the reported output on 0.26.0.", "check what you"),
        ("deliberate-error", "TVM refuses on purpose what the script asks on", "change the script"),
    ],
)
def test_with_no_witness_but_the_script_nothing_of_tvm_is_blamed(witness, headline, step):
    small = minimized(regression_test="t", test_location="tests/a.py", test_patch="+++ tests/a.py")
    body = render(Case(), unconfirmed(witness, minimized=small))
    assert f"\n**{headline}" in body
    assert f"**Next, for the reporter:** {step}" in body
    assert not re.search("Reproduced|guilty|start a fix|FuseOps|Variance|Where|tests/a", body)


def test_a_change_of_outcome_that_blames_nothing_is_not_called_a_regression():
    runs = (run("0.25.0", "passed"), run("0.26.0"))
    search = bisection(direction="broke", commit=COMMIT)
    fields = {"verdict": "regression", "boundary": search.releases, "bisection": search}
    body = render(Case(), unconfirmed("deliberate-error", runs=runs, **fields))
    assert "asks on 0.26.0. This does not happen on 0.25.0.**" in body
    assert "The outcome changed between 0.25.0 and 0.26.0. The commit is" in body
    assert not re.search("regression|broke|revert", body)


@pytest.mark.parametrize("witness", [None, "reference"])
def test_with_a_witness_or_from_an_older_release_the_pass_is_named(witness):
    body = top(unconfirmed(witness))
    assert re.search(r"(?s)\*\*Reproduced on.*guilty pass is `FuseOps`.*start a fix", body)


@pytest.mark.parametrize(
    ("missing", "origin", "step"),
    [
        (("Please attach the model.",), "report", "supply what is asked above"),
        ((), "template", "add a script that shows the problem"),
        ((), "report", "so that its script shows the reported failure"),
    ],
)
def test_the_next_step_points_to_a_request_only_if_there_is_one(missing, origin, step):
    findings = Findings(verdict="needs-info", program=Program(source="", origin=origin))
    assert step in top(findings, Case(missing=missing))
