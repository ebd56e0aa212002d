"""A Case: everything needed to run one report."""

import hashlib
from enum import StrEnum
from typing import Any, Literal, Self

from pydantic import field_serializer, model_validator

from repro_templates.templates import template_source
from workers.model.value import Blob, Value
from workers.reasons.intake import Described

BETWEEN_OUTPUTS = "\n\f\n"


class Kind(StrEnum):
    EXCEPTION = "exception"
    WRONG_RESULT = "wrong-result"
    CRASH = "crash"
    HANG = "hang"
    SLOW = "slow"


class Symptom(Value):
    """The report's hard tokens. An empty one claims whatever failure shows."""

    kind: Kind | None = None
    """What its errors and signals imply. No adjective sets it."""
    error_type: str | None = None
    """The exception's class without its module, such as `InternalError`."""
    messages: tuple[str, ...] = ()
    """Error texts as the report quotes them, without the class; whole, cut short or a phrase."""
    signal: str | None = None
    """Such as `SIGSEGV`."""
    output: str = ""
    """What the reporter saw their script print: each pasted block that may be that."""
    from_report: bool = False
    """Someone described a failure, so one that they did not describe may not be theirs."""
    recalled: bool = False
    """The messages stand in the title or in a sentence, so they may be from memory."""
    phrases: tuple[str, ...] = ()
    """Other quoted words. One that matches a failure chooses it; the rest rule out nothing."""
    functions: tuple[str, ...] = ()
    """The innermost of TVM's functions in each pasted backtrace, without their classes."""
    names: tuple[str, ...] = ()
    """The words of the prose that may name an operator, a pass or a function, in lower case."""


class Program(Value):
    """One Python script. It runs as `__main__` among the Case's files; so do its pytest tests."""

    source: str = ""
    """The whole script. If there is a `template`, it ends with today's text of that template."""
    template: str | None = None
    """Its name is stored in place of its text, which imports modules of ours that may move."""
    argv: tuple[str, ...] = ()
    env: dict[str, str] = {}
    origin: Literal["report", "driver", "template"] = "report"
    """A driver is code that we wrote around pasted IR; a template is from `repro_templates`."""
    description: str = Described.SCRIPT()
    changes: tuple[str, ...] = ()
    """One sentence for each repair made to what the reporter wrote."""

    @model_validator(mode="before")
    @classmethod
    def _add_template(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and (name := fields.get("template")):
            return fields | {"source": fields.get("source", "") + template_source(name)}
        return fields

    @field_serializer("source")
    def _drop_template(self, source: str) -> str:
        return source.removesuffix(template_source(self.template)) if self.template else source

    def but(self, **changes: object) -> Self:
        """A program whose text has been edited is no longer the template."""
        is_edited = changes.get("source", self.source) != self.source
        return super().but(**changes | ({"template": None} if is_edited else {}))


class CaseFile(Value):
    name: str
    """A relative path in the program's working folder."""
    blob: Blob
    link: str = ""


class Case(Value):
    title: str = ""
    link: str = ""
    """The address of the issue, which its regression test cites."""
    is_bug_report: bool = True
    """A request or a question is run too, but answered only if that gives news."""
    programs: tuple[Program, ...] = ()
    """Alternatives, likeliest first. The first that shows the symptom is investigated."""
    files: tuple[CaseFile, ...] = ()
    symptom: Symptom = Symptom()
    reported_version: str | None = None
    """As stated, such as `0.25` or `0.28.dev0`; `main` for an undated build from source."""
    called_regression: bool = False
    """The report uses that word. It changes no verdict."""
    reported_target: str = "llvm"
    versions: tuple[str, ...] = ()
    """Confines everything to these releases. Empty means the default matrix."""
    targets: tuple[str, ...] = ()
    """Empty means the reported target and `llvm`."""
    posted_by: str = ""
    """The login of whoever posted the script, if not the reporter."""
    missing: tuple[str, ...] = ()
    """One sentence for each thing the report lacks: the cause, and what to send instead."""
    readings: tuple[str, ...] = ()
    """One sentence for each thing that reading the pasted IR showed, with nothing run."""

    def fingerprint(self) -> str:
        """Equal for two Cases that would run alike; a reworded title changes nothing."""
        return hashlib.sha256(self.model_dump_json(exclude={"title", "link"}).encode()).hexdigest()
