"""The failures that an Observation shows, each with its Signature; and when two are the same."""

import re
from dataclasses import dataclass

from workers.judge import messages
from workers.model.case import Kind, Symptom
from workers.model.judgement import Obstacle, Signature
from workers.model.observation import Frame, Observation, Raised

_MEMORY_FAULTS = {"SIGSEGV", "SIGBUS", "SIGABRT"}
# Frames that every error passes through, and that so identify none.
_PLUMBING = re.compile(r"tvm_ffi|/_ffi/|/ffi/|logging\.|diagnostic|script/parser/core|/error\.")
_DRIFT = re.compile(
    r"module '[\w.]+' has no attribute|unexpected keyword argument|No module named"
    r"|cannot import name|Cannot find global function|Undefined variable"
    r"|takes (?:from )?\d+ (?:to \d+ )?positional argument|missing \d+ required"
    r"|Mismatched (?:type on argument|number of arguments)|CLI target string"
    r"|Invalid config option|Attribute \w+ is not|has no attribute '\w+'\. Did you mean"
)
_NO_HARDWARE = re.compile(
    r"Device API \w+ is not enabled|target\.build\.\w+ is not enabled|[Nn]o CUDA|CUDA driver"
    r"|cudaErrorNoDevice|libcuda|nvcc|nvrtc|Cannot find cuda|no NVIDIA driver"
    r"|not compiled with CUDA"
)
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


def _obstacle(raised: Raised, message: str) -> Obstacle | None:
    if _EXHAUSTED.search(message) or raised.type == "MemoryError":
        return Obstacle.LIMIT
    if _NO_HARDWARE.search(message):
        return Obstacle.HARDWARE
    if raised.type == "ModuleNotFoundError" and "'tvm" not in message:
        return Obstacle.PACKAGE
    if raised.type in ("FileNotFoundError", "NoSuchFile"):
        return Obstacle.FILE
    if raised.type == "ImportError" or _DRIFT.search(message):
        return Obstacle.API
    return None if raised.in_tvm else Obstacle.SCRIPT


def of_error(raised: Raised, observation: Observation) -> Failure:
    message, place = raised.message, _place(raised.frames)
    if raised.type == "DiagnosticError":  # it printed its message, and carries none of use
        printed = re.findall(
            r"^error: (.*?)(?=^\s*-->|^note:|\Z)", _output(observation), re.M | re.S
        )
        message, place = "\n".join(printed) or message, ""
    signature = Signature(
        kind=Kind.EXCEPTION,
        type=raised.type,
        message=messages.normalize(message),
        place=place,
        compile_time=not raised.after_running,
    )
    summary = one_line(f"{raised.type}: {message}".removesuffix(": "))
    return Failure(signature, summary, raised.caught, _obstacle(raised, message), raised.in_tvm)


def _output(observation: Observation) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", f"{observation.stdout}\n{observation.stderr}")


def of_ending(observation: Observation) -> Failure | None:
    """A crash or a hang."""
    in_tvm = bool(observation.stack)
    if observation.ending == "timeout":
        signature = Signature(kind=Kind.HANG)
        summary = f"still running after {observation.seconds:g} s"
        obstacle = None if in_tvm else Obstacle.LIMIT
    elif signal := observation.signal or observation.child_signal:
        # An abort says why it gave up.
        said = re.search(r"what\(\): *(.*)|(LLVM ERROR: .*)", observation.stderr)
        message = (said[1] or said[2] or "") if said else ""
        signature = Signature(
            kind=Kind.CRASH,
            type=signal,
            message=messages.normalize(message),
            place=_place(observation.stack),
            compile_time=not observation.compiled,
        )
        summary = one_line(f"killed by {signal}: {message}".removesuffix(": "))
        obstacle = None if in_tvm else Obstacle.SCRIPT
        obstacle = Obstacle.LIMIT if _EXHAUSTED.search(message) else obstacle
    else:
        return None
    return Failure(
        signature, summary + ("" if in_tvm else ", outside TVM"), False, obstacle, in_tvm
    )


def _same_signal(first: str, second: str) -> bool:
    return first == second or {first, second} <= _MEMORY_FAULTS


def is_claimed(failure: Failure, symptom: Symptom) -> bool:
    """Whether the reporter's words describe this error, crash or hang."""
    seen = failure.signature
    if not failure.in_tvm or failure.obstacle in (Obstacle.LIMIT, Obstacle.PACKAGE):
        return False
    quotes = [messages.normalize(message) for message in symptom.messages]
    quoted = any(messages.alike(quote, seen.message) for quote in quotes)
    if seen.kind == Kind.HANG:
        return symptom.kind == Kind.HANG or (symptom.kind is None and not symptom.from_report)
    if seen.kind == Kind.CRASH:
        if symptom.kind == Kind.CRASH:
            return _same_signal(symptom.signal or seen.type, seen.type)
        return quoted or (symptom.kind is None and not quotes)
    if quoted:
        # Our worker's lack of a device or a toolkit would show on every version alike.
        return failure.obstacle != Obstacle.HARDWARE
    if quotes or failure.obstacle:
        return False
    loosely = symptom.kind in (Kind.EXCEPTION, None)
    return loosely and _same_class(symptom.error_type or seen.type, seen.type)


def _same_class(first: str, second: str) -> bool:
    general = {"TVMError", "InternalError", "RuntimeError", "DiagnosticError"}
    return first == second or {first, second} <= general


def is_same(failure: Failure, known: Signature) -> bool:
    """Whether this is a failure that an earlier run showed, perhaps on another release."""
    seen = failure.signature
    if seen.kind != known.kind or not failure.in_tvm:
        return False
    if seen.kind == Kind.HANG:
        return True
    if seen.kind == Kind.CRASH:
        return _same_signal(seen.type, known.type) and not failure.obstacle
    if not known.message and not seen.message:
        return (seen.type, seen.place) == (known.type, known.place)
    if messages.alike(known.message, seen.message):
        return True
    return _reworded(seen, known)


def _reworded(seen: Signature, known: Signature) -> bool:
    """A release may reword an error. The more of its place is the same, the fewer words must be."""
    if not messages.same_subject(known.message, seen.message):
        return False
    phrase = messages.shared_phrase(known.message, seen.message)
    share = messages.overlap(known.message, seen.message)
    places = {place.rpartition("/")[2] for place in (seen.place, known.place)}
    if len(places) > 1 or "" in places:
        return phrase >= 5 and share >= 0.5
    starts = [messages.words(text)[:2] for text in (seen.message, known.message)]
    return starts[0] == starts[1] or share >= 0.5 or phrase >= 4
