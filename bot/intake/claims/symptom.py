"""The hard tokens of a report: errors, signals, backtraces and output. No adjective counts."""

import re
from collections.abc import Sequence

from bot.intake.claims.errors import (
    CLASS,
    TOO_GENERAL,
    Error,
    caught_errors,
    errors_in,
    errors_in_prose,
    innermost_functions,
    quoted_errors,
)
from bot.intake.claims.operators import OPERATORS
from bot.intake.text.document import Output
from workers.model.case import BETWEEN_OUTPUTS, Kind, Symptom

MAX_MESSAGES = 5
_MAX_MESSAGE = 1000
_MAX_OUTPUT = 8000
_MAX_NAMES = 300

# As shells and runtimes print them.
_SIGNALS = {
    "SIGSEGV": r"SIGSEGV|seg(mentation)?[ -]?fault|signal 11\b|(code|status) (139|-11)\b|段错误",
    "SIGFPE": r"SIGFPE|floating[ -]point exception|(code|status) (136|-8)\b",
    "SIGILL": r"SIGILL|illegal (hardware )?instruction",
    "SIGBUS": r"SIGBUS|\bbus error",
    "SIGABRT": r"SIGABRT|\baborted \(core|^aborted$|\d {1,9}abort\b|terminate called|double free"
    r"|(code|status) (134|-6)\b|free\(\): invalid|corrupted (size|double)",
    "SIGKILL": r"SIGKILL|^killed$|(code|status) 137\b|\boom.kill",
}
_CODE_WORD = re.compile(
    r"`[^`\n]{1,200}`|\b\w{1,40}(?:[._]\w{1,40}){1,8}|\b\w{1,30}[a-z][A-Z]\w{0,40}"
)
_MISMATCH_BODY = re.compile(r"^\W{0,12}Mismatch(ed elements)?: \d", re.MULTILINE)
_SET_OFF = re.compile(rf"(^|`)[\w.]{{0,80}}({CLASS}|Check failed): ", re.MULTILINE)
_DENIED = re.compile(
    rf"(?i:\b(no|not|never|without|instead of|rather than|should \w{{1,9}})|n't)( an?| any)? `?"
    rf"((?i:seg\w{{1,20}}( fault)?)|SIG[A-Z]{{3,4}}|{CLASS})"
)


def read_symptom(
    title: str, prose: str, outputs: list[Output], generated: Sequence[Output] = ()
) -> Symptom:
    log = "\n".join(output.text for output in outputs)
    words = _DENIED.sub("", f"{prose}\n\n{title}")
    pasted = [error for output in outputs for error in errors_in(output.text)]
    errors = [e for e in pasted or errors_in_prose(words) if e.type or not _signal(e.message)]
    # A signal in prose counts only where no pasted error says otherwise.
    signal = _signal(log if pasted else f"{log}\n{words}")
    named = (name for name in re.findall(rf"\b({CLASS})\b", words) if name not in TOO_GENERAL)
    error_type = next((error.type for error in errors if error.type), next(named, None))
    phrases = [e for output in outputs for e in caught_errors(output.lead, output.text)]
    subject = title.rpartition("] ")[2]
    printed = [output.text for output in outputs if _was_printed(output)]
    printed += [output.text for output in generated]
    return Symptom(
        from_report=True,
        kind=Kind.CRASH if signal else _kind(errors, error_type, log or prose),
        error_type=error_type,
        messages=_texts(errors),
        recalled=bool(errors) and not pasted and not _SET_OFF.search(prose),
        phrases=_texts(phrases + quoted_errors(words)) + _texts(caught_errors("", subject)),
        functions=innermost_functions(log or prose),
        names=_names(f"{title}\n{prose}"),
        signal=signal,
        output=BETWEEN_OUTPUTS.join(printed)[:_MAX_OUTPUT],
    )


def _names(prose: str) -> tuple[str, ...]:
    """Words that are written as code or in the manner of code, and the names of operators."""
    code = " ".join(_CODE_WORD.findall(prose))
    words = (word for word in re.findall(r"\w{2,40}", prose) if word in OPERATORS)
    found = {word.lower() for word in (*re.findall(r"[A-Za-z]\w{1,60}", code), *words)}
    return tuple(sorted(found)[:_MAX_NAMES])


def _texts(errors: list[Error]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(e.message[:_MAX_MESSAGE] for e in errors if e.message))[
        :MAX_MESSAGES
    ]


def _kind(errors: list[Error], error_type: str | None, log: str) -> Kind | None:
    if any(error.is_mismatch for error in errors) or (not errors and _MISMATCH_BODY.search(log)):
        return Kind.WRONG_RESULT
    if error_type == "AssertionError" and not any(error.in_tvm for error in errors):
        return None  # without a traceback, it may be TVM's or the script's
    if "KeyboardInterrupt" in log and not errors:
        return Kind.HANG
    return Kind.EXCEPTION if errors or error_type or "Traceback (most" in log else None


def _signal(text: str) -> str | None:
    return next((s for s, p in _SIGNALS.items() if re.search(p, text, re.I | re.MULTILINE)), None)


def _was_printed(output: Output) -> bool:
    """True if the block may be what the script printed. Only a run can show that it is."""
    text = output.text
    if output.lead.lower().startswith("environment") or _signal(text):
        return False
    has_frames = re.search(r'^\W{0,12}(Traceback \(most|File ")', text, re.MULTILINE)
    return not has_frames and all(error.is_mismatch for error in errors_in(text))
