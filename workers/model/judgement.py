"""The judge's question and its answer."""

from enum import StrEnum

from workers.model.case import Kind, Symptom
from workers.model.value import Value
from workers.reasons import Sentence


class Outcome(StrEnum):
    REPRODUCED = "reproduced"
    PASSED = "passed"
    INCONCLUSIVE = "inconclusive"


class Signature(Value):
    """What identifies a failure across runs and versions."""

    kind: Kind
    type: str = ""
    """The exception's class, the signal, or how a result differs."""
    message: str = ""
    """With addresses, paths, numbers and generated names normalized."""
    place: str = ""
    """`file:function` inside TVM."""
    compile_time: bool = False
    """It shows before any compiled code runs, so no device is needed to see it gone."""
    invalid_input: bool = False


class Expectation(Value):
    """The failure to look for: as the reporter told it, and as runs have since shown it."""

    symptom: Symptom = Symptom()
    signatures: tuple[Signature, ...] = ()
    harmless: tuple[Signature, ...] = ()
    """Other errors that the program catches even where the failure shows."""
    refusals: tuple[Signature, ...] = ()
    """Errors by which a newer release refuses on purpose what used to crash or be miscomputed."""
    failing_step: int | None = None
    """How many imports, passes, compilations and runs of the program succeed before the failure."""

    @property
    def vague(self) -> bool:
        """Nothing says yet what the error is, so any error in TVM would do."""
        return not self.signatures and not self.symptom.messages

    @property
    def kind(self) -> Kind | None:
        return self.signatures[0].kind if self.signatures else self.symptom.kind


class Obstacle(StrEnum):
    """Why a run is inconclusive."""

    API = "api"
    PACKAGE = "package"
    FILE = "file"
    HARDWARE = "hardware"
    SCRIPT = "script"
    OTHER_FAILURE = "other-failure"
    LIMIT = "limit"
    NO_CHECK = "no-check"
    INVALID = "invalid-input"


class Match(StrEnum):
    """How well a failure fits the report, the best first."""

    QUOTED = "quoted"
    RELATED = "related"
    """The same class, function or kind of check, in other words."""
    OPEN = "open"
    """The report has no token for it or against it."""


class Rule(StrEnum):
    """The rule that decided a run's outcome."""

    REFUSED = "refused"
    ROUNDING = "rounding"
    GOT_PAST = "got-past"


class Judgement(Value):
    outcome: Outcome
    rule: Rule | None = None
    summary: Sentence
    """One line for people. It can quote the run, so it is hostile text."""
    signature: Signature | None = None
    obstacle: Obstacle | None = None
    match: Match | None = None

    @property
    def refused(self) -> bool:
        """True if TVM rejects the input on purpose. That counts as passing."""
        return self.rule == Rule.REFUSED
