"""The check of a whole model: what TVM does with each kind of operator in it."""

from enum import StrEnum

from workers.model.diagnosis import Diagnosis
from workers.model.judgement import Signature
from workers.model.minimized import Minimized
from workers.model.value import Value
from workers.reasons import Sentence, quoted
from workers.reasons.check import CheckSays


class Health(StrEnum):
    """What TVM does with a node or a model, the worst first."""

    WRONG = "wrong"
    FAILS = "fails"
    UNSUPPORTED = "unsupported"
    NOT_CHECKED = "not-checked"
    OK = "ok"

    @property
    def rank(self) -> int:
        return list(Health).index(self)

    @property
    def is_fault(self) -> bool:
        return self.rank < Health.NOT_CHECKED.rank


class Checked(Value):
    """The result for one node, or for the whole model, on one release."""

    status: Health
    summary: Sentence
    signature: Signature | None = None


class CheckedOperator(Value):
    operator: str
    status: Health
    """The worst of its nodes'."""
    summary: Sentence
    nodes: int
    affected: int
    """How many of the nodes have that status."""


class ModelProblem(Checked):
    """One fault. Several nodes of one operator may share it."""

    operator: str
    """Empty for a fault that only the whole model shows."""
    node: str = ""
    """The name of the node that `minimized` was made from."""
    nodes: int = 0
    version: str
    """The newest release that shows it."""
    fixed_in: str | None = None
    """The first newer release, among those that were run, on which its nodes are ok."""
    worked_in: str | None = None
    """The newest older release on which they are."""
    minimized: Minimized | None = None
    diagnosis: Diagnosis | None = None

    @property
    def phrase(self) -> str:
        """Such as "`Resize` gives a wrong result"."""
        subject = quoted(self.operator) if self.operator else CheckSays.ONLY_WHOLE()
        return CheckSays[self.status.name](operator=subject)


class ModelCheck(Value):
    version: str
    """The newest release that was run. `operators` and `whole` are about it."""
    operators: tuple[CheckedOperator, ...] = ()
    whole: Checked | None = None
    problems: tuple[ModelProblem, ...] = ()
    """The worst first, and those that a release has fixed last."""
    notes: tuple[Sentence, ...] = ()

    @property
    def open_problems(self) -> list[ModelProblem]:
        return [problem for problem in self.problems if problem.version == self.version]
