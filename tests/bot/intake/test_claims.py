"""The symptom, the version, the target, and whether it is a bug report at all."""
# ruff: noqa: E501  (each row of a table stays on one line)

import pytest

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
        (log("TVM failed: cannot fuse these loops"), "exception", None, ["cannot fuse these loops"]),
        (log(f"{TRACE}{SCHEDULE}"), "exception", "ScheduleError", ["The loop has no such axis"]),
        (log("error: unknown scope\n --> t.py:3:1"), "exception", None, ["unknown scope"]),
        (log("max abs error: 0.52"), "wrong-result", None, []),
        (log("Error: 0.52"), "wrong-result", None, []),
        (log("[10:00:00] a.cc:6: Warning: Check failed: x\nFalse"), "wrong-result", None, []),
        ("I get `TypeError: bad axis` from `build`.", "exception", "TypeError", ["bad axis"]),
        ("I get TypeError: bad axis. Is that known?", "exception", "TypeError", ["bad axis"]),
        ('It fails with "cannot bind this loop".', "exception", None, ["cannot bind this loop"]),
        ("It fails with:\n\n> Cannot bind this loop to a thread", "exception", None, ["Cannot bind this loop to a thread"]),
        ("It fails with:\n" + log("Cannot bind this loop"), "exception", None, ["Cannot bind this loop"]),
        ("`sch.bind(i, x)` fails on `with T.block`.", None, None, []),
        ("The last line raises an InternalError.", "exception", "InternalError", []),
        ("It throws. What am I doing wrong?", "exception", None, []),
        ("No error, no segfault, but the output is wrong.", "wrong-result", None, []),
        ("It returns 3 instead of 4.", "wrong-result", None, []),
        ("The tail stays zero, so the final assertion fails.", "wrong-result", None, []),
        ("The loop is not simplified correctly.", "wrong-result", None, []),
        ("It never finishes:\n" + log(f"{TRACE}KeyboardInterrupt"), "hang", None, []),
        ("It is 8x slower than before.\n" + log("12.5 ms"), "slow", None, []),
        ("### Expected behavior\nValueError: bad axis\n### Actual behavior\nIt hangs.", "hang", None, []),
        ("It is still running after an hour.", "hang", None, []),
        ("It crashes, and gdb shows no frames.", "crash", None, []),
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


def test_the_title_outranks_an_error_mentioned_in_passing(read):
    body = f"{SCRIPT}With int8 it stops instead:\n" + log(f"{TRACE}TypeError: no")
    assert read(body, title="Wrong results from sum").symptom.kind == "wrong-result"


def test_an_error_quoted_only_in_the_title(read):
    assert read(SCRIPT, title="build: KeyError: 'axis'").symptom.messages == ("'axis'",)


def test_only_what_was_printed_is_output(read):
    body = f"Input:\n{log('[1, -2]')}\n{SCRIPT}Expected:\n{log('[1 2]')}\nActual:\n"
    body += f"{log('$ python t.py' + chr(10) + '[1 0]')}\n### Environment\n{log('numpy 2.1')}"
    assert read(body).symptom.output == "[1 0]"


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
        ("TVM commit: 1a2b3c4d", "main"),
        ("The output of `main` is wrong since commit 1a2b3c4d", None),
    ],
)
def test_version(read, text, version):
    assert read(text).reported_version == version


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
        ("Bfloat16 on Metal", f"It would be nice if this compiled; it is an error today.\n{SCRIPT}", False),
        ("Difference between FuseOps and FuseTIR?", f"{SCRIPT}I am trying to understand both.", False),
        ("Dynamic shapes with the VM", f"{SCRIPT}This works. Is it the recommended way?", False),
        ("Thanks", "Great project!", False),
        ("[Question] Is this expected?", f"{SCRIPT}{log(TRACE + 'InternalError: no')}", True),
        ("Why is the sum different?", f"{SCRIPT}It gives the wrong result. Any idea?", True),
        ("Is this a bug in split?", f"{SCRIPT}I get 3 rows, numpy has 4.", True),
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
