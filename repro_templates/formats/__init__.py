"""Model formats. Each is a folder here, a line in `FORMATS`, and follows the protocol below."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

FORMATS = ("onnx", "torch", "tflite")

Arrays = list[Any]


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


def oracle(name: str) -> Oracle:
    return cast(Oracle, import_module(f"{__name__}.{name}.reference"))
