"""Findings: what all the runs prove. Each stage fills in its own part."""

from collections.abc import Sequence
from enum import StrEnum

from workers.model.bisection import Bisection, TriedChange
from workers.model.case import Program
from workers.model.check import ModelCheck
from workers.model.diagnosis import Condition, Diagnosis, Location
from workers.model.judgement import Expectation, Obstacle, Outcome, Rule, Signature
from workers.model.minimized import Minimized
from workers.model.value import Value
from workers.reasons import Sentence


class Verdict(StrEnum):
    NOT_A_BUG_REPORT = "not-a-bug-report"
    REGRESSION = "regression"
    PRESENT = "present"
    FIXED = "fixed"
    OBSOLETE = "obsolete"
    NEEDS_HARDWARE = "needs-hardware"
    NOT_REPRODUCED = "not-reproduced"
    NEEDS_INFO = "needs-info"

    @property
    def reproduced(self) -> bool:
        return self in (Verdict.REGRESSION, Verdict.PRESENT, Verdict.FIXED, Verdict.OBSOLETE)


class VerdictRule(StrEnum):
    """The row of the table in `workers.judge.verdict` that gave a verdict."""

    NO_NEWS = "no-news"
    STARTED_FAILING = "started-failing"
    NEWEST_FAILS = "newest-fails"
    STOPPED_FAILING = "stopped-failing"
    NEWER_CANNOT_TELL = "newer-cannot-tell"
    NEEDS_DEVICE = "needs-device"
    OWN_PROGRAM_PASSES = "own-program-passes"
    NOTHING_SHOWN = "nothing-shown"


class Witness(StrEnum):
    """What speaks against TVM, in a report that was reproduced."""

    FAILURE_IN_TVM = "failure-in-tvm"
    """An error, a crash or a hang that arose inside TVM."""
    REFERENCE = "reference"
    TVM_ITSELF = "tvm-itself"
    """Two builds of TVM's disagree on one input, or what it made fails its own checks."""
    OTHER_RELEASE = "other-release"
    OTHER_TARGET = "other-target"
    WITHOUT_PASSES = "without-passes"
    """The check holds once the script's passes and schedule are left out."""
    # With these three, nothing but the reporter's expectation says that TVM is wrong.
    OWN_CHECK = "own-check"
    PASTED_OUTPUT = "pasted-output"
    DELIBERATE_ERROR = "deliberate-error"

    @property
    def is_independent(self) -> bool:
        return self not in (Witness.OWN_CHECK, Witness.PASTED_OUTPUT, Witness.DELIBERATE_ERROR)


class Run(Value):
    """One cell of the version and target grid."""

    version: str
    target: str
    outcome: Outcome
    rule: Rule | None = None
    summary: Sentence = ""
    evidence: tuple[Sentence, ...] = ()
    """The facts that the rule went by."""
    obstacle: Obstacle | None = None
    signature: Signature | None = None
    community: bool = False
    ported: bool = False
    port_diff: str = ""
    compiled_only: bool = False
    """The target's code was generated, and no device ran it."""
    failures: int = 0
    attempts: int = 1
    """`failures` of `attempts` runs reproduced. A flaky case has some, but not all."""
    seconds: float = 0
    log: str = ""
    packages: dict[str, str] = {}

    @property
    def is_flaky(self) -> bool:
        return 0 < self.failures < self.attempts

    @property
    def refused(self) -> bool:
        """True if TVM rejects the input on purpose. That counts as passing."""
        return self.rule == Rule.REFUSED


class Culprit(Value):
    """The pass, or else the stage, in which things go wrong."""

    pass_name: str | None = None
    """Or a schedule primitive, such as `cache_write`."""
    is_primitive: bool = False
    stage: Sentence | None = None
    """Such as `the ONNX importer`, `the code generator` or `the runtime`."""
    version: str
    evidence: Sentence
    before: str = ""
    after: str = ""


class ReportPart(Value):
    """One of several bugs in a report. Its program is the script without the others."""

    what: Sentence
    """The operator, pass or function that it is about."""
    findings: "Findings"


class Findings(Value):
    verdict: Verdict
    rule: VerdictRule | None = None
    target: str = "llvm"
    """The target that the verdict is about."""
    runs: tuple[Run, ...] = ()
    """Oldest version first."""
    boundary: tuple[str, str] | None = None
    """The newest change of outcome: the older release, then the newer."""
    reasons: tuple[Sentence, ...] = ()
    """Sentences that explain the verdict: why it is obsolete, what is missing."""
    notes: tuple[Sentence, ...] = ()
    """Sentences to show beside the verdict, which do not change it."""
    program: Program | None = None
    expectation: Expectation = Expectation()
    witness: Witness | None = None
    culprit: Culprit | None = None
    bisection: Bisection | None = None
    minimized: Minimized | None = None
    diagnosis: Diagnosis | None = None
    check: ModelCheck | None = None
    """What `/repro check` found."""
    tried: tuple[TriedChange, ...] = ()
    parts: tuple[ReportPart, ...] = ()
    """Empty unless the report holds several bugs. The other fields are then the first part's."""

    def with_parts(self, parts: Sequence[ReportPart]) -> "Findings":
        """The report's Findings, after its parts have changed."""
        return parts[0].findings.but(parts=tuple(parts), tried=self.tried)

    @property
    def blames_tvm(self) -> bool:
        """False if it reproduces, yet only the reporter's expectation says that TVM is wrong."""
        return self.witness is None or self.witness.is_independent

    @property
    def locations(self) -> tuple[Location, ...]:
        return self.diagnosis.locations if self.diagnosis else ()

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.diagnosis.conditions if self.diagnosis else ()

    def runs_with(self, outcome: Outcome) -> list[Run]:
        """The runs on the verdict's target with that outcome, oldest first."""
        return [run for run in self.runs if run.target == self.target and run.outcome == outcome]

    @property
    def newest_failing(self) -> Run:
        """Only for a verdict that is `reproduced`."""
        return self.runs_with(Outcome.REPRODUCED)[-1]
