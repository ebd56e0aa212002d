"""Has a sandbox take a model apart, and holds the pieces that come back."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from repro_templates.formats import FORMATS
from repro_templates.formats.protocol import INPUTS_FILE
from repro_templates.probes.pieces import INDEX
from workers.errors import BadInput
from workers.judge import judge
from workers.model.case import Program
from workers.model.judgement import Expectation
from workers.model.trial import Build, Trial
from workers.model.value import Value
from workers.porting import port
from workers.reasons.check import CheckStep, NoCheck
from workers.trials.runner import Runner

_FIRST_PASS = {"onnx": "mod = relax.transform.DecomposeOpsForInference()(mod)"}
"""As in each format's template."""


class ModelPiece(Value):
    """A small model that checks one node, and all the nodes that are like it."""

    operator: str = Field(max_length=100)
    node: str = Field(max_length=200)
    """The name of the first of them."""
    nodes: int = Field(0, ge=0)
    """It is 0 for a piece that is only another's `fixed`."""
    helpers: tuple[int, ...] = ()
    """The pieces of the other nodes in it, which work out its shapes and small constants."""
    fixed: int | None = None
    """The same node with fixed sizes, and with constants in place of its helpers."""
    is_helper_only: bool = False
    """An importer folds it away, so a run of it alone may fail for no fault of the model's."""
    obstacle: str = Field("", max_length=300)
    """Why it could not be made."""


class PieceIndex(Value):
    """It comes from a sandbox, so it is hostile data."""

    format: str
    replay: str = ""
    pieces: tuple[ModelPiece, ...] = ()
    obstacle: str = Field("", max_length=300)
    """Why the model could not be taken apart."""

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        if self.pieces and self.replay not in getattr(FORMATS.get(self.format), "replays", ()):
            raise ValueError("unknown format")
        for number, piece in enumerate(self.pieces):
            is_earlier = all(0 <= helper < number for helper in piece.helpers)
            if not is_earlier or not 0 <= (piece.fixed or 0) < len(self.pieces):
                raise ValueError("unknown piece")
        return self


@dataclass(frozen=True)
class SplitModel:
    index: PieceIndex
    saved: dict[str, bytes]

    def files(self, number: int) -> dict[str, bytes]:
        names = (*FORMATS[self.index.format].files, INPUTS_FILE)
        return {name: self.saved.get(f"{number}.{name}", b"") for name in names}

    def size(self, number: int) -> int:
        return sum(map(len, self.files(number).values()))

    @property
    def program(self) -> Program:
        """Runs the piece whose files are beside it. The probes compare its result."""
        replay = FORMATS[self.index.format].replays[self.index.replay]
        lines = ["import numpy as np", replay.imports, "import tvm", "from tvm import relax"]
        lines += [replay.load, replay.feed, replay.call]
        if not replay.call:
            lines += [
                replay.convert.format(flags=""),
                _FIRST_PASS.get(self.index.format, ""),
                "vm = relax.VirtualMachine(tvm.compile(mod, target='llvm'), tvm.cpu())",
                f"vm['main'](*map(tvm.runtime.tensor, {replay.arrays}))",
            ]
        return Program(source="\n".join(filter(None, lines)) + "\n", origin="driver")


def runs_lone_model(program: Program) -> bool:
    return any(program.template == format.template for format in FORMATS.values())


def split_model(runner: Runner, program: Program, version: str) -> SplitModel:
    """Of the first model that the program imports. Raises BadInput if it imports none."""
    runner.lab.progress(CheckStep.SPLITTING())
    seconds = max(runner.lab.settings.run_seconds, runner.budget.left / 2)
    options: JsonValue = {"inputs": "inputs"} if runs_lone_model(program) else {}
    trial = Trial(program=port(program, version), probes={"pieces": options}, seconds=seconds)
    seen = runner.observe(Build(version=version), trial)
    with suppress(ValidationError):
        return SplitModel(PieceIndex.model_validate_json(seen.files.get(INDEX, b"")), seen.files)
    raise BadInput(NoCheck.UNREAD(version=version, cause=judge(seen, Expectation()).summary))
