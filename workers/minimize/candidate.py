"""A Candidate: a script, perhaps with a model beside it, that may show the bug."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from workers.minimize.graph.edits import Edit
from workers.minimize.graph.model import Model
from workers.minimize.recording import Recording
from workers.minimize.script import size

_STEP = "from repro_templates.formats import step as _step; _step.run()\n"
_PRELOAD = "import repro_templates.formats.{}.reducer; "


@dataclass(frozen=True)
class RegressionMaterial:
    """What a test that compares values is written from."""

    stories: tuple[Recording, ...]
    """The steps that the bug needs, and then all that the reporter took."""
    models: tuple[Model, ...]
    """The smallest model with its real values, and then with simplified ones."""
    tolerance: str | None


@dataclass(frozen=True)
class Candidate:
    source: str
    model: Model | None = None
    """What the script finds in the files of its format."""
    edit: Edit | None = None
    """To be made to the model first. Only a trial tells how large the result is."""
    lifted: bool = False
    """We wrote the script. It needs none of the Case's files, and its reference is sound."""
    same_meaning: bool = False
    """It computes and checks what the candidate that it came from did."""
    stops_early: bool = False
    """The bug comes before the kernels are built, so a trial of an edit need not wait for that."""
    built: Model | None = None
    """The model that the script builds in code."""
    spelled_out: str | None = None
    """A longer script to the same effect, which reads better as a test."""
    material: RegressionMaterial | None = None

    @cached_property
    def size(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self.model.outline.size() if self.model else (), size.size(self.source)

    @property
    def is_kept(self) -> bool:
        """Whether only the server that holds its model can run it."""
        return bool(self.model and self.model.outline.kept)

    @property
    def trial_source(self) -> str:
        if not (self.model and (self.edit or self.is_kept)):
            return self.source
        return _PRELOAD.format(self.model.outline.format) + _STEP + self.source

    @property
    def trial_files(self) -> dict[str, bytes]:
        if not self.model:
            return {}
        order = {
            "format": self.model.outline.format,
            "kept": self.model.outline.kept,
            "edit": self.edit,
            "stops_early": self.stops_early and bool(self.edit),
        }
        return {**self.model.files, "step.json": json.dumps(order).encode()}

    @cached_property
    def content(self) -> tuple[str | bytes, ...]:
        """Equal for two candidates that would run alike."""
        return self.source, *self.trial_files.values()


Idea = Iterable[Candidate]
"""Ways to make one change. It is lazy, so one that is skipped costs nothing."""
Pass = Callable[[Candidate], Iterable[Idea]]
