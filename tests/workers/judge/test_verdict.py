"""The verdict from made-up Observations. Nothing runs here."""

import pytest

from bot.cli.explain import explanation
from workers.judge.grid.evidence import Conditions, GridRelease, own_release
from workers.judge.verdict import decide
from workers.model.case import Case, Program, Symptom
from workers.model.findings import Findings, VerdictRule
from workers.model.judgement import Rule
from workers.model.observation import Frame, Observation, Raised, ResultCheck
from workers.reasons.judge import Because
from workers.reasons.matrix import Decided, Note

QUOTE = "the axis is out of range"
ERROR = Symptom(kind="exception", messages=(QUOTE,), from_report=True)
PASSES = Observation(ending="exit", used_tvm=True, steps=1, seconds=0.1)


def raises(message, type="InternalError", in_tvm=True, **fields):
    frames = (Frame(file="src/relax/op.cc", function=message.split()[1]),) * in_tvm
    error = Raised(type=type, message=message, in_tvm=in_tvm, **{"frames": frames} | fields)
    return PASSES.but(status=1, steps=0, raised=(error,))


CELLS = {
    "x": raises(QUOTE),
    ".": PASSES,
    "a": raises("module 'tvm' has no attribute 'gone'", "AttributeError", in_tvm=False),
    "o": raises("something else went wrong"),
    "h": PASSES.but(missing_device="cuda"),
}


def decided(answer, releases, source="import tvm", **fields):
    """`answer` gives the Observation for a release's position and a Trial."""
    versions = [f"0.{20 + number}" for number in range(releases)]
    tested = tuple(GridRelease(version=version) for version in versions)
    conditions = Conditions(releases=tested, run_seconds=60, hang_seconds=10)
    case, record = Case(**{"programs": (Program(source=source),), "symptom": ERROR} | fields), {}
    while not isinstance(found := decide(case, conditions, record), Findings):
        assert not any(request.key in record for request in found)
        record |= {each.key: answer(versions.index(each.version), each.trial) for each in found}
    return found


def of_row(row, **fields):
    cells = [CELLS[cell] if isinstance(cell, str) else cell for cell in row]
    return decided(lambda release, trial: cells[release], len(cells), **fields)


@pytest.mark.parametrize(
    ("row", "own", "verdict", "change"),
    [
        ("axx", None, "present", None),
        (".ax", None, "regression", ("0.20", "0.22")),
        ("x.x", None, "regression", ("0.21", "0.22")),
        (".x.", None, "fixed", ("0.21", "0.22")),
        ("x.a", None, "fixed", ("0.20", "0.21")),
        ("xaa", None, "obsolete", None),
        ("ahh", None, "needs-hardware", None),
        (".aa", None, "not-reproduced", None),
        ("..o", None, "needs-info", None),
        ("..o", "0.21", "not-reproduced", None),
        (".o.", "0.21", "needs-info", None),
        ("aaa", "0.21", "needs-info", None),
    ],
)
def test_verdict_and_boundary(row, own, verdict, change):
    findings = of_row(row, reported_version=own)
    assert (findings.verdict, findings.boundary) == (verdict, change)


def test_each_cell_and_the_verdict_name_their_rule():
    findings = of_row("ax.")
    assert findings.rule == "stopped-failing"
    assert [run.rule for run in findings.runs] == ["other-failure", "fails", "runs-to-its-end"]
    assert f"in TVM: InternalError: {QUOTE}" in findings.runs[1].evidence
    lines = explanation(findings).splitlines()
    assert "0.21, llvm: reproduced, by the rule `fails`. " + Because.FAILS() in lines
    assert lines[-1].startswith("The verdict is fixed, by the rule `stopped-failing`.")


def test_every_rule_is_spelled_out():
    assert set(Rule.__members__) == set(Because.__members__)
    assert set(VerdictRule.__members__) == set(Decided.__members__)


def test_the_first_runs_of_all_releases_are_asked_for_together():
    conditions = Conditions(
        releases=(GridRelease(version="0.25"), GridRelease(version="0.26")),
        run_seconds=60,
        hang_seconds=10,
    )
    requests = decide(Case(programs=(Program(source="import tvm"),)), conditions, {})
    assert [request.version for request in requests] == ["0.25", "0.26"]


@pytest.mark.parametrize(("every", "newer"), [(2, "passed"), (20, "inconclusive")])
def test_a_release_passes_only_if_luck_cannot_explain_it(every, newer):
    def answer(release, trial):
        return CELLS["x" if release == 0 and trial.seed % every == 0 else "."]

    old, new = decided(answer, 2).runs
    assert (old.failures, old.attempts, new.outcome) == (20 // every, 20, newer)


def test_0_27_is_its_post_release_and_a_source_build_has_no_age():
    assert own_release(["0.26.0", "0.27.0.post1"], "0.27") == "0.27.0.post1"
    assert own_release(["0.26.0", "0.27.0.post1"], "0.27.dev0") is None
    assert of_row(".", reported_version="main").notes == (Note.FROM_SOURCE(),)


def crashes(steps, **fields):
    stack = (Frame(file="python/tvm/driver.py", function="compile"),)
    seen = Observation(ending="signal", signal="SIGBUS", steps=steps, stack=stack, script="a1")
    return seen.but(seconds=1, **fields)


@pytest.mark.parametrize(
    ("newer", "outcome"),
    [
        (crashes(1), "reproduced"),
        (crashes(2), "inconclusive"),
        (crashes(0), "inconclusive"),
        (crashes(2, compiled=True), "passed"),
    ],
)
def test_a_crash_in_another_step_is_another_crash(newer, outcome):
    claim = Symptom(kind="crash", signal="SIGBUS", from_report=True)
    findings = of_row([crashes(1), newer], symptom=claim, reported_version="0.20")
    assert findings.runs[1].outcome == outcome
    assert any(map(Note.STOPS_LATER.matches, findings.notes)) == (outcome == "passed")


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        (raises("Nothing defines the variable row_sum here", steps=0), "present"),
        (raises("Nothing defines the variable col_sum here", steps=0), "obsolete"),
        (raises("Nothing defines the variable row_sum here", steps=1), "obsolete"),
        (raises("We cannot reduce row_sum over no axes", "ValueError", steps=0), "fixed"),
        (raises("We cannot parse such a target string", "ValueError", steps=0), "obsolete"),
    ],
)
def test_what_became_of_an_internal_error(later, verdict):
    quote = "Check failed: (found) is false: a store to row_sum comes too early"
    claim = ERROR.but(messages=(quote,))
    assert of_row([raises(quote, steps=0), later], symptom=claim).verdict == verdict


@pytest.mark.parametrize(("names", "verdict"), [(("out",), "present"), ((), "needs-info")])
def test_a_check_stands_for_a_crash_only_in_the_function_that_the_report_names(names, verdict):
    claim = Symptom(kind="crash", signal="SIGSEGV", from_report=True, names=names)
    assert of_row([raises("index Out of range")], symptom=claim).verdict == verdict


def test_a_failure_before_any_build_needs_no_device_to_be_seen_gone():
    findings = of_row([raises(QUOTE, steps=0), "."], reported_target="metal")
    assert findings.verdict == "fixed"
    assert of_row("..", reported_target="metal").verdict == "needs-info"


DIFFERS = ResultCheck(against="onnxruntime", result="values", detail="1 of 2 values differ")


def test_a_release_that_is_rid_of_the_error_but_miscomputes_is_said_to():
    findings = of_row(["x", PASSES.but(comparisons=(DIFFERS,), executed=True)])
    assert findings.verdict == "fixed"
    assert findings.runs[1].summary == "runs without the reported failure"
    assert Note.PASSES_BUT_WRONG.matches(findings.notes[0])


@pytest.mark.parametrize(("own", "verdict"), [(None, "fixed"), ("0.21", "regression")])
def test_a_refusal_is_the_fix_of_the_wrong_result_that_the_script_shows(own, verdict):
    shown = (DIFFERS, DIFFERS.but(against="printed", firm=False))
    wrong = PASSES.but(comparisons=shown, executed=True, frontend="relax")
    refusal = raises("We cannot import such a node", "ValueError").but(frontend="relax")
    claim = Symptom(from_report=True)
    assert of_row([wrong, refusal], symptom=claim, reported_version=own).verdict == verdict


def test_a_file_alone_claims_an_error_that_only_an_older_release_raises():
    assert of_row(["x", PASSES.but(executed=True)], symptom=Symptom()).verdict == "fixed"


def test_a_file_alone_is_fixed_where_a_refusal_has_replaced_its_internal_error():
    frames = (Frame(file="python/tvm/topi/math.py", function="acosh"),)
    internal = raises("Check failed: bits > 8 : Constant 700 does not fit uint8")
    refusal = raises("acosh takes floats, not uint8", "TypeError", frames=frames, refusal=True)
    found = of_row([internal, refusal, refusal], symptom=Symptom())
    assert (found.verdict, found.boundary) == ("fixed", ("0.20", "0.21"))


def waiting(needs, steps=None, files=None, **fields):
    """The verdict for releases that need so many seconds, and the limits that ran out."""
    waited = []

    def answer(release, trial):
        if needs[release] <= trial.seconds:
            return PASSES.but(seconds=needs[release])
        waited.append(trial.seconds)
        step = steps[release] if steps else 0
        stack = (Frame(file=files[release] if files else "src/int_set.cc", function="Eval"),)
        return PASSES.but(ending="timeout", seconds=trial.seconds, steps=step, stack=stack)

    return decided(answer, len(needs), **{"symptom": Symptom()} | fields).verdict, sorted(waited)


@pytest.mark.parametrize("symptom", [Symptom(), Symptom(kind="hang", from_report=True)])
@pytest.mark.parametrize(
    ("needs", "verdict", "waits"),
    [
        ([999, 999, 999], "present", [10, 10, 60]),
        ([999, 999, 999, 1], "fixed", [10, 10, 10, 60]),
        ([5, 999], "regression", [60]),
        ([30, 30, 30], "not-reproduced", [10, 10]),
        ([999, 30], "fixed", [10, 60]),
    ],
)
def test_a_hang_is_waited_for_in_full_on_one_release(needs, verdict, waits, symptom):
    assert waiting(needs, symptom=symptom) == (verdict, waits)


def test_the_reporters_release_gets_the_full_limit_at_once():
    assert waiting([999, 999, 1], reported_version="0.21") == ("fixed", [10, 60])


def test_a_release_that_was_stopped_in_an_earlier_step_is_not_taken_to_hang():
    assert waiting([30, 999], steps=[0, 1]) == ("regression", [10, 60])


def test_a_release_that_was_stopped_in_other_code_is_not_taken_to_hang():
    files = ["src/target/llvm/codegen_llvm.cc", "src/relax/transform/fuse_ops.cc"]
    assert waiting([30, 999], files=files) == ("regression", [10, 60])


def test_a_hang_is_the_same_after_its_file_has_moved():
    files = ["src/arith/int_set.cc", "src/sym/int_set.cc"]
    assert waiting([999, 999], files=files) == ("present", [10, 60])
