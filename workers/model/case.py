"""A Case: everything needed to run one report."""

import hashlib
from enum import StrEnum
from typing import Literal

from workers.model.value import Blob, Value


class Kind(StrEnum):
    EXCEPTION = "exception"
    WRONG_RESULT = "wrong-result"
    CRASH = "crash"
    HANG = "hang"
    SLOW = "slow"


class Symptom(Value):
    """What the reporter says goes wrong. An empty one claims whatever failure shows."""

    kind: Kind | None = None
    error_type: str | None = None
    """The exception's class without its module, such as `InternalError`."""
    messages: tuple[str, ...] = ()
    """Error texts as the report quotes them, without the class; whole, cut short or a phrase."""
    signal: str | None = None
    """Such as `SIGSEGV`."""
    output: str = ""
    """What the reporter saw their script print, where they pasted it."""
    from_report: bool = False
    """Someone described a failure, so one that they did not describe is not theirs."""


class Program(Value):
    """One Python script. It runs as `__main__` among the Case's files; so do its pytest tests."""

    source: str
    argv: tuple[str, ...] = ()
    env: dict[str, str] = {}
    origin: Literal["report", "driver", "template"] = "report"
    """A driver is code that we wrote around pasted IR; a template is from `repro_templates`."""
    description: str = "the script in the report"
    changes: tuple[str, ...] = ()
    """One sentence for each repair made to what the reporter wrote."""


class CaseFile(Value):
    name: str
    """A relative path in the program's working folder."""
    blob: Blob
    link: str = ""


class Case(Value):
    title: str = ""
    is_bug_report: bool = True
    programs: tuple[Program, ...] = ()
    """Alternatives, likeliest first. The first that shows the symptom is investigated."""
    files: tuple[CaseFile, ...] = ()
    symptom: Symptom = Symptom()
    reported_version: str | None = None
    """As stated, such as `0.25` or `0.28.dev0`; `main` for an undated build from source."""
    reported_target: str = "llvm"
    versions: tuple[str, ...] = ()
    """Confines everything to these releases. Empty means the default matrix."""
    targets: tuple[str, ...] = ()
    """Empty means the reported target and `llvm`."""
    missing: tuple[str, ...] = ()
    """One sentence for each thing the report lacks: the cause, and what to send instead."""
    readings: tuple[str, ...] = ()
    """One sentence for each thing that reading the pasted IR showed, with nothing run."""

    def fingerprint(self) -> str:
        """Equal for two Cases that would run alike; a reworded title changes nothing."""
        return hashlib.sha256(self.model_dump_json(exclude={"title"}).encode()).hexdigest()
