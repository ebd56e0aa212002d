"""Find error messages in logs and in prose."""

import re
from dataclasses import dataclass

from repro_templates.probes.frames import SCHEDULE_DUMP, StackFrame, of_tvm, printed
from workers.source.parsing import parse

CLASS = r"(?:[A-Z]\w{0,40})?(?:Error|Exception)|OpNotImplemented|OpAttribute[A-Z]\w+|StopIteration"
TOO_GENERAL = ("Error", "Exception")
_ERROR = re.compile(rf"(?<![\w.])(?:[a-z_][\w.]{{0,80}}\.)?({CLASS})(?: ?: ?(.*)|$)")
_CHECK = re.compile(r"Check failed: .*|LLVM ERROR: .*|Assertion `[^`]{1,300}' failed")
_DIAGNOSTIC = re.compile(r"(?:^|: |\] )error: (.+)|what\(\): +(.+)")
_CAUGHT = re.compile(r"\b(?:failed|crashed|raised|error|exception)(?: \w+){0,2}\]?: (.+)", re.I)
_NOISE = re.compile(
    r"-*$|Traceback \(most|Stack trace|An error occurred during the execution of TVM|For more info"
    r"|(\[bt\] \(\d+\)|\d+: |at /|File \")|\.\.\.$|\^+$"
)
_CONTENTLESS = re.compile(r"(one or more )?errors? (diagnostics )?were (emitted|rendered)", re.I)
_TVM_FILE = re.compile(
    r"(python|-packages)/tvm(_ffi)?/(?!testing)|\btvm/(rela[xy]|s?_?tirx?|topi|ir)/|\.(cc|h|pxi)$"
)
_REASON = "Error message: "
_CHAINED = ("During handling of the above", "The above exception was")
_WARNING = re.compile(r"\bwarning\b ?[:\]]|Warning: ", re.IGNORECASE)
_MISMATCH = re.compile(
    r"Not equal to tolerance.*|Arrays are not (almost )?equal|Tensor-likes are not \w+"
    r"|StructuralEqual check failed"
)
_NATIVE_FRAME = re.compile(r"^ {0,9}(?:#\d{1,3} |\d{1,3}: |\[bt\] ).{0,300}?(tvm::.{1,300})", re.M)


@dataclass(frozen=True)
class Error:
    type: str | None
    message: str
    is_mismatch: bool = False
    """It is a script's check of a result, not an error from TVM."""
    in_tvm: bool = False
    """The traceback above it ends in TVM."""


def errors_in(text: str) -> list[Error]:
    """The errors that ended a run, without those that were only being handled."""
    lines = [re.sub(r"^E( {2,}|$)", "", line[:4000]).strip() for line in text.split("\n")]
    errors: list[Error] = []
    in_tvm: bool | None = None
    for number, line in enumerate(lines):
        if line.startswith(_CHAINED):
            del errors[-1:]
        elif line.startswith(_REASON) and errors and errors[-1].type == "ScheduleError":
            # What names the primitive is the same for all of its errors.
            errors[-1] = Error("ScheduleError", _clean(line.removeprefix(_REASON)))
        elif frame := re.match(r'File "([^"]*)"|(\S+\.py):\d+: ', line):
            path = (frame[1] or frame[2] or "").replace("\\", "/")
            in_tvm = bool(_TVM_FILE.search(path))
        elif _WARNING.search(line[:200]) or line.startswith(("FAILED ", "raise ", "except ")):
            continue
        elif found := _error_on(line, lines[number + 1 : number + 8]):
            name, message = found
            own = (name == "AssertionError" and in_tvm is False) or bool(_MISMATCH.search(message))
            errors.append(Error(name, message, own, bool(in_tvm)))
    return errors


def errors_in_prose(prose: str) -> list[Error]:
    """In the middle of a line, an error ends with its sentence."""
    lines = (
        line if _ERROR.match(line.strip()) or "`" in line else re.sub(r"\. +(?=[A-Z])", "\n", line)
        for line in prose.split("\n")
    )
    return errors_in("\n".join(lines))


def caught_errors(lead: str, output: str) -> list[Error]:
    """What may be a message that a script printed, or a reporter pasted, without its class."""
    lines = [line[:4000] for line in output.split("\n") if not _WARNING.search(line[:200])]
    phrases = [found[1] for line in lines if (found := _CAUGHT.search(line))]
    return _phrases(phrases or (lines[:1] if len(lines) <= 3 and not errors_in(output) else []))


def quoted_errors(text: str) -> list[Error]:
    """Phrases in quotes or backticks, or alone on a line, that may be an error's words."""
    spans = re.findall(
        r'`([^`\n]{1,300})`|"([^"\n]{1,300})"|(?<=\n\n)(\w.{1,300}[^.:?\n])\n', text, re.M
    )
    return _phrases(list(map(max, spans)))


def innermost_functions(log: str) -> tuple[str, ...]:
    """Of TVM's, in a Python traceback or a native backtrace."""
    native = [StackFrame("", name, 0) for name in _NATIVE_FRAME.findall(log)]
    # TVM numbers its own frames down to 0, where gdb and a crash dump count up from there.
    native = native if re.search(r"^ {0,9}0: ", log, re.MULTILINE) else native[::-1]
    python = printed(log)[:: -1 if "!!!!!!!" in log else 1]
    own = [frame for frame in map(of_tvm, python + native) if frame and "ffi" not in frame.file]
    return tuple(re.split(r"::|\.", frame.function)[-1][:100] for frame in own[-2:])


def _phrases(phrases: list[str]) -> list[Error]:
    return [Error(None, _clean(phrase)) for phrase in phrases if _reads_like_an_error(phrase)]


def _error_on(line: str, following: list[str]) -> tuple[str | None, str] | None:
    match = _ERROR.search(line)
    if match and (match[2] is not None or not match.start()):
        name, message = match[1], _within_quotes(line[: match.start()], match[2] or "")
        while inner := _ERROR.match(message):
            name, message = inner[1], inner[2] or ""
        if message.startswith("Traceback"):
            return None  # the class and the message come again under the native frames
        if name not in TOO_GENERAL:
            if match[2] is not None and (not message or message.endswith(":")):
                rest = (
                    text for text in following if not (_NOISE.match(text) or _WARNING.search(text))
                )
                message += " " + next(rest, "")
            return name, "" if _CONTENTLESS.search(message) else _clean(message)
    if found := _CHECK.search(line) or _MISMATCH.match(line):
        return None, _clean(_within_quotes(line[: found.start()], found[0]))
    if (found := _DIAGNOSTIC.search(line)) and re.search("[a-z]{3}", found[1] or found[2]):
        return None, _clean(found[1] or found[2])
    return None


def _within_quotes(before: str, message: str) -> str:
    for mark in ("`", "**", '"'):
        if before.count(mark) % 2:
            return message.partition(mark)[0]
    return message


def _clean(message: str) -> str:
    message = re.sub(r"^\[\d\d:\d\d:\d\d\] \S+:\d+: *", "", message.strip())
    return SCHEDULE_DUMP.sub("", message).removesuffix("...").strip()


def _reads_like_an_error(phrase: str) -> bool:
    words = re.findall(r"(?<!\S)[A-Za-z][a-z_]+(?![\w(=./-])", phrase)
    if len(words) < 2 or len(phrase.split()) < 3:
        return False
    if re.match(r"(pip|python3?|import|from|git|llvm|cuda|with|for|def) ", phrase):
        return False
    return bool(re.fullmatch(r"[\w ]+", phrase)) or parse(phrase) is None
