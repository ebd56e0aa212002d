"""What a model format provides. Code outside a sandbox may import this."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Array = Any
Arrays = list[Array]

INPUTS_FILE = "reduced.npz"
KERNEL_BUILDER = "_vmlink"
"""The last and by far the slowest step of Relax's build."""


@dataclass(frozen=True)
class Replay:
    """The code that takes a model in the working folder through one of TVM's importers."""

    imports: str
    """Those that a script ends up not using are dropped."""
    load: str
    """Statements that open the model."""
    convert: str
    """Statements that leave the module in `mod`. `{flags}` stands for the importer's options."""
    expected: str
    """The list of the reference's results."""
    feed: str = f"inputs = dict(np.load({INPUTS_FILE!r}))"
    arrays: str = "inputs.values()"
    call: str = ""
    """Runs the model, where the importer itself compiles it."""
    only_expected: str = ""
    """The result of a model that has one, where that is shorter than the first of `expected`."""
    check: str = (
        "np.testing.assert_allclose(actual, expected, {tolerance})\n"
        "assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)"
    )


@dataclass(frozen=True)
class Format:
    """`FORMAT` in a format's `__init__`, which needs only the standard library."""

    title: str
    suffix: str
    signature: re.Pattern[bytes]
    """Matches the first 512 bytes of such a file."""
    template: str
    """The name of the template that runs a model which came with no script."""
    packages: tuple[str, ...]
    """What it imports beside TVM's own environment."""
    replays: Mapping[str, Replay]
    """By a name that `Reducer.capture` chooses."""
    files: tuple[str, ...]
    """What a Subject is saved as, beside `INPUTS_FILE`. The first is the model."""
    frontends: tuple[str, ...] = ("relax",)
    """What the template takes for `--frontend`."""
    lazy_imports: tuple[str, ...] = ()
    """Slow modules that its packages import only when used. A fork server does so once."""
    code_is_long: bool = False
    """Whether to build a model in code takes so many lines that only the test always does."""
    fed_through: str | None = None
    """A `module:function` to which scripts pass the model's inputs, as its last dict."""


class Reference(NamedTuple):
    """An independent implementation that has loaded a model."""

    name: str
    run: Callable[[Arrays], Arrays]
    """Takes the arguments that TVM's function got, and gives results in the order of TVM's."""


class InvalidInput(Exception):
    """Raised by `Reference.run` for values that the format forbids, such as a stray index."""


class Unspecified(Exception):
    """Raised by `Reference.run` where no one result is right, so that no comparison can fail."""


class Oracle(Protocol):
    """A format's `reference` module. It imports the format's packages only inside functions."""

    IMPORTERS: Mapping[str, str]
    """TVM's importers as `module:function`, each with `relax` or `relay`. The model comes first."""

    def install(self) -> None:
        """Called before the script runs, to smooth over differences between package versions."""

    def versions(self, model: Any) -> dict[str, str]:
        """Of the packages and of the model, for the comment."""

    def flaw(self, model: Any) -> str | None:
        """Why the model is invalid, in the words of the format's own tools. In doubt, None."""

    def references(self, model: Any) -> Iterator[Reference]:
        """Those that can load the model, the most trusted first. None for a random model."""

    def allowance(self, model: Any) -> tuple[float, str]:
        """How many times the usual rounding to allow, and the lowest precision inside it."""

    def only_rounding(
        self, model: Any, inputs: Arrays, outputs: Arrays, run_in_tvm: Callable[[Any], Arrays]
    ) -> bool | None:
        """Whether TVM's outputs differ only as a step, such as Round, magnified a last bit.

        None leaves that to the general test, which moves the inputs by a hair.
        """


class Invalid(Exception):
    """An edit does not give a model that is as valid as the one it started from."""


class Subject(Protocol):
    """A model that is being reduced, together with the values that it is fed."""

    @property
    def format(self) -> str: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Imported:
    """A call of a model's importer. It is recorded before the call, which may fail."""

    frontend: str
    model: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    format: str = "onnx"
    importer: Any = None

    def again(self, model: Any) -> Any:
        """Imports another model in the same way."""
        return self.importer(model, *self.args, **self.kwargs)


@dataclass(frozen=True)
class ImporterCall:
    """What a script handed to one of `Oracle.IMPORTERS`."""

    importer: str
    model: Any
    options: dict[str, Any]
    """The other arguments. `capture` removes those that it has made part of the Subject."""
    inputs: Arrays
    """What TVM's function was called with. Empty if it did not run."""
    feeds: Mapping[str, Any]
    """What the script passed to `Format.fed_through`, by name."""
    is_compared: bool = False
    """Whether the reproduction will have to run a reference."""


@dataclass(frozen=True)
class Reducer:
    """`REDUCER` in a format's `reducer` module. See also `dataflow_edits.reducer`."""

    capture: Callable[[ImporterCall], tuple[Any, str]]
    """The Subject, and the key of its Replay."""
    load: Callable[[Path], Any]
    edits: Sequence[Callable[..., Any]]
    """From Subject to Subject, named as `workers.minimize.graph.edits` proposes them."""
    settle: Callable[[Any, Any], None]
    """Given the edited Subject and the original, completes the first, or raises Invalid."""
    outline: Callable[[Any], dict[str, Any]]
    """The fields of `workers.minimize.graph.model.Outline`."""
    results: Callable[[Any], Arrays | None]
    """The reference's, or None if it refuses the model."""
    producer: Callable[[Any, int], int | None]
    """The position of the node that computes an output."""
    converting: Callable[[Any, Mapping[str, Any]], int | None]
    """The position of the node that a frame of the importer is at, given its local variables."""
