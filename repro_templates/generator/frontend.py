"""What the generator needs of a model format, and the script that it writes for a Call."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from random import Random
from typing import Any, Protocol, cast

from repro_templates.generator.calls import Call, Parameters

Arrays = list[Any]
LARGEST_RESULT = 1 << 16


class InvalidCall(Exception):
    """The call breaks a rule of its operator, or has no one right result."""


@dataclass(frozen=True)
class ScriptParts:
    """The parts of a script. The generator runs these very lines, so it publishes what it ran."""

    imports: str
    model: str
    """Makes the model and its `inputs`."""
    convert: str
    """Leaves TVM's module in `mod`."""
    run: str
    """Compiles it. Its last line runs it, and leaves what TVM returns in `result`."""
    returns_tuple: bool


class Frontend(Protocol):
    def seeds(self, operator: str, rng: Random) -> list[Call]:
        """Calls to start from. Some may be invalid."""

    def parameters(self, call: Call) -> Parameters: ...

    def forms(self, call: Call) -> Iterator[Call]:
        """The same call in each opset that changed its operator, or for each importer."""

    def references(self, call: Call) -> Iterator[Arrays]:
        """What each reference computes, the most trusted first. Raises if the call is invalid."""

    def reference_code(self, call: Call) -> str:
        """Lines that leave the right results in `expected`, a list of arrays."""

    def code(self, call: Call) -> ScriptParts: ...

    def warm_up(self) -> None:
        """Do the work that only a first call needs, so that no fork repeats it."""


def frontend_named(name: str) -> Frontend:
    return cast(Frontend, import_module(f"repro_templates.generator.{name}_calls"))


def tolerance(call: Call, expected: Arrays) -> tuple[float, float]:
    """The relative and the absolute difference that rounding cannot explain."""
    dtypes = {*(t.dtype for t in call.tensors.values()), *(a.dtype.name for a in expected)}
    return (5e-2, 5e-2) if "float16" in dtypes else (1e-3, 1e-4)


def script(call: Call, code: ScriptParts, expected: Arrays, signs: bool = False) -> str:
    """A program that fails unless TVM agrees with the reference. `signs` counts those of zeros."""
    return f"{code.imports}\n\n{_steps(call, code, expected, signs)}\n"


def as_test(call: Call, code: ScriptParts, expected: Arrays) -> str:
    """The same program as a test, which both pytest and plain Python run."""
    name = f"test_{call.operator.lower().replace('.', '_').strip('_')}"
    body = textwrap.indent(_steps(call, code, expected, signs=False), "    ")
    return (
        f'{code.imports}\n\n\ndef {name}():\n{body}\n\n\nif __name__ == "__main__":\n    {name}()\n'
    )


def _steps(call: Call, code: ScriptParts, expected: Arrays, signs: bool) -> str:
    rtol, atol = tolerance(call, expected)
    close = f"np.testing.assert_allclose(got, want, rtol={rtol}, atol={atol})"
    equal = "np.testing.assert_array_equal(got, want)"
    lines = [code.model, frontend_named(call.frontend).reference_code(call), code.convert, code.run]
    for position, array in enumerate(expected):
        got = f"result[{position}]" if code.returns_tuple else "result"
        lines += [
            f"got, want = {got}, expected[{position}]",
            'got = got.numpy() if hasattr(got, "numpy") else np.array(got, want.dtype)',
            'assert got.shape == want.shape, f"shape {got.shape}, expected {want.shape}"',
            'assert got.dtype == want.dtype, f"dtype {got.dtype}, expected {want.dtype}"',
            close if array.dtype.kind == "f" else equal,
        ]
    if signs:
        lines.append("np.testing.assert_array_equal(np.signbit(got), np.signbit(want))")
    return "\n".join(lines)
