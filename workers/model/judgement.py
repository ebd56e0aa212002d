"""The judge's question and its answer."""

from enum import StrEnum
from typing import Self

from workers.model.case import Kind, Symptom
from workers.model.observation import Flaw
from workers.model.value import Value
from workers.reasons import Sentence


class Outcome(StrEnum):
    REPRODUCED = "reproduced"
    PASSED = "passed"
    INCONCLUSIVE = "inconclusive"


WORST_FIRST = (Outcome.REPRODUCED, Outcome.INCONCLUSIVE, Outcome.PASSED)
"""Of several outcomes, the first of these that occurs stands for them all."""


class Wrong(StrEnum):
    """How a result is wrong."""

    VALUES = "values"
    SHAPE = "shape"
    DTYPE = "dtype"
    STRUCTURE = "structure"
    ASSERTION = "assertion"
    """A check of the script's fails, and we did not see what it compared."""
    OUTPUT = "output"
    """The script checks nothing, and prints what the reporter pasted."""
    ACCEPTED = "accepted"
    """TVM takes an input that the reference refuses."""


class Signature(Value):
    """What identifies a failure across runs and versions."""

    kind: Kind
    type: str = ""
    """The exception's class, the signal, or a member of `Wrong`."""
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
    scripts: tuple[str, ...] = ()
    """The digests of the program and of its ports. `failing_step` is exact only for these."""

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
    """The rule that decided a run's outcome. `workers.reasons.judge.Because` spells each out."""

    # From one run.
    LIMIT = "limit"
    FAILS = "fails"
    REFUSED = "refused"
    GOT_PAST = "got-past"
    INVALID_INPUT = "invalid-input"
    OVERRULED = "overruled"
    DISPUTED = "disputed"
    OTHER_INPUTS = "other-inputs"
    OTHER_FAILURE = "other-failure"
    COMPILES = "compiles"
    NEEDS_DEVICE = "needs-device"
    ROUNDING = "rounding"
    CHECK_HOLDS = "check-holds"
    OTHER_OUTPUT = "other-output"
    SCRIPT_STOPS = "script-stops"
    NO_TVM = "no-tvm"
    NO_CHECK = "no-check"
    RUNS_TO_ITS_END = "runs-to-its-end"
    # From several runs.
    UNCLAIMED = "unclaimed"
    BUILDS_NOTHING = "builds-nothing"
    CHANGES_TVM = "changes-tvm"
    TOO_FEW_RUNS = "too-few-runs"
    TIMED = "timed"


class Judgement(Value):
    outcome: Outcome
    rule: Rule
    summary: Sentence
    """One line for people. It can quote the run, so it is hostile text."""
    signature: Signature | None = None
    obstacle: Obstacle | None = None
    match: Match | None = None
    flaw: Flaw | None = None
    """What is invalid about the input, where that is the obstacle."""

    @classmethod
    def reproduced(cls, rule: Rule, summary: str, signature: Signature) -> Self:
        return cls(outcome=Outcome.REPRODUCED, rule=rule, summary=summary, signature=signature)

    @classmethod
    def passed(cls, rule: Rule, summary: str) -> Self:
        return cls(outcome=Outcome.PASSED, rule=rule, summary=summary)

    @classmethod
    def inconclusive(cls, rule: Rule, summary: str, obstacle: Obstacle) -> Self:
        return cls(outcome=Outcome.INCONCLUSIVE, rule=rule, summary=summary, obstacle=obstacle)

    @property
    def refused(self) -> bool:
        """True if TVM rejects the input on purpose. That counts as passing."""
        return self.rule == Rule.REFUSED
