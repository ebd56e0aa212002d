import subprocess

import pytest

from bot.downloads import Downloader
from bot.intake import Report, read_report
from bot.intake.claims.operators import OPERATORS
from repro_templates.templates import template_source
from workers.blobs import BlobStore
from workers.engine import investigate
from workers.errors import BadInput
from workers.judge.grid.evidence import Request
from workers.judge.grid.explain import uses_relay
from workers.judge.messages import alike
from workers.matrix import _to_start, run_matrix
from workers.model.case import Case, Program, Symptom
from workers.model.trial import Trial
from workers.reasons.matrix import Note, Why
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

FAILS = "tvm.tirx.floormod(tvm.tirx.const(1), tvm.tirx.const(0))"
ERROR = Symptom(kind="exception", messages=("Divide by zero",))
KERNEL = """
import numpy as np, tvm
from tvm import te
n = {size}
A = te.placeholder((n,), "float32")
B = te.compute((n,), lambda i: te.exp(A[i]))
kernel = tvm.compile(te.create_prim_func([A, B]), target="llvm")
a, b = (tvm.runtime.tensor(np.zeros(n, "float32")) for _ in "ab")
for _ in range(5):
    kernel(a, b)
np.testing.assert_allclose(b.numpy(), 1)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The tests share its servers, since to start one costs an import of TVM."""
    settings = WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")
    with Lab(Case(), settings) as lab:
        yield lab


def judged(lab, case):
    lab.case = case
    return run_matrix(lab)


def survey(lab, *sources, versions=("0.25.0", "0.26.0"), **fields):
    programs = tuple(Program(source=source) for source in sources)
    return judged(lab, Case(programs=programs, versions=versions, **fields))


def test_a_release_that_met_a_limit_by_chance_is_run_again(lab):
    unlucky = "'0.26' in tvm.__version__ and random.random() == random.Random(0).random()"
    source = f"import random, tvm\nif {unlucky}:\n    bytearray(1 << 50)\n{FAILS}"
    findings = survey(lab, source, symptom=ERROR)
    assert findings.verdict == "present"
    assert all(run.failures == run.attempts for run in findings.runs)


def test_the_script_that_shows_the_symptom_is_the_one_investigated(lab):
    control, failing = "import tvm\ntvm.cpu()", f"import tvm\n{FAILS}"
    findings = survey(lab, control, failing, symptom=ERROR, reported_version="0.28.dev0")
    assert (findings.verdict, findings.program.source) == ("present", failing)
    assert "newer than anything tested" in findings.notes[0]


def test_an_unquoted_error_counts_only_on_the_reporters_release(lab):
    source = f"import tvm\ntvm.cpu()\nif tvm.__version__.startswith('0.25'):\n    {FAILS}"
    vague = Symptom(kind="exception", from_report=True)
    verdicts = [
        survey(lab, source, symptom=vague, reported_version=own).verdict for own in ("0.25", "0.26")
    ]
    assert verdicts == ["fixed", "needs-info"]


def test_an_unquoted_error_that_only_a_port_shows_is_not_confirmed(lab):
    source = f"import tvm\n{FAILS.replace('tirx', 'tir')}"
    findings = survey(lab, source, symptom=Symptom(from_report=True), versions=("0.26.0",))
    assert findings.verdict == "needs-info"


def test_other_targets_run_where_they_can_and_otherwise_compile(lab):
    targets = ("c", "cuda", "opencl", "metal", "webgpu", "aarch64", "riscv64", "wasm32")
    findings = survey(
        lab,
        KERNEL.format(size=8),
        symptom=Symptom(kind="wrong-result"),
        versions=("0.26.0",),
        targets=targets,
    )
    cells = {run.target: (run.outcome, run.compiled_only) for run in findings.runs}
    assert findings.verdict == "not-reproduced"
    assert cells.pop("llvm") == ("passed", False)
    assert cells.pop("c") in (("passed", False), ("inconclusive", True))
    assert set(cells.values()) == {("inconclusive", True)}


def test_a_cross_target_and_this_cpu_are_two_columns(lab):
    cross = "llvm -mtriple=aarch64-linux-gnu"
    source = KERNEL.format(size=8).replace('"llvm"', repr(cross))
    wrong = Symptom(kind="wrong-result")
    findings = survey(lab, source, symptom=wrong, versions=("0.26.0",), targets=(cross, "llvm"))
    assert (findings.verdict, findings.target) == ("needs-hardware", cross)
    assert [run.outcome for run in findings.runs] == ["inconclusive", "passed"]


def test_a_slowdown_is_a_ratio_with_its_spread(lab):
    # The script stands in for a slow release by doing far more work there.
    size = "4_000_000 if tvm.__version__.startswith('0.26') else 8"
    findings = survey(lab, KERNEL.format(size=size), symptom=Symptom(kind="slow"))
    assert (findings.verdict, findings.boundary) == ("regression", ("0.25.0", "0.26.0"))
    assert "in 5 rounds) the time on 0.25.0" in findings.runs[1].summary


@pytest.mark.parametrize(
    ("fields", "cause"), [({"versions": ("0.3.9",)}, "0.3.9"), ({"targets": ("tpu",)}, "tpu")]
)
def test_bad_input_is_named(lab, fields, cause):
    with pytest.raises(BadInput, match=cause):
        survey(lab, "import tvm", **fields)


SCHEDULE = """
from tvm import s_tir, te
A = te.placeholder((16,))
sch = s_tir.Schedule(te.create_prim_func([A, te.compute((16,), lambda i: A[i], name="B")]))
sch.split(*sch.get_loops(sch.get_sblock("B")), {factors})
"""


def test_schedule_errors_are_told_apart_by_what_follows_the_printed_module(lab):
    quote = "All the constant factors are required to be positive"
    symptom = Symptom(kind="exception", messages=(quote,))
    zero, short = (
        survey(lab, SCHEDULE.format(factors=factors), symptom=symptom, versions=("0.26.0",))
        for factors in ([None, 0], [2, 2])
    )
    assert (zero.verdict, short.verdict) == ("present", "needs-info")
    opening = "ScheduleError: An error occurred in the schedule primitive 'split'."
    assert zero.runs[0].summary.startswith(f"{opening} {quote}")
    assert not alike(zero.runs[0].signature.message, short.runs[0].signature.message)


def model_template(graph):
    text = f'<ir_version: 8, opset_import: ["" : 17]> {graph}'
    builder = f"import onnx\nonnx.save(onnx.parser.parse_model({text!r}), 'm.onnx')\n"
    source = builder + template_source("onnx_model")
    return Program(source=source, argv=("m.onnx",), origin="template")


@pytest.mark.parametrize(
    ("graph", "outcome", "summary"),
    [
        ("g (int64[8] i) => (float[8] y) <float[1] t = {7}> { y = Gather(t, i) }", "passed", "the"),
        ("g (int32[8] x) => (int32[8] y) { y = Div(x, x) }", "passed", "the result is right"),
        ("g (double[8] x) => (double[8] y) { y = Erf(x) }", "passed", "the result is right"),
    ],
)
def test_a_model_gets_inputs_that_it_can_take_and_a_reference(lab, graph, outcome, summary):
    case = Case(programs=(model_template(graph),), versions=("0.26.0",))
    [run] = judged(lab, case).runs
    assert (run.outcome, run.summary[: len(summary)]) == (outcome, summary)


def test_a_guess_of_ours_that_passes_refutes_nothing(lab):
    driver = Program(source=KERNEL.format(size=8), origin="driver", description="a stand-in")
    claim = ERROR.but(from_report=True)
    findings = judged(lab, Case(programs=(driver,), versions=("0.26.0",), symptom=claim))
    assert findings.verdict == "needs-info"
    assert Why.OUR_GUESS_PASSES.matches(findings.reasons[0])


def test_a_scripts_pasted_output_that_does_not_parse_confirms_nothing(lab):
    text = "from tvm.script import tirx as T\n@T.prim_func\ndef f():\n T.evaluate(T.int32(1) % 0)"
    driver, script = Program(source=text, origin="driver"), Program(source="import tvm\nundefined")
    case = Case(versions=("0.26.0",), symptom=ERROR.but(from_report=True))
    verdicts = [
        judged(lab, case.but(programs=programs)).verdict
        for programs in ((driver,), (script, driver))
    ]
    assert verdicts == ["present", "needs-info"]


@pytest.mark.parametrize(
    ("source", "argv", "needs"),
    [
        ("from tvm import relay\nrelay.build(mod)", (), True),
        ("from tvm import relax, relay\nrelax.build(mod)  # unlike relay.build", (), False),
        (template_source("onnx_model"), ("m.onnx", "--frontend", "relay"), True),
        (template_source("onnx_model"), ("relay.onnx", "--frontend", "relax"), False),
    ],
    ids=["called", "only imported", "template for Relay", "template for Relax"],
)
def test_only_a_case_that_uses_relay_is_said_to_need_it(source, argv, needs):
    program = Program(source=source, argv=argv, origin="template" if argv else "report")
    assert uses_relay(program) == needs


def test_a_request_is_answered_only_with_news(lab):
    fields = {"is_bug_report": False, "versions": ("0.26.0",), "symptom": Symptom(from_report=True)}
    sources = ("import tvm\ntvm.wished_for()", f"import tvm\n{FAILS}")
    verdicts = [survey(lab, source, **fields).verdict for source in sources]
    assert verdicts == ["not-a-bug-report", "present"]


def test_the_scripts_own_timings_show_slowness_that_all_releases_share(lab):
    source = "import time, tvm\ntvm.cpu()\ntime.time()\nprint('fused 50 ms, plain 2 ms')"
    findings = survey(
        lab, source, symptom=Symptom(output="fused 90 ms, plain 3 ms", from_report=True)
    )
    assert findings.verdict == "present"
    assert "is 25.00×" in findings.runs[0].summary
    assert Note.EQUALLY_SLOW.matches(findings.notes[0])


def test_a_fault_with_values_that_the_report_does_not_name_is_only_an_aside(settings):
    report = Report("[Bug] ONNX Relu is wrong", "It gives 7 for ordinary float32 input.")
    case = read_report(report, Downloader(BlobStore(settings), fetch=False))
    findings = investigate(case.but(versions=("0.26.0",)), settings)
    assert findings.verdict == "needs-info"
    assert "with nan" in findings.notes[0]


def test_the_registry_outside_the_sandbox_is_onnxs_own(settings):
    python = Environments(settings, Catalog(settings)).ensure("0.27.0.post1").python
    code = "import onnx; print(*(s.name for s in onnx.defs.get_all_schemas() if not s.domain))"
    assert set(subprocess.check_output([python, "-c", code], text=True).split()) == OPERATORS


def test_a_crash_that_became_a_refusal_is_fixed_and_the_refusal_alone_is_no_bug(lab):
    source = """
import numpy as np, tvm
from tvm import te, topi
if tvm.__version__.startswith("0.25"):
    A = te.placeholder((1,), "int32")
    f = tvm.compile(te.create_prim_func([A, te.compute((1,), lambda i: tvm.tirx.truncmod(1, A[i]))]))
    f(*(tvm.runtime.tensor(np.int32([0])) for _ in "ab"))
topi.get_const_tuple(te.placeholder([1]))
"""  # noqa: E501
    fields = {"symptom": Symptom(from_report=True), "reported_version": "0.26.dev0"}
    findings = survey(lab, source, **fields)
    assert findings.verdict == "fixed"
    assert Why.REFUSED.matches(findings.reasons[0])
    assert survey(lab, source, versions=("0.26.0",), **fields).verdict == "needs-info"


@pytest.mark.parametrize(("cores", "started"), [(1, ["a0", "b0"]), (3, ["a0", "b0", "a1"])])
def test_a_release_gets_a_second_run_at_once_only_on_an_idle_core(cores, started):
    program = Program(source="")
    wanted = [
        Request(version, Trial(program=program, seed=seed), f"{version}{seed}")
        for version in "ab"
        for seed in range(3)
    ]
    chosen = _to_start(wanted, [], cores)
    assert [request.purpose for request in chosen] == started
    assert _to_start(wanted, chosen, cores) == []
