"""Tells whose code a stack frame is, and finds TVM's frames in tracebacks and crash dumps."""

import posixpath
import re
import sys
import traceback
from itertools import takewhile
from types import CodeType
from typing import Any, NamedTuple

_PYTHON = re.compile(r"(?:^python|/python|-packages)/(tvm(?:_ffi)?/.*)")
_NATIVE = re.compile(r"(?:^|/)((?:src|include)/.*\.(?:cc|h|cpp|cu))$")
_PRINTED = re.compile(r'File "([^"\n]*)", line (\d+)(?:,? in (.*))?')
_NUMBERED = re.compile(r"^\s+\d+: (.*tvm::.*)", re.MULTILINE)
_INSTALLED = re.compile(r"(?<![\w.+/-])/[\w.+/-]{1,300}/site-packages/")
_WORKING_FOLDER = re.compile(
    r"/\w+/trial/case/|(?<![\w.+/-])/[\w.+/-]{1,300}/environments/[\w.+-]+/"
)
_PROBING = ("probes/", "runner/", "patching.py", "arrays.py")
WATCHDOG = re.compile(r"^Timeout \(\d+:\d\d:\d\d", re.M)
"""What `faulthandler.dump_traceback_later` prints before the stack."""
SCHEDULE_DUMP = re.compile(r"(?s)\s*The IR with diagnostic is:(?:.*Error message:|.*)")
"""A ScheduleError prints the whole module between the primitive's name and what is wrong."""
COMPILED_CODE = "compiled code"
"""Stands in a stack for a kernel, which has no frame."""
KEPT_FRAMES = 40
SCRIPT = "repro.py"


class StackFrame(NamedTuple):
    file: str
    function: str
    line: int


def of_tvm(frame: StackFrame) -> StackFrame | None:
    """The frame, with its path as in TVM's repository; None if it is not TVM's."""
    if found := _PYTHON.search(frame.file):
        return frame._replace(file=f"python/{found[1]}")
    if found := _NATIVE.search(frame.file):
        return StackFrame(posixpath.normpath(found[1]), _bare(frame.function), frame.line)
    if "tvm::" in frame.function:
        return StackFrame("", _bare(frame.function), 0)
    return None


def without_our_paths(text: str) -> str:
    """Where the operator keeps things is no business of a public comment."""
    text = _INSTALLED.sub("site-packages/", text).replace(f"{sys.prefix}/", "")
    return _WORKING_FOLDER.sub("", text.replace(f"{sys.base_prefix}/", ""))


def is_probe(file: str) -> bool:
    return any(f"/repro_templates/{part}" in file for part in _PROBING)


def is_reference(frame: StackFrame) -> bool:
    """In a model format's own checker or runtime."""
    return bool(re.search(r"/(onnx/(checker|shape_inference|reference)|onnxruntime)\b", frame.file))


def unwrapped(error: BaseException) -> BaseException:
    """TVM's own error, where a library such as torch.compile has wrapped it in one of its own."""
    inner = getattr(error, "inner_exception", None) or error.__cause__
    wraps = inner and not type(error).__module__.startswith(("tvm", "builtins"))
    return inner if inner and wraps and any(map(of_tvm, of_error(inner))) else error


def _bare(signature: str) -> str:
    """`virtual int tvm::relax::A::f<T>(int) const` is `A::f`."""
    text = signature.replace("(anonymous namespace)", "").replace("{anonymous}", "")
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    name = (text.partition("(")[0].split() or [""])[-1]
    *scopes, function = name.split("::")
    return "::".join([*(scope for scope in scopes[-1:] if scope[:1].isupper()), function])


def _name(code: CodeType) -> str:
    """tvm-ffi rebuilds the frames that crossed native code, and sets only their short name."""
    return code.co_name if code.co_qualname == "<module>" else code.co_qualname


def of_error(error: BaseException) -> list[StackFrame]:
    """Everyone's frames, innermost last. Up to 0.21, TVM puts its own in the message."""
    walked = traceback.walk_tb(error.__traceback__)
    frames = [StackFrame(f.f_code.co_filename, _name(f.f_code), line or 0) for f, line in walked]
    text = str(error)
    if text.startswith("Traceback"):
        frames += [StackFrame("", function, 0) for function in _NUMBERED.findall(text)]
        last = frames[-1].function if frames else ""
        frames += [f._replace(function=f.function or last) for f in printed(text)]
    return frames


def printed(text: str) -> list[StackFrame]:
    return [
        StackFrame(file, function, int(line)) for file, line, function in _PRINTED.findall(text)
    ]


def as_json(frames: list[StackFrame]) -> list[dict[str, Any]]:
    return [frame._asdict() for frame in filter(None, map(of_tvm, frames))][-KEPT_FRAMES:]


def stack_at_death(python_dump: str, stderr: str) -> list[dict[str, Any]]:
    """TVM's frames when a signal came; none if the program was in other code just then."""
    # The main thread comes last. It stands in for one of TVM's own threads, which has no frames.
    threads = re.split(r"(?m)^(?=Thread 0x|Current thread)", python_dump)
    current = (thread for thread in threads if thread.startswith("Current") and printed(thread))
    python = printed(next(current, threads[-1]))[::-1]
    native = printed(stderr.partition("!!!!!!!")[2])[::-1]
    native = [frame for frame in native if "backtrace" not in frame.file and of_tvm(frame)]
    if python and python[-1].function == "run_kernel" and is_probe(python[-1].file):
        python.append(StackFrame("python/tvm/runtime", COMPILED_CODE, 0))
    # TVM may be in a library just then; a frame of the script's beneath it is a callback.
    beneath = list(takewhile(lambda frame: frame.file != SCRIPT, reversed(python)))
    return as_json(python + native) if native or any(map(of_tvm, beneath)) else []
