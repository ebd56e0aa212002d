"""Find error messages in logs and in prose."""

import re
from dataclasses import dataclass

from bot.intake.python import parse
from repro_templates.probes.frames import SCHEDULE_DUMP

CLASS = r"(?:[A-Z]\w{0,40})?(?:Error|Exception)|OpNotImplemented|OpAttribute[A-Z]\w+|StopIteration"
FAILS = re.compile(
    r"error|exception|\b(raise|throw|fail|say|complain|reject|abort|die|crash|message|stop|blow)"
    r"|报错",
    re.IGNORECASE,
)
_GENERAL = ("Error", "Exception")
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
_OWN_CHECK = re.compile(
    r"(result|output|value|element)s? (mismatch|differ|do\w* ?n.t match)|mismatch at|\bdiff\b"
    r"|wrong (result|output|value)|tolerance",
    re.I,
)


@dataclass(frozen=True)
class Error:
    type: str | None
    message: str
    is_mismatch: bool = False
    """It is a script's check of a result, not an error from TVM."""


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
            own = name == "AssertionError" and not in_tvm
            own |= (
                in_tvm is False
                and name in (None, "RuntimeError", "ValueError")
                and bool(_OWN_CHECK.search(message))
            )
            errors.append(Error(name, message, own or bool(_MISMATCH.search(message))))
    return errors


def errors_in_prose(prose: str) -> list[Error]:
    """In the middle of a line, an error ends with its sentence."""
    lines = (
        line if _ERROR.match(line.strip()) or "`" in line else re.sub(r"\. +(?=[A-Z])", "\n", line)
        for line in prose.split("\n")
    )
    return errors_in("\n".join(lines))


def caught_errors(lead: str, output: str) -> list[Error]:
    """A message that a script printed, or that the reporter pasted, without its class."""
    lines = [line[:4000] for line in output.split("\n") if not _WARNING.search(line[:200])]
    phrases = [found[1] for line in lines if (found := _CAUGHT.search(line))]
    if not phrases and len(lines) <= 3 and _announces_error(lead):
        phrases = lines[:1]
    return _phrases(phrases)


def quoted_errors(text: str) -> list[Error]:
    """Phrases in quotes or backticks in a sentence about a failure, or set off after one."""
    phrases = []
    announced = False
    for sentence in re.split(r"(?<=[.!?]) +(?=[A-Z])|\n+", text):
        if announced or FAILS.search(sentence):
            spans = re.findall(r'`([^`]{1,300})`|"([^"]{1,300})"', sentence)
            phrases += [code or quote for code, quote in spans]
            if announced and not spans and not sentence.endswith((".", ":", "?")):
                phrases += re.findall(r"^ *(\w.*)", sentence)
        announced = _announces_error(sentence)
    return _phrases(phrases)


def _announces_error(sentence: str) -> bool:
    return bool(
        re.search(r"(with|says|error( is)?|message( is)?|raises|throws):$", sentence[-40:], re.I)
    ) and (bool(FAILS.search(sentence)))


def _phrases(phrases: list[str]) -> list[Error]:
    return [
        Error(None, _clean(phrase), bool(_OWN_CHECK.search(phrase)))
        for phrase in phrases
        if _reads_like_an_error(phrase)
    ]


def _error_on(line: str, following: list[str]) -> tuple[str | None, str] | None:
    match = _ERROR.search(line)
    if match and (match[2] is not None or not match.start()):
        name, message = match[1], _within_quotes(line[: match.start()], match[2] or "")
        while inner := _ERROR.match(message):
            name, message = inner[1], inner[2] or ""
        if message.startswith("Traceback"):
            return None  # the class and the message come again under the native frames
        if name not in _GENERAL:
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
