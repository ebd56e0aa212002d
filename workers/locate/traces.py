"""What the probes report of one run. It comes from a sandbox, so it is checked as it is read."""

from typing import Literal, TypeVar

from pydantic import Field, ValidationError

from workers.judge.attempts import Attempt
from workers.judge.strict import judged_error
from workers.model.observation import Frame
from workers.model.value import Value

Report = TypeVar("Report", bound=Value)
Line = tuple[str, str, int]


class Wrapper(Frame):
    """A function of TVM's that is written in Python."""

    native: str = Field("", max_length=200)
    """The native function to which it hands its work, as `sources.txt` names it."""


class Translation(Value):
    """One node that a converter took, or one operator that a rule lowered."""

    operator: str = Field(max_length=200)
    place: Frame
    node: str = Field("", max_length=1000)
    emits: dict[str, int] = {}
    """Relax operators, each with the line that first made one."""
    helpers: dict[str, Frame] = {}
    """The importer's other functions that it called."""
    compute: Wrapper | None = None
    """The TOPI function that it called."""
    declines: bool = False
    """True for a rule that returned its operator as it was."""


class Origins(Value):
    imports: int = 0
    conversions: tuple[Translation, ...] = ()
    """Of the last import."""
    rules: tuple[Translation, ...] = ()
    walker: Frame | None = None
    passes: tuple[Frame, ...] = ()
    """Those that are written in Python."""
    called: tuple[Wrapper, ...] = ()
    """The last functions that the script called, other than those that build a case."""
    lines: tuple[tuple[Frame, tuple[int, ...]], ...] = ()
    failing: str | None = None
    mistyped: str | None = None
    miscomputed: str | None = None
    as_imported: Literal["right", "wrong"] | None = None
    """The imported module's result, when NumPy evaluates it and no lowering has a part in it."""
    mislowered: str | None = Field(None, max_length=200)
    """The first operator that, compiled alone, gives another result than NumPy."""
    detail: str = Field("", max_length=500)

    def of_node(self, node: str | None) -> Translation | None:
        return next((work for work in self.conversions[::-1] if work.node == node), None)

    def lines_run(self) -> set[Line]:
        return {(f.file, f.function, line) for f, lines in self.lines for line in lines}


class Native(Value):
    files: tuple[str, ...] = ()
    """One for each frame that could be placed, innermost first."""
    named: tuple[Frame, ...] = ()
    """Those that have a symbol, innermost last."""


class Intrinsics(Value):
    rules: dict[str, str] = {}
    """By intrinsic, whose table lowers it: the target's, `default`, or none."""
    replaceable: tuple[str, ...] = ()
    """Those that the C library has too."""


class Arithmetic(Value):
    """An answer of one of TVM's analyses that a value of the expression refutes."""

    analysis: str = Field("", max_length=40)
    expression: str = Field("", max_length=200)
    answer: str = Field("", max_length=200)
    value: str = Field("", max_length=200)


class Malformed(Value):
    since: str = Field("", max_length=200)
    """The pass that took a well-formed module and gave the malformed one that is now in use."""


class Planned(Value):
    what: str = Field(max_length=200)
    old: str = Field(max_length=200)
    new: str = Field(max_length=200)


class Variants(Value):
    planned: tuple[Planned, ...] = ()
    fails_later: bool = False
    """The script passed, but its model then failed to compile, to run or to be right."""


def read(kind: type[Report], run: Attempt) -> Report:
    """What the probe of that name said at the run's failure, or else last."""
    name, probes, error = kind.__name__.lower(), run.observation.probes, judged_error(run)
    keys = (f"{name} {error.line if error else 'last'}", f"{name} last", name)
    try:
        return kind.model_validate(next((probes[key] for key in keys if key in probes), {}))
    except ValidationError:
        return kind()
