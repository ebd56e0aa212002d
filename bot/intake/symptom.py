"""What the reporter says goes wrong."""

import re

from bot.intake.document import Output
from bot.intake.errors import (
    CLASS,
    FAILS,
    Error,
    caught_errors,
    errors_in,
    errors_in_prose,
    quoted_errors,
)
from workers.model.case import Kind, Symptom

MAX_MESSAGES = 5
_MAX_MESSAGE = 1000
_MAX_OUTPUT = 8000

_SIGNALS = {
    "SIGSEGV": r"SIGSEGV|seg(mentation)?[ -]?fault|signal 11\b|(code|status) (139|-11)\b|段错误",
    "SIGFPE": r"SIGFPE|floating[ -]point exception|(code|status) (136|-8)\b",
    "SIGILL": r"SIGILL|illegal (hardware )?instruction",
    "SIGBUS": r"SIGBUS|\bbus error",
    "SIGABRT": r"SIGABRT|\baborted \(core|^aborted$|\d +abort\b|terminate called|double free"
    r"|(code|status) (134|-6)\b|free\(\): invalid|corrupted (size|double)"
    r"|\baborts the (process|int)",
}
_WRONG_VALUES = re.compile(
    r"\b(wrong|incorrect|inconsistent|different|garbage) (\w+ )?(results?|outputs?"
    r"|values|numbers)\b"
    r"|miscompil|\bsilently|(results?|outputs?|values) (differ|(is|are) (wrong|incorrect))",
    re.IGNORECASE,
)
# The most telling words first.
_WORDS = (
    (
        Kind.CRASH,
        r"core dump|\bgdb\b|kills the (process|interp|kernel)|(process|interpreter|kernel) die",
    ),
    (
        Kind.HANG,
        r"\bhang(s|ing|ed)?\b|\bhung\b|never (return|finish|end|terminat|complet|comes? back)"
        r"|(not|n't) (terminate|finish)|infinite loop|endless|forever|dead.?lock|freezes"
        r"|still running after|takes ages|killed it after|(gets?|is) stuck (in|at|on)"
        r"|卡死|卡住|死循环",
    ),
    (Kind.WRONG_RESULT, _WRONG_VALUES.pattern),
    (
        Kind.SLOW,
        r"\bslow(er|down)\b|\b(is|very|too) slow|^\W*slow|\dx longer|times (as long|longer)|变慢"
        r"|(perf|performance|speed|latency|time) (regress|degrad|drop)",
    ),
    (Kind.EXCEPTION, r"\b(raises|throws)\b|\ban (\w+ )?exception|with an (\w+ )?error|报错"),
    (
        Kind.WRONG_RESULT,
        r"(?<!doing )(?<!something )\b(wrong|incorrect|inconsisten|garbage|disagree|diverge)"
        r"|(result|output|value|numeric\w*)s? mismatch|\bdiffer(s|ent modules?)\b|\boff by\b"
        r"|(not|n't) (match|agree|(structurally )?equal|the same)|\bnans?\b|accuracy|不一致|结果"
        r"|assert\w* fails|\b(returns|gives|prints|produces|get) .{1,60}\b(instead of|rather than)"
        r"|(simplif|comput|fold|generat|evaluat)\w+ (correctly|valid)|should (be|give"
        r"|return) [-\d\[(]",
    ),
)
_DENIED = re.compile(
    r"\b(no|not|never|without|instead of|rather than|\w+n't)( an?| any)? "
    r"(seg\w+( fault)?|crash\w*|hang\w*|\w*error\w*|exception|(raise|throw)\w*( an? \w+)?)"
    r"|\bshould (raise|throw)( an?)? \S+",
    re.IGNORECASE,
)
_NOT_PRINTED = re.compile(r"environment|version|\binputs?\b[^.]*$|install|\bconfig", re.IGNORECASE)
_PRINTS = re.compile(r"\b(?:prints?|printed|outputs|I get|we get) `([^`]{1,300})`")


def read_symptom(title: str, prose: str, outputs: list[Output]) -> Symptom:
    log = "\n".join(output.text for output in outputs)
    pasted = [error for output in outputs for error in errors_in(output.text)]
    errors = (
        pasted
        or [error for output in outputs for error in caught_errors(output.lead, output.text)]
        or errors_in_prose(prose)
        or errors_in_prose(title)
        or quoted_errors(f"{title}\n{prose}")
    )
    errors = [error for error in errors if error.type or not _signal(error.message)]
    printed = [output.text for output in outputs if _was_printed(output)]
    printed = printed or [text for text in _PRINTS.findall(prose)[:1] if not errors]
    title, prose = _DENIED.sub("", title), _DENIED.sub("", prose)
    # A signal in prose counts only where no pasted error says otherwise.
    signal = _signal(log if pasted else f"{log}\n{title}\n{prose}")
    kind = Kind.CRASH if signal else _kind(errors, title, prose, log, bool(printed))
    messages = dict.fromkeys(error.message[:_MAX_MESSAGE] for error in errors if error.message)
    error_type = next((error.type for error in errors if error.type), None)
    return Symptom(
        from_report=True,
        kind=kind,
        error_type=error_type
        or (_named_type(f"{title} {prose}") if kind is Kind.EXCEPTION else None),
        messages=tuple(messages)[:MAX_MESSAGES],
        signal=signal,
        output="\n".join(printed)[:_MAX_OUTPUT],
    )


def _kind(errors: list[Error], title: str, prose: str, log: str, printed: bool) -> Kind | None:
    titled = _worded(title)
    if titled in (Kind.HANG, Kind.SLOW) or (errors and _WRONG_VALUES.search(title)):
        return titled or Kind.WRONG_RESULT  # an error beside these is a side remark
    if errors:
        return Kind.WRONG_RESULT if errors[0].is_mismatch else Kind.EXCEPTION
    if "Traceback (most" in log and "KeyboardInterrupt" not in log:
        return Kind.EXCEPTION
    if worded := titled or _worded(prose):
        return worded
    # The script ran to its end, and what it printed is the complaint.
    stops = FAILS.search(title) or re.search(r"crash|exception|abort|\bdies", prose)
    return Kind.WRONG_RESULT if printed and not stops else None


def _worded(text: str) -> Kind | None:
    if _named_type(text) not in (None, "AssertionError"):
        return Kind.EXCEPTION
    return next((kind for kind, words in _WORDS if re.search(words, text, re.IGNORECASE)), None)


def _signal(text: str) -> str | None:
    return next((s for s, p in _SIGNALS.items() if re.search(p, text, re.I | re.MULTILINE)), None)


def _named_type(text: str) -> str | None:
    names = (
        name for name in re.findall(rf"\b({CLASS})\b", text) if name not in ("Error", "Exception")
    )
    return next(names, None)


def _was_printed(output: Output) -> bool:
    text = output.text
    if re.match(r"\W*(OS|TVM|Python|LLVM)\b[\w ]{0,12}[:=] *\S*\d+\.\d+\.", text):
        return False
    if re.search(r'^\W{0,12}(Traceback \(most|File ")', text, re.MULTILINE) or _signal(text):
        return False
    introduced = re.search(
        r"print|output|result|\bg[eo]t\b|gives", output.lead[-80:], re.IGNORECASE
    )
    if _NOT_PRINTED.search(output.lead) and not introduced:
        return False
    return all(error.is_mismatch for error in errors_in(text))
