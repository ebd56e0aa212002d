"""The errors, crashes and hangs that an Observation shows, each with its Signature."""

import re
from dataclasses import dataclass, replace

from workers.judge import messages
from workers.model.case import Kind
from workers.model.judgement import Obstacle, Rule, Signature
from workers.model.observation import Flaw, Frame, Observation, Raised, Site
from workers.reasons.judge import Seen

OUT_OF_MEMORY = "out of memory"
# Frames that every error passes through, and that so identify none.
_PLUMBING = re.compile(r"tvm_ffi|/_ffi/|/ffi/|logging\.|diagnostic|script/parser/core|/error\.")
# Where a `raise` only passes on an error from elsewhere.
_PASSES_ON = re.compile(r"/_ffi/|\.pxi$|diagnostic|script/parser/core|/error\.")
_DRIFT = re.compile(
    r"module '[\w.]+' has no attribute|unexpected keyword argument|No module named"
    r"|cannot import name|Cannot find global function|Undefined variable"
    r"|takes (?:from )?\d+ (?:to \d+ )?positional argument|missing \d+ required"
    r"|Mismatched (?:type on argument|number of arguments)|CLI target string"
    r"|Invalid config option|Attribute \w+ is not|has no attribute '\w+'\. Did you mean"
)
_NO_HARDWARE = re.compile(
    r"Device API \w+ is not enabled|target\.build\.\w+ is not enabled|[Nn]o CUDA|CUDA driver"
    r"|cudaErrorNoDevice|libcuda|nvcc|nvrtc|Cannot find (cuda|CUDA)|no NVIDIA driver"
    r"|not compiled with CUDA|cuda.bindings|CUDA_ERROR_NO_DEVICE|cannot open source file"
    r"|CUDA runtime is not linked|no kernel image is available|NO_BINARY_FOR_GPU|UNSUPPORTED_PTX"
)
_UNIMPLEMENTED = re.compile(
    r"^OpNotImpl|: Unsupported (function|module) type|operators are not impl"
)
_REJECTED_KERNEL = re.compile(r"\.cu\(\d+\): error")
_TUNING = re.compile(r"meta_schedule|autotvm|auto_scheduler")
_MOVED = re.compile(r"cannot import name|No module named 'tvm|module 'tvm[\w.]*' has no attribute")
_FAILED_CHECKS = ("InternalError", "TVMError")
_STATED_CLASSES = {"ValueError", "TypeError", "NotImplementedError", "ScheduleError"}
_FLAWS = {
    "model": Seen.INVALID_MODEL,
    "values": Seen.INVALID_VALUES,
    "buffer": Seen.LEAVES_BUFFER,
    "chance": Seen.UNSPECIFIED,
}
_EXHAUSTED = re.compile(
    r"No space left|Cannot allocate memory|Unable to allocate|bad_alloc|can't start new thread"
    r"|Resource temporarily unavailable"
)


@dataclass(frozen=True)
class Failure:
    signature: Signature
    summary: str
    caught: bool = False
    obstacle: Obstacle | None = None
    """Set where the error says more about the script or the worker than about TVM."""
    in_tvm: bool = True
    functions: tuple[str, ...] = ()
    """The innermost of TVM's, without their classes."""
    refusal: str = ""
    """The error's text, if TVM raises it on purpose to reject the input."""
    rule: Rule = Rule.OTHER_FAILURE
    """The rule by which a run with this failure, and without the expected one, is inconclusive."""
    flaw: Flaw | None = None
    """What is invalid about the input, where that excuses TVM."""
    site: Site | None = None
    step: int | None = None
    """How many steps had succeeded, if it came in an import, a pass, a compilation or a run."""
    in_parser: bool = False
    ends_the_run: bool = False

    @property
    def is_deliberate(self) -> bool:
        """True if TVM rejects the input in an error of its own, and not in an internal check."""
        seen = self.signature
        wraps_a_check = seen.type == "DiagnosticError" and "Check failed" in seen.message
        is_a_check = seen.type in _FAILED_CHECKS or wraps_a_check
        # The runtime's checks are about the caller's arguments, whatever class they raise.
        return bool(self.refusal) and (not is_a_check or seen.place.startswith("src/runtime/"))

    @property
    def in_compiler(self) -> bool:
        return self.step is not None and self.signature.compile_time

    @property
    def is_wrong_result(self) -> bool:
        return self.signature.kind == Kind.WRONG_RESULT


def invalid(signature: Signature, flaw: Flaw) -> Failure:
    summary = _FLAWS[flaw.what](detail=one_line(flaw.detail))
    signature = signature.but(invalid_input=True)
    return Failure(
        signature, summary, obstacle=Obstacle.INVALID, rule=Rule.INVALID_INPUT, flaw=flaw
    )


def errors(observation: Observation) -> list[Failure]:
    """Errors, crashes and hangs: first what ended the run, then what the program caught."""
    raised = [r for r in observation.raised if not (r.assertion or r.deliberate)]
    # A script may go on to TVM without the reference that it could not load.
    raised = [r for r in raised if not (r.in_reference and r.caught and observation.executed)]
    found = [of_error(r, observation) for r in sorted(raised, key=lambda r: r.caught)]
    ending = of_ending(observation)
    return [ending, *found] if ending else found


def one_line(text: str) -> str:
    text = re.sub(r'ir\.Op\(.{0,80}?name="([\w.]+)".{0,3000}?support_level=\d+\)', r"Op(\1)", text)
    text = re.sub(r"# Metadata omitted.*?show it\.| \(site-packages/\S+\)", "", text)
    text = " ".join(re.split(r"\n\s*--> ", text)[0].split())
    return text if len(text) <= 240 else f"{text[:239]}…"


def _place(frames: tuple[Frame, ...]) -> str:
    for frame in reversed(frames):
        if frame.file and not _PLUMBING.search(frame.file):
            return f"{frame.file}:{frame.function}"
    return ""


def _own(frames: tuple[Frame, ...]) -> list[Frame]:
    return [f for f in frames if not _PLUMBING.search(f.file) and "include/" not in f.file]


def _functions(frames: tuple[Frame, ...]) -> tuple[str, ...]:
    return tuple(re.split(r"::|\.", frame.function)[-1] for frame in _own(frames))[-3:]


def busiest_file(stack: tuple[Frame, ...]) -> str:
    """The name of the file with the most frames, or of the innermost of several such."""
    names = [frame.file.rpartition("/")[2] for frame in _own(stack)[::-1]]
    return max(names, key=names.count, default="")


def _is_refusal(raised: Raised, message: str) -> bool:
    """An error that somebody wrote for this input, and not one that the code ran into."""
    native = [f for f in raised.frames if f.file.startswith(("src/", "include/"))]
    if raised.refusal and not native and not _PASSES_ON.search(raised.frames[-1].file):
        return True
    if not native or native[-1].file.startswith("include/"):  # such as a container's own check
        return False
    explanation = re.sub(r"Check failed: .*?(?:: |$)", "", message, count=1)
    return raised.type in _STATED_CLASSES or len(explanation.split()) >= 3


def is_drift(message: str) -> bool:
    """The script names something that this release does not have."""
    return bool(_DRIFT.search(message))


def is_unimplemented(signature: Signature | None) -> bool:
    """As TVM's importers say it."""
    return bool(signature and _UNIMPLEMENTED.search(f"{signature.type}: {signature.message}"))


def _obstacle(raised: Raised, message: str) -> Obstacle | None:
    if _EXHAUSTED.search(message) or raised.type == "MemoryError":
        return Obstacle.LIMIT
    rejected = _REJECTED_KERNEL.search(message) and "cannot open source" not in message
    if _NO_HARDWARE.search(message) and not rejected and not _MOVED.search(message):
        return Obstacle.HARDWARE
    if raised.type == "ModuleNotFoundError" and not re.search("'(tvm|topi)", message):
        return Obstacle.PACKAGE
    if raised.type in ("FileNotFoundError", "NoSuchFile"):
        return Obstacle.FILE
    # Deep in an importer it is TVM that calls its own API wrongly, and not the script.
    deep = sum("/frontend/" in frame.file for frame in raised.frames) > 2
    own_slip = deep and raised.in_tvm and not re.search(r"module '(?!tvm)|import name", message)
    if raised.type == "ImportError" or (is_drift(message) and not own_slip):
        return Obstacle.API
    return None if raised.in_tvm else Obstacle.SCRIPT


def of_error(raised: Raised, observation: Observation) -> Failure:
    message, place = raised.message, _place(raised.frames)
    if raised.type == "DiagnosticError":  # it printed its message, and carries none of use
        printed = re.findall(
            r"^error: (.*?)(?=^\s*-->|^note:|\Z)", _output(observation), re.M | re.S
        )
        # Relay marks none of its own. It repeats for each later call that it could not type it.
        said = re.split(r"(?m)^(?:note: run with|Traceback )", observation.stderr)[0]
        lines = re.findall(r"(?m)^(?![\s\[/]|The type inference pass|This usually occurs).+", said)
        printed = printed or list(dict.fromkeys(lines))[-10:]
        message, place = "\n".join(printed) or message, ""
    signature = Signature(
        kind=Kind.EXCEPTION,
        type=raised.type,
        message=messages.normalize(message),
        place=place,
        compile_time=not raised.after_running,
    )
    summary = Seen.ERROR(error=one_line(f"{raised.type}: {message}".removesuffix(": ")))
    obstacle, flaw = _obstacle(raised, message), raised.flaw
    stated = raised.in_tvm and raised.frames and not obstacle and _is_refusal(raised, message)
    refusal = summary if stated else ""
    excused = flaw and flaw.what != "chance" and (flaw.what == "model" or raised.after_running)
    if flaw and excused and raised.in_tvm and not obstacle:
        return replace(invalid(signature, flaw), caught=raised.caught, refusal=refusal)
    return Failure(
        signature,
        summary,
        caught=raised.caught,
        obstacle=obstacle,
        in_tvm=raised.in_tvm,
        functions=_functions(raised.frames),
        refusal=refusal,
        site=raised.site,
        step=raised.steps,
        in_parser=any("script/parser" in frame.file for frame in raised.frames),
        ends_the_run=not raised.caught,
    )


def _output(observation: Observation) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", f"{observation.stdout}\n{observation.stderr}")


def of_ending(observation: Observation) -> Failure | None:
    """A crash, a hang, or memory that ran away inside TVM."""
    stack, early = observation.stack, not observation.compiled
    obstacle: Obstacle | None = None
    if observation.ending == "timeout":
        signature, summary = Signature(kind=Kind.HANG), Seen.TIMED_OUT(seconds=observation.seconds)
        at_work = observation.busy or any(_TUNING.search(frame.file) for frame in stack)
        obstacle = Obstacle.LIMIT if at_work or not stack else None
    elif observation.limit == "memory" and stack:
        signature = Signature(kind=Kind.CRASH, type=OUT_OF_MEMORY, compile_time=early)
        summary = Seen.RUNAWAY_MEMORY()
    elif signal := observation.signal or observation.child_signal:
        # An abort says why it gave up.
        said = re.search(r"what\(\): *(.*)|(LLVM ERROR: .*)", observation.stderr)
        message = one_line(said[1] or said[2] or "") if said else ""
        signature = Signature(
            kind=Kind.CRASH,
            type=signal,
            message=messages.normalize(message),
            place=_place(stack),
            compile_time=early,
        )
        if observation.flaw and observation.flaw.what != "chance" and stack and not early:
            return invalid(signature, observation.flaw)
        summary = (Seen.KILLED_SAYING if message else Seen.KILLED)(signal=signal, message=message)
        obstacle = None if stack else Obstacle.SCRIPT
        obstacle = Obstacle.LIMIT if _EXHAUSTED.search(message) else obstacle
    else:
        return None
    summary = summary if stack else Seen.OUTSIDE_TVM(what=summary)
    return Failure(
        signature,
        summary,
        obstacle=obstacle,
        in_tvm=bool(stack),
        functions=_functions(stack),
        site=observation.site,
        step=observation.steps,
        ends_the_run=True,
    )
