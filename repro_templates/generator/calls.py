"""A Call: one operator with its arguments, for any frontend. Only the standard library is used."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

INPUT, CONSTANT, SHAPE = "input", "constant", "shape"
"""How a tensor reaches its operator. `SHAPE` is the shape of another input, as `Shape` gives it."""
USUAL_OPSET = 18
EXPORTED, UNDECOMPOSED, FX = "exported", "undecomposed", "fx"
"""The ways to import a PyTorch module."""

INDEX = re.compile(r"ind(ex|ices)|target")
"""The name of a tensor that holds positions in another."""
_LONGEST_SHOWN = 8


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    values: tuple[Any, ...]
    """They fill it, over and over."""
    source: str = INPUT
    is_setting: bool = False
    """It tells the operator what to do, as axes or a shape do, and is not data."""
    symbolic: tuple[int, ...] = ()
    """The axes whose extent the importer is not told."""
    special: str = ""
    """The kind of its values, such as `nan`, unless they are ordinary."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def items(self) -> list[Any]:
        return [self.values[n % len(self.values)] for n in range(self.size if self.values else 0)]

    def code(self) -> str:
        """A NumPy expression."""
        if not self.size:
            return f"np.zeros({self.shape}, {self.dtype!r})"
        listed = self.values[: self.size]
        text = literal(list(listed) if self.shape else listed[0])
        array = f"np.array({text}, {self.dtype!r})"
        return array if self.shape in ((), (len(listed),)) else f"np.resize({array}, {self.shape})"

    def __str__(self) -> str:
        if self.is_setting and len(self.shape) < 2 and self.size <= _LONGEST_SHOWN:
            shown = str(self.items if self.shape else self.values[0]).replace(" ", "")
            return shown if self.source == CONSTANT else f"{self.source} {shown}"
        extents = ("?" if axis in self.symbolic else str(n) for axis, n in enumerate(self.shape))
        source = "" if self.source == INPUT else f"{self.source} "
        special = f" with {self.special}" if self.special else ""
        return f"{source}{self.dtype}[{','.join(extents)}]{special}"


@dataclass(frozen=True)
class Parameter:
    """What an operator's schema says of one argument."""

    kind: str
    """`tensor`, `tensors`, `int`, `ints`, `float`, `floats`, `scalar` or `choice`."""
    optional: bool = False
    default: Any = None
    choices: tuple[Any, ...] = ()
    """The values of a `choice`, or the dtypes of a tensor."""
    group: str = ""
    """Tensors of one group change their dtype together."""
    is_setting: bool = False


Parameters = dict[str, Parameter]


@dataclass(frozen=True)
class Call:
    frontend: str
    operator: str
    form: int | str
    """The opset, or the way in which a PyTorch module is imported."""
    arguments: dict[str, Any] = field(default_factory=dict)
    """By the schema's names. The members of a list of tensors are `name.0`, `name.1` and so on."""
    outputs: int = 1

    @property
    def tensors(self) -> dict[str, Tensor]:
        return {name: v for name, v in self.arguments.items() if isinstance(v, Tensor)}

    @property
    def data(self) -> dict[str, Tensor]:
        return {name: each for name, each in self.tensors.items() if not each.is_setting}

    def members(self, name: str) -> list[str]:
        return [each for each in self.arguments if each.partition(".")[0] == name]

    def having(self, arguments: dict[str, Any]) -> Self:
        return replace(self, arguments=self.arguments | arguments)

    def without(self, name: str) -> Self:
        return replace(self, arguments={k: v for k, v in self.arguments.items() if k != name})

    def dumps(self) -> str:
        """The same text for equal calls."""
        return json.dumps(self, default=vars, sort_keys=False, separators=(",", ":"))

    @classmethod
    def loads(cls, text: str) -> Self:
        def value(given: Any) -> Any:
            if not isinstance(given, dict):
                return given
            fields = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
            return Tensor(**fields)  # type: ignore[arg-type]

        fields = json.loads(text)
        return cls(**fields | {"arguments": {k: value(v) for k, v in fields["arguments"].items()}})

    def __str__(self) -> str:
        def data(name: str, tensor: Tensor) -> str:
            is_negative = INDEX.search(name) and any(value < 0 for value in tensor.items)
            return f"{tensor} with negative {name}" if is_negative else str(tensor)

        shown = (
            data(name, v)
            if name in self.data
            else f"{name}={v if name in self.tensors else _tight(v)}"
            for name, v in self.arguments.items()
        )
        form = "" if self.form in (USUAL_OPSET, EXPORTED) else f", {form_name(self.form)}"
        return f"{self.operator}({', '.join(shown)}){form}"


def form_name(form: int | str) -> str:
    return f"opset {form}" if isinstance(form, int) else form


def literal(value: Any) -> str:
    """Python for a number, a string or a list of them."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("nan", "np.nan").replace("inf", "np.inf")
    return repr(value)


def _tight(value: Any) -> str:
    return str(value).replace(", ", ",")


def traits(call: Call) -> set[str]:
    """How a call differs from the plainest one. Two bugs that need the same traits are alike."""
    found = {form_name(call.form)} - {form_name(USUAL_OPSET), EXPORTED}
    for name, value in call.arguments.items():
        found |= set(_of_data(name, value) if name in call.data else _of_setting(name, value))
    found |= {name for name in list(call.data)[1:] if "." not in name}
    data = [tensor for name, tensor in call.data.items() if not INDEX.search(name)]
    if data and all(each.source != INPUT for each in call.tensors.values()):
        found.add("only constants")
    if len({each.shape for each in data}) > 1:
        found.add("unequal shapes")
    if len({each.dtype for each in data} - {"bool"}) > 1:
        found.add("unequal dtypes")
    if any(name.endswith(".2") for name in call.arguments):
        found.add("three or more inputs")
    return found | ({"several outputs"} if call.outputs > 1 else set())


def _of_data(name: str, tensor: Tensor) -> Iterator[str]:
    if INDEX.search(name):
        yield from [f"{name} negative"] * any(value < 0 for value in tensor.items)
        yield from [f"{name} in {tensor.dtype}"] * (tensor.dtype != "int64")
    elif tensor.dtype != "float32":
        yield "integers" if "int" in tensor.dtype else tensor.dtype
    if tensor.source != INPUT:
        yield f"{tensor.source} data"
    if tensor.symbolic:
        yield "a symbolic dimension"
    if tensor.special:
        yield tensor.special
    if not tensor.shape:
        yield "rank 0"
    if not tensor.size:
        yield "an empty tensor"


def _of_setting(name: str, value: Any) -> Iterator[str]:
    yield name
    if isinstance(value, Tensor):
        if value.source != CONSTANT:
            yield f"{name} as {value.source}"
        value = value.items
    if isinstance(value, str | bool):
        yield f"{name}={value}"
        return
    numbers = value if isinstance(value, list) else [value]
    if any(number < 0 for number in numbers):
        yield f"{name} negative"
    if 0 in numbers:
        yield f"{name} with 0"
    if len(set(numbers)) > 1:
        yield f"{name} uneven"
    if not numbers:
        yield f"{name} empty"


def weight(call: Call) -> int:
    """Less for a call that is easier to read."""
    return 1000 * len(traits(call)) + min(999, sum(t.size for t in call.tensors.values()))
