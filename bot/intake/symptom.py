"""What the reporter says goes wrong."""

import re
from dataclasses import dataclass

from bot.intake.python import parse
from workers.model.case import Kind, Symptom

MAX_MESSAGES = 5
_MAX_MESSAGE = 1000
_MAX_OUTPUT = 8000

_CLASS = r"(?:[A-Z]\w{0,40})?(?:Error|Exception)|OpNotImplemented|OpAttribute[A-Z]\w+|StopIteration"
_ERROR = re.compile(rf"(?<![\w.])(?:[a-z_][\w.]{{0,80}}\.)?({_CLASS})(?: ?: ?(.*)|$)")
_CHECK = re.compile(
    r"(Check failed: .*|LLVM ERROR: .*|Assertion `.*failed)|(?:^|: |\] )error: (.+)"
)
_NOISE = re.compile(
    r"-*$|Traceback \(most|Stack trace|An error occurred during the execution of TVM|For more info"
    r"|(\[bt\] \(\d+\)|\d+: |at /|File \")|\.\.\.$|\^+$"
)
_CONTENTLESS = re.compile(r"(one or more )?errors? (diagnostics )?were (emitted|rendered)", re.I)
_CHAINED = ("During handling of the above", "The above exception was")
_WARNING = re.compile(r"\bwarning\b ?[:\]]|Warning: ", re.IGNORECASE)
_MISMATCH = re.compile(
    r"Not equal to tolerance.*|Arrays are not (almost )?equal|Tensor-likes are not \w+"
    r"|StructuralEqual check failed"
)
_SIGNALS = {
    "SIGSEGV": r"SIGSEGV|seg(mentation)?[ -]?fault|signal 11\b|(code|status) (139|-11)\b|段错误",
    "SIGFPE": r"SIGFPE|floating[ -]point exception|(code|status) (136|-8)\b",
    "SIGILL": r"SIGILL|illegal (hardware )?instruction",
    "SIGBUS": r"SIGBUS|\bbus error",
    "SIGABRT": r"SIGABRT|\baborted \(core|^aborted$|\d +abort\b|terminate called|double free"
    r"|(code|status) (134|-6)\b|free\(\): invalid|corrupted (size|double)"
    r"|\baborts the (process|int)",
}
_KINDS = {
    Kind.CRASH: r"core dump|kills the (process|interpreter|kernel)|(process|interpreter"
    r"|kernel) die[sd]",
    Kind.HANG: r"\bhang(s|ing|ed)?\b|\bhung\b|never (return|finish|end|terminat|complet"
    r"|comes? back)"
    r"|(not|n't) (terminate|finish)|infinite loop|endless|forever|dead.?lock|freezes"
    r"|\bstuck\b|卡死|死循环",
    Kind.SLOW: r"\bslow(er|down|ly)?\b|perf(ormance)? (regression|degradation|drop)"
    r"|\dx longer|变慢",
    Kind.WRONG_RESULT: r"\b(wrong|incorrect|inconsisten|mismatch|miscompil|garbage"
    r"|disagree|diverge)"
    r"|\bdiffer(s|ent (results?|outputs?|values?|modules?))|(results?|outputs?|values) differ"
    r"|(not|n't) (match|agree|(structurally )?equal|the same)|\boff by\b|\bnans?\b"
    r"|accuracy|不一致|结果",
}
_FAILS = re.compile(
    r"error|exception|\b(raise|throw|fail|say|complain|reject|abort|die|crash|message"
    r"|stop|blow)|报错",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Error:
    type: str | None
    message: str
    in_tvm: bool = False

    @property
    def is_mismatch(self) -> bool:
        own_check = self.type == "AssertionError" and not self.in_tvm
        return own_check or bool(_MISMATCH.search(self.message))


def read_symptom(title: str, prose: str, outputs: list[str]) -> Symptom:
    errors = [error for output in outputs for error in _errors(output)] or _errors(prose)
    words = f"{title}\n{prose}"
    if not errors:
        errors = _errors(title) + _quoted_errors(title, prose)
    printed = [text for text in outputs if not _is_log(text)]
    # A signal that was pasted counts; one in prose only if no pasted error says otherwise.
    signal = _signal("\n".join(outputs)) or _signal(title if errors else words)
    if signal and errors and not _signal("\n".join(outputs)) and outputs:
        signal = None
    kind = Kind.CRASH if signal else _kind(errors, title, prose, bool(printed))
    messages = dict.fromkeys(error.message[:_MAX_MESSAGE] for error in errors if error.message)
    return Symptom(
        kind=kind,
        error_type=next((error.type for error in errors if error.type), None)
        or (_named_type(words) if kind is Kind.EXCEPTION else None),
        messages=tuple(messages)[:MAX_MESSAGES],
        signal=signal,
        output="\n".join(printed)[:_MAX_OUTPUT],
    )


def _kind(errors: list[_Error], title: str, prose: str, printed: bool) -> Kind | None:
    if errors:
        return Kind.WRONG_RESULT if errors[0].is_mismatch else Kind.EXCEPTION
    for text in (title, prose):
        if _named_type(text) not in (None, "AssertionError"):
            return Kind.EXCEPTION
        for kind, pattern in _KINDS.items():
            if re.search(pattern, text, re.IGNORECASE):
                return kind
    # The script ran to its end, and what it printed is the complaint.
    return Kind.WRONG_RESULT if printed and not _FAILS.search(title) else None


def _signal(text: str) -> str | None:
    text = re.sub(r"\b(no|not|without|instead of)( an?)? \w+( fault)?", "", text)
    return next((s for s, p in _SIGNALS.items() if re.search(p, text, re.I | re.MULTILINE)), None)


def _named_type(text: str) -> str | None:
    names = (
        name for name in re.findall(rf"\b({_CLASS})\b", text) if name not in ("Error", "Exception")
    )
    return next(names, None)


def _is_log(text: str) -> bool:
    environment = re.match(
        r"\W*(OS|TVM|Python|LLVM|Platform|commit)\b[\w ]{0,12}[:=] *\S*\d+\.\d", text, re.I
    )
    failure = re.search(r"^\W*(Traceback \(most|File \")", text, re.MULTILINE) or _signal(text)
    return bool(environment or failure or any(not e.is_mismatch for e in _errors(text)))


def _errors(text: str) -> list[_Error]:
    """The errors that ended a run, without those that were only being handled."""
    lines = [re.sub(r"^E( {2,}|$)", "", line[:4000]).strip() for line in text.split("\n")]
    errors: list[_Error] = []
    in_tvm, previous = False, ""
    for number, line in enumerate(lines):
        source_line = previous.startswith('File "') and re.match(r"(raise|except|assert) ", line)
        previous = line
        if line.startswith(_CHAINED):
            del errors[-1:]
        elif frame := re.match(r'File "([^"]*)"|(\S+\.py):\d+: ', line):
            path = (frame[1] or frame[2] or "").replace("\\", "/")
            in_tvm = bool(re.search(r"(python|-packages)/tvm/(?!testing)", path))
        elif source_line or _WARNING.search(line[:200]) or line.startswith(("FAILED ", "raise ")):
            continue
        elif error := _error_on(line, lines[number + 1 : number + 6]):
            errors.append(_Error(error.type, error.message, in_tvm))
    return errors


def _error_on(line: str, following: list[str]) -> _Error | None:
    match = _ERROR.search(line)
    if match and (match[2] is not None or not match.start()):
        name, message = match[1], _within_quotes(line[: match.start()], match[2] or "")
        while inner := _ERROR.match(message):
            name, message = inner[1], inner[2] or ""
        if name in ("Error", "Exception") and (not message or match.start()):
            return None
        if message.startswith("Traceback"):
            return None  # the class and the message come again under the native frames
        if not message and match[2] is not None:
            message = next((text for text in following if not _NOISE.match(text)), "")
        message = "" if _CONTENTLESS.search(message) else _clean(message)
        return _Error(None if name in ("Error", "Exception") else name, message)
    if found := _CHECK.search(line):
        return _Error(None, _clean(_within_quotes(line[: found.start()], found[1] or found[2])))
    if found := _MISMATCH.match(line):
        return _Error(None, found[0])
    return None


def _within_quotes(before: str, message: str) -> str:
    for mark in ("`", "**", '"'):
        if before.count(mark) % 2:
            return message.partition(mark)[0]
    return message


def _clean(message: str) -> str:
    message = re.sub(r"^\[\d\d:\d\d:\d\d\] \S+:\d+: *", "", message.strip())
    return message.removesuffix("...").strip()


def _quoted_errors(title: str, prose: str) -> list[_Error]:
    """Phrases in quotes or backticks, in a sentence about a failure."""
    phrases = []
    announced = False
    for sentence in re.split(r"(?<=[.!?]) +(?=[A-Z])|\n+", f"{title}\n{prose}"):
        if announced or _FAILS.search(sentence):
            spans = re.findall(r'`([^`]{1,300})`|"([^"]{1,300})"', sentence)
            phrases += [code or quote for code, quote in spans]
        announced = sentence.endswith(":") and bool(_FAILS.search(sentence))
    return [_Error(None, _clean(phrase)) for phrase in phrases if _reads_like_an_error(phrase)]


def _reads_like_an_error(phrase: str) -> bool:
    words = re.findall(r"(?<!\S)[A-Za-z][a-z_]+(?![\w(=./-])", phrase)
    is_code = parse(phrase) is not None and not re.fullmatch(r"[\w ]+", phrase)
    command = re.match(r"(pip|python3?|import|from|git|llvm|cuda|with|for|def) ", phrase)
    return (
        len(words) >= 2
        and len(phrase.split()) >= 3
        and not is_code
        and not command
        and (not _signal(phrase))
    )
