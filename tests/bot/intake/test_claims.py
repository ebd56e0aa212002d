"""The symptom, the version, the target, and whether it is a bug report at all."""
# ruff: noqa: E501  (each row of a table stays on one line)

import pytest

from bot.intake.claims.operators import named_operators
from workers.model.case import BETWEEN_OUTPUTS

SCRIPT = "```python\nimport tvm\nprint(tvm.build(tvm.IRModule()))\n```\n"
TRACE = 'Traceback (most recent call last):\n  File "t.py", line 2, in <module>\n    f()\n'
IN_TVM = '  File "/v/site-packages/tvm/relax/a.py", line 5, in f\n    assert n == 4, "four axes"\n'
OLD_STYLE = """\
tvm._ffi.base.TVMError: Traceback (most recent call last):
  1: tvm::Visit()
        at /src/a.cc:10
  File "/src/a.cc", line 10
TVMError:
---------------------------------------------------------------
An error occurred during the execution of TVM.
For more information, please see: https://tvm.apache.org/docs/errors.html
---------------------------------------------------------------
  Check failed: n > 0 (0 vs. 0) : empty extent
"""
SCHEDULE = """\
tvm.tir.schedule.schedule.ScheduleError: An error occurred in the schedule primitive 'split'.
The IR with diagnostic is:
# from tvm.script import ir as I
Error message: The loop has no such axis"""
CHAINED = "\nDuring handling of the above exception, another exception occurred:\n\n"


def log(text):
    return f"```\n{text}\n```"


@pytest.mark.parametrize(
    ("text", "kind", "error_type", "messages"),
    [
        (log(f"{TRACE}tvm.error.InternalError: bad axis"), "exception", "InternalError", ["bad axis"]),
        (log(TRACE + OLD_STYLE), "exception", "TVMError", ["Check failed: n > 0 (0 vs. 0) : empty extent"]),
        (log(f"{TRACE}KeyError: 3\n{CHAINED}{TRACE}TypeError: no"), "exception", "TypeError", ["no"]),
        (log(f"{TRACE}{IN_TVM}AssertionError: four axes"), "exception", "AssertionError", ["four axes"]),
        (log(f"{TRACE}AssertionError"), "wrong-result", "AssertionError", []),
        (log(f"{TRACE}    raise get"), "exception", None, []),
        (log("\x1b[31mValueError\x1b[0m: bad axis"), "exception", "ValueError", ["bad axis"]),
        (log("case 2: FAILED TypeError: bad axis"), "exception", "TypeError", ["bad axis"]),
        (log(f"{TRACE}{SCHEDULE}"), "exception", "ScheduleError", ["The loop has no such axis"]),
        (log("error: unknown scope\n --> t.py:3:1"), "exception", None, ["unknown scope"]),
        (log("max abs error: 0.52"), None, None, []),
        (log("Error: 0.52"), None, None, []),
        (log("[10:00:00] a.cc:6: Warning: Check failed: x\nFalse"), None, None, []),
        ("I get `TypeError: bad axis` from `build`.", "exception", "TypeError", ["bad axis"]),
        ("I get TypeError: bad axis. Is that known?", "exception", "TypeError", ["bad axis"]),
        ("`sch.bind(i, x)` fails on `with T.block`.", None, None, []),
        ("The last line raises an InternalError.", "exception", "InternalError", []),
        ("It throws. What am I doing wrong?", None, None, []),
        ("No error, no segfault, but the output is wrong.", None, None, []),
        ("It returns 3 instead of 4.", None, None, []),
        ("The tail stays zero, so the final assertion fails.", None, None, []),
        ("The loop is not simplified correctly.", None, None, []),
        ("It never finishes:\n" + log(f"{TRACE}KeyboardInterrupt"), "hang", None, []),
        ("It is 8x slower than before.\n" + log("12.5 ms"), None, None, []),
        ("### Expected behavior\nValueError: bad axis\n### Actual behavior\nIt hangs.", None, None, []),
        ("It is still running after an hour.", None, None, []),
        ("It crashes, and gdb shows no frames.", None, None, []),
        (log("InternalError: Check failed: (a < b) is false:\nempty slice"), "exception", "InternalError", ["Check failed: (a < b) is false: empty slice"]),
        (log('  File "/home/ann/tvm/bugs/t.py", line 4, in f\nAssertionError: 1 != 2'), "wrong-result", "AssertionError", ["1 != 2"]),
        ("It crashes.", None, None, []),
    ],
)  # fmt: skip
def test_symptom(read, text, kind, error_type, messages):
    symptom = read(f"{text}\n\n{SCRIPT}", title="[Bug] Trouble").symptom
    assert (symptom.kind, symptom.error_type, list(symptom.messages)) == (
        kind,
        error_type,
        messages,
    )


@pytest.mark.parametrize(
    ("text", "signal"),
    [
        (log("Segmentation fault (core dumped)"), "SIGSEGV"),
        (log("!!!!!!! TVM FFI encountered a Segfault !!!!!!!"), "SIGSEGV"),
        (log("terminate called after throwing an instance\nAborted (core dumped)"), "SIGABRT"),
        (log("zsh: illegal hardware instruction  python t.py"), "SIGILL"),
        ("Python exits with code 139.", "SIGSEGV"),
        ("An older build segfaulted. Now:\n" + log(f"{TRACE}TypeError: no"), None),
    ],
)
def test_signal(read, text, signal):
    symptom = read(SCRIPT + text).symptom
    assert (symptom.signal, symptom.kind) == (signal, "crash" if signal else "exception")


@pytest.mark.parametrize(
    "text",
    [
        log("TVM failed: cannot bind this loop"),
        'It fails with "cannot bind this loop".',
        "It fails with:\n\n> cannot bind this loop",
        "It fails with:\n" + log("cannot bind this loop"),
    ],
)
def test_words_without_a_class_may_choose_a_failure_but_claim_none(read, text):
    symptom = read(f"{text}\n\n{SCRIPT}").symptom
    assert (symptom.kind, symptom.messages, symptom.phrases) == (
        None,
        (),
        ("cannot bind this loop",),
    )


@pytest.mark.parametrize(
    ("text", "function"),
    [
        (TRACE + IN_TVM + "KeyError: 3", "f"),
        ("#0  0x7f in tvm::relay::TileRel(int) ()\n#1  0x7e in tvm::relay::Solve() ()", "TileRel"),
        ("  1: tvm::relax::Outer()\n  0: tvm::relax::Pass::Inner(int)", "Inner"),
    ],
)
def test_the_innermost_function_of_a_backtrace(read, text, function):
    assert read(SCRIPT + log(text)).symptom.functions[-1] == function


@pytest.mark.parametrize(
    ("title", "prose", "operators"),
    [
        ("reduce log sum exp overflows", "", ["ReduceLogSumExp"]),
        ("leaky_relu and NaN", "", ["LeakyRelu"]),
        ("Wrong avg-pool2d", "", ["AveragePool"]),
        ("batch norm is off", "", ["BatchNormalization"]),
        ("Odd values", "If the size is odd, the Where node is wrong. Not sure why.", ["Where"]),
        ("If it is not equal", "And where the shape is less, add it or sum it.", []),
    ],
)
def test_operators_however_they_are_spelled(title, prose, operators):
    assert named_operators(title, prose) == operators


def test_an_error_quoted_only_in_the_title(read):
    assert read(SCRIPT, title="build: KeyError: 'axis'").symptom.messages == ("'axis'",)


def test_what_was_expected_and_the_environment_are_no_output(read):
    body = f"Input:\n{log('[1, -2]')}\n{SCRIPT}Expected:\n{log('[1 2]')}\nActual:\n"
    body += f"{log('$ python t.py' + chr(10) + '[1 0]')}\n### Environment\n{log('numpy 2.1')}"
    assert read(body).symptom.output.split(BETWEEN_OUTPUTS) == ["[1, -2]", "[1 0]"]


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("TVM version: 0.25.0.post1, onnx 1.20", "0.25.0.post1"),
        ("tvm-0.21.dev0", "0.21.dev0"),
        ("apache-tvm-ffi 0.10.1, apache-tvm==0.26.0", "0.26.0"),
        ("| TVM | 0.27.0rc1 |", "0.27.0rc1"),
        ("It worked with TVM 0.21. On 0.26 it fails.", "0.26"),
        ("After upgrading from 0.25 to 0.27 it fails.", "0.27"),
        ("torchvision 0.19.1; the error is 0.25, with rtol of 0.10", None),
        ("I expect it to build. (0.26.0)", "0.26.0"),
        ("TVM returns 0.75, and onnxruntime 0.5", None),
        ("TVM gives 0.25 here.\n\nTVM 0.26", "0.26"),
        ("tvm: 0.25\nort: 0.5\n\nTVM version: 0.26", "0.26"),
        ("TVM (from pip): 0.26", "0.26"),
        ("TVM with onnx 1.17.0, Python 3.11; tvm: 1.5", None),
        ("onnx 1.20.0, TVM 1.0.0", "1.0.0"),
        ("apache-tvm==1.1", "1.1"),
        ("It is called from main function", None),
        ("TVM commit: 1a2b3c4d", "main"),
        ("The output of `main` is wrong since commit 1a2b3c4d", None),
    ],
)
def test_version(read, text, version):
    assert read(text).reported_version == version


@pytest.mark.parametrize(
    ("text", "called"),
    [
        ("This is a regression.", True),
        ("It regressed. I can add a regression test.", True),
        ("I can add a regression test.", False),
        ("It is not a regression.", False),
        ("My logistic regression fails.", False),
    ],
)
def test_a_report_that_calls_it_a_regression(read, text, called):
    assert read(text).called_regression == called


@pytest.mark.parametrize(
    ("code", "target"),
    [
        ('tvm.build(m, "cuda -arch=sm_80")', "cuda"),
        ('tvm.build(m, target={"kind": "metal"})', "metal"),
        ('tvm.build(m, target="c")', "c"),
        ('TARGET = tvm.target.Target("nvidia/nvidia-a100", host="llvm")', "cuda"),
        ('for target in ("llvm", "opencl"):\n    tvm.build(m, target)', "opencl"),
        ('x = torch.ones(1).to("cuda")\ntvm.build(m, "llvm")', "llvm"),
        ('tvm.build(m, target="llvm")\nrun_case("c", 1)', "llvm"),
        ("tvm.build(m, tvm.target.cuda())", "cuda"),
        ("tvm.build(m)", "llvm"),
    ],
)
def test_target(read, code, target):
    assert read(f"```python\nimport tvm\nm = 1\n{code}\n```").reported_target == target


def test_target_in_prose(read):
    assert read("It cannot be compiled for the webgpu target.").reported_target == "webgpu"


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("[Tracking Issue] New importer", "- [ ] Conv fails\n- [x] Add", False),
        ("Operators left to port", "- [ ] Conv\n- [x] Add\n- [ ] Pad", False),
        ("[RFC] Drop the old parser", SCRIPT, False),
        ("[VOTE] Release Apache TVM v0.28.0.rc0", "Please vote", False),
        ("How do I cross-compile for ARM?", SCRIPT + "What should I change?", False),
        ("Is there a way to print the schedule?", "I get no error, I just want to see it.", False),
        ("Support Det in the ONNX importer", "It would be great to have:\n" + log("OpNotImplemented: Det"), False),
        ("Difference between FuseOps and FuseTIR?", f"{SCRIPT}I am trying to understand both.", False),
        ("Thanks", "Great project!", False),
        ("Add with a scalar loses the dtype", f"{SCRIPT}Is there a way around it?", True),
        ("Add and Mul are swapped after fusion", f"{SCRIPT}{log('3 != 4')}", True),
        ("Which pass breaks this module?", f"{SCRIPT}{log('Segmentation fault')}", True),
        ("odd rows", f"{SCRIPT}Look at the last row. Has anybody seen this?", True),
        ("Sum is off", f"{SCRIPT}It gives wrong values. A fix would be great.", True),
        ("[Bug] build", "", True),
    ],
)  # fmt: skip
def test_only_bug_reports_are_answered(read, title, body, expected):
    assert read(body, title=title).is_bug_report is expected


@pytest.mark.parametrize(
    "title", ["[Feature] Faster build", "[Question] Expected?", "Why is it 3?"]
)
def test_the_script_of_a_request_or_a_question_is_run_all_the_same(read, title):
    case = read(SCRIPT, title=title)
    assert (case.is_bug_report, len(case.programs)) == (False, 1)
