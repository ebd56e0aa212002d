import pytest

from bot.comment import MARKER, headline, render, retracted
from bot.duplicates import Duplicate
from tests.samples import COMMIT, SHA, bisection, fixed, minimized, run
from workers.model.bisection import Step, Suspect, TriedChange
from workers.model.case import Case, Program
from workers.model.findings import Culprit, Findings
from workers.model.order import Stage
from workers.model.value import Blob
from workers.reasons.judge import Seen

PAGE = "https://bot.example/investigations/1"


def comment(findings, case=None, **options):
    return render(case or Case(), findings, **options)


@pytest.mark.parametrize(
    ("verdict", "runs", "boundary", "expected"),
    [
        (
            "not-a-bug-report",
            [],
            None,
            "This reads as a request or a question, and there is no news for it.",
        ),
        ("needs-info", [], None, "More information is needed to reproduce this."),
        ("needs-hardware", [], None, "Undecided: no worker has the device to run it."),
        ("present", [run("0.26.0")], None, "Reproduced on 0.26.0, the only version tested."),
        (
            "present",
            [run("0.25.0"), run("0.26.0", failures=3, attempts=10)],
            None,
            "Reproduced in 3 of 10 runs on 0.26.0, the newest version tested.",
        ),
        (
            "regression",
            [run("0.25.0", "passed"), run("0.26.0"), run("0.27.0")],
            ("0.25.0", "0.26.0"),
            "Reproduced on 0.27.0. A regression, introduced in 0.26.0.",
        ),
        (
            "regression",
            [run("0.26.0", "passed"), run("0.27.0.post1")],
            ("0.26.0", "0.27.0.post1"),
            "Reproduced on 0.27.0.post1. A regression, introduced between 0.26.0 and 0.27.0.post1.",
        ),
        (
            "fixed",
            [run("0.21.0", community=True), run("0.25.0", "passed")],
            ("0.21.0", "0.25.0"),
            "Reproduced on 0.21.0 (community build). Fixed between 0.21.0 and 0.25.0.",
        ),
        (
            "obsolete",
            [run("0.25.0"), run("0.26.0", "inconclusive")],
            None,
            "Reproduced on 0.25.0. Newer versions cannot tell whether it is fixed.",
        ),
        (
            "not-reproduced",
            [run("0.25.0", "inconclusive"), run("0.26.0", "passed"), run("0.27.0", "passed")],
            None,
            "Not reproduced on 0.26.0 or 0.27.0.",
        ),
    ],
)
def test_the_headline(verdict, runs, boundary, expected):
    findings = Findings(verdict=verdict, runs=runs, boundary=boundary)
    assert comment(findings).startswith(f"{MARKER}\n**{expected}**\n")


def test_missing_hardware_is_no_claim_and_the_reported_target_comes_first():
    runs = [run("0.26.0", "passed"), run("0.26.0", "inconclusive", "cuda", compiled_only=True)]
    body = comment(Findings(verdict="needs-hardware", target="cuda", runs=runs))
    assert "it compiles for `cuda`, but no worker has the device to run it" in body
    assert "| TVM | `cuda` | `llvm` |" in body
    assert "| 0.26.0 | ❔ cannot tell (compiled only) | ✅ passes |" in body


def test_versions_that_behave_alike_share_a_row_newest_first():
    assert (
        "| 0.26.0, 0.27.0.post1 | ✅ passes |\n| 0.25.0 | ❌ `TypeError: dtypes differ` |"
    ) in comment(fixed())


@pytest.mark.parametrize(
    ("summary", "cell"),
    [
        (f"TypeError: {'a ' * 20}b. However{', c' * 50}", f"`TypeError: {'a ' * 20}b. …`"),
        ("TypeError: " + "x" * 500, f"`TypeError: {'x' * 147}…`"),
    ],
)
def test_a_long_error_is_cut_and_stays_code(summary, cell):
    assert f"| ❌ {cell} |" in comment(
        fixed(runs=(run("0.25.0", summary=Seen.ERROR(error=summary)),))
    )


def test_a_flaky_case_counts_its_runs_on_both_sides():
    runs = (run("0.25.0", failures=4, attempts=20), run("0.26.0", "passed", attempts=20))
    body = comment(fixed(runs=runs))
    assert "passes (20 of 20 runs)" in body
    assert "differ` (4 of 20 runs)" in body


def test_a_ported_run_has_its_own_row_and_shows_its_diff():
    ported = run("0.27.0", "passed", ported=True, port_diff="-tvm.arith\n+tvm.sym")
    program = Program(source="", changes=("Added `import os`.",))
    body = comment(fixed(runs=(*fixed().runs[:2], ported), program=program))
    assert "| 0.27.0 | ✅ passes (ported) |\n| 0.26.0 | ✅ passes |" in body
    assert "```diff\n-tvm.arith\n+tvm.sym\n```" in body
    assert "- Added `import os`." in body


def test_a_confirmed_commit_joins_the_headline_and_pings_nobody():
    assert headline(fixed(bisection=bisection(commit=COMMIT))) == (
        "**Reproduced on 0.25.0. Fixed in 0.26.0 by"
        " [#42](https://redirect.github.com/apache/tvm/pull/42)"
        f" ([0123456](https://redirect.github.com/apache/tvm/commit/{SHA})).**"
    )


@pytest.mark.parametrize("other", [{"direction": "broke"}, {"releases": ("0.19.0", "0.21.0")}])
def test_a_commit_from_another_range_is_not_called_the_fix(other):
    findings = fixed(bisection=bisection(commit=COMMIT, **other))
    assert "#42" not in headline(findings)
    assert "The commit is [#42]" in comment(findings)


def test_suspects_are_called_suspects():
    suspects = (Suspect(commit=COMMIT, reason="It changes `op.h`."),)
    steps = (Step(label="0.26.0rc0", outcome="passed"),)
    findings = fixed(bisection=bisection(suspects=suspects, steps=steps, confidence=0.99999))
    body = comment(findings)
    assert "#42" not in headline(findings)
    assert "Bisection: no commit confirmed, 1 suspect" in body
    assert "none confirmed by running:\n\n1. [#42]" in body
    assert "It changes `op.h`." in body
    assert "| 1 | 0.26.0rc0 | ✅ passes |" in body
    assert "Confidence: 99.9%" in body


def test_a_community_build_is_called_one_wherever_its_result_shows():
    findings = fixed(
        runs=(run("0.21.0", community=True, log="boom"), run("0.25.0", "passed")),
        boundary=("0.21.0", "0.25.0"),
        culprit=Culprit(pass_name="FuseOps", version="0.21.0", evidence="", before="a"),
        bisection=bisection(
            releases=("0.21.0", "0.25.0"), steps=(Step(label="0.21.0", outcome="reproduced"),)
        ),
        minimized=minimized(version="0.21.0"),
    )
    lines = [line for line in comment(findings).splitlines() if "0.21.0" in line]
    assert len(lines) == 7
    assert all("0.21.0 (community build)" in line for line in lines)


def test_what_is_missing_is_said_once_with_what_reading_showed():
    case = Case(missing=("The link is dead.",), readings=("`%16` repeats `%8`.",))
    body = comment(Findings(verdict="needs-info", reasons=case.missing), case)
    assert "\n\n- The link is dead.\n- `%16` repeats `%8`.\n\n**Next" in body


def test_the_reproduction_its_picture_its_test_and_the_pass():
    culprit = Culprit(pass_name="Fold", version="0.25.0", evidence="", before="a", after="b")
    small = minimized(regression_test="def test_it(): ...", test_location="tests/test_onnx.py")
    body = comment(fixed(minimized=small, culprit=culprit))
    assert "shrinks from 78 nodes to 2: `TopK` → `Add`. The guilty pass is `Fold`." in body
    assert "Minimal reproduction, no download needed" in body
    assert "```mermaid" in body
    assert "`tests/test_onnx.py`.\n\n```python\ndef test_it(): ...\n```" in body
    assert "\n-a\n+b\n```" in body
    assert "Before</summary>\n\n```python\na\n```" in body
    assert "After</summary>\n\n```python\nb\n```" in body


def test_a_reproduction_that_opens_files_says_so():
    files = {"w.npy": Blob(sha256="0" * 64, size=1)}
    body = comment(fixed(minimized=minimized(files=files)), page_url=PAGE)
    assert "no download needed" not in body
    assert f"It opens `w.npy`: see [the full report]({PAGE})." in body


@pytest.mark.parametrize(("origin", "said"), [("report", True), ("template", False)])
def test_only_the_reporters_own_script_is_said_to_shrink(origin, said):
    small = minimized(graph_before=None, graph_after=None, lines_before=60, lines_after=9)
    body = comment(fixed(minimized=small, program=Program(source="", origin=origin)))
    assert ("The script shrinks from 60 lines to 9." in body) == said


def test_an_unconfirmed_reduction_is_not_shown():
    body = comment(fixed(minimized=minimized(script=None, reasons=("It is too flaky.",))))
    assert "No minimal reproduction could be confirmed. It is too flaky." in body
    assert "shrinks" not in body


def test_logs_are_cut_before_scripts_and_a_script_is_never_cut():
    script = "x = 1\n" * 3900
    runs = tuple(run("0.25.0", target=f"llvm -n={n}", log="noise\n" * 9000) for n in range(8))
    findings = fixed(runs=fixed().runs + runs, minimized=minimized(script=script))
    findings = findings.but(minimized=findings.minimized.but(regression_test=script))
    body = comment(findings)
    assert body.count(script) == 2
    assert "its end only" in body

    body = comment(findings.but(minimized=minimized(script=script * 20)), page_url=PAGE)
    assert "x = 1" not in body
    assert f"too large to show here: see [the full report]({PAGE})" in body


def test_tried_changes_duplicates_and_pending_work():
    tried = TriedChange(change="#7", effect="cannot-tell", summary="It changes native code.")
    other = Duplicate(repository="o/r", number=3, reason="the same commit")
    body = comment(fixed(tried=(tried,)), duplicates=[other], pending=Stage.MINIMIZE)
    assert "Could not tell whether `#7` fixes it. It changes native code." in body
    assert "of [#3](https://redirect.github.com/o/r/issues/3) (the same commit)" in body
    assert "Minimizing; this comment will be updated." in body
    assert "will be updated" not in comment(fixed())


def test_a_retraction_keeps_the_marker_and_the_reason():
    body = retracted("wrong target")
    assert body.startswith(f"{MARKER}\n**Retracted.**")
    assert "> wrong target" in body
