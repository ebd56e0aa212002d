"""What the `lift` probe saw a script do."""

import ast
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from workers.minimize.graph.model import FormatName
from workers.minimize.orders import chunks
from workers.model.observation import Observation
from workers.model.value import Value


def _literal(code: str) -> str:
    try:
        return repr(ast.literal_eval(code))
    except (SyntaxError, TypeError, RecursionError, MemoryError) as error:
        raise ValueError("not a literal") from error


def _pass_call(code: str) -> str:
    try:
        call = ast.parse(code, mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("not a call") from error
    return (
        ast.unparse(call) if code.startswith(("relax.", "relay.")) else f"tvm.{ast.unparse(call)}"
    )


PassCall = Annotated[str, Field(max_length=1000), AfterValidator(_pass_call)]
Literally = Annotated[str, Field(max_length=10_000), AfterValidator(_literal)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_.]{0,100}$")]


class Recording(Value):
    name: Name
    format: FormatName = "onnx"
    replay: str | None = None
    """Which of the format's. None is the one named as the frontend."""
    frontend: Literal["relax", "relay"] | None = None
    flags: dict[Name, Literally] = {}
    blamed: tuple[int, ...] = ()
    """The nodes that the importer was converting when it raised, outermost first."""
    module_name: str | None = None
    module_text: str | None = None
    types: dict[str, str] = {}
    passes: tuple[PassCall, ...] = ()
    opt_level: int | None = None
    target: Literally | None = None
    """None where nothing was compiled."""
    compiler: str = ""
    """The one of `compat.COMPILERS` that the script called."""
    runs: bool = False

    def variants(self) -> list["Recording"]:
        """With a plain target if that will do; and without the passes, if some were lost."""
        is_tuned = "llvm" in (self.target or "") and self.target != "'llvm'"
        variants = [self.but(target="'llvm'"), self] if is_tuned else [self]
        return [*variants, self.but(passes=())] if self.passes and self.target else variants

    def simpler(self) -> Iterator["Recording"]:
        """With one thing left out."""
        if self.runs:
            yield self.but(runs=False)
        if self.target and not self.runs:
            yield self.but(target=None)
        numbered = list(enumerate(self.passes))
        for gone in [numbered, *chunks(numbered)] if numbered else ():
            yield self.but(passes=tuple(pair[1] for pair in numbered if pair not in gone))
        if self.opt_level is not None:
            yield self.but(opt_level=None)
        for name in self.flags:
            yield self.but(flags={key: value for key, value in self.flags.items() if key != name})


def recordings(observation: Observation) -> list[Recording]:
    try:
        return TypeAdapter(list[Recording]).validate_python(observation.probes.get("lift", []))
    except ValidationError:
        return []
