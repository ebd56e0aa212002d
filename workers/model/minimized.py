"""The smallest case found, confirmed by a cold run."""

from typing import Self

from pydantic import computed_field

from workers.model.value import Blob, Value
from workers.reasons import Reason, Sentence
from workers.reasons.catalog import joined


class Graph(Value):
    """A model's graph, for drawing. A large one has its `size` and no `operators`."""

    size: int
    """Nodes other than Constant, those in subgraphs too."""
    operators: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """What each of `operators` is called in the reporter's model."""
    edges: tuple[tuple[int, int], ...] = ()
    """Pairs of positions in `operators`."""


class Minimized(Value):
    version: str
    """The release on which it was confirmed to fail."""
    passes_on: str | None = None
    script: str | None = None
    """`repro.py`. None when nothing could be confirmed, and `reason` says why."""
    regression_test: str | None = None
    test_location: str | None = None
    """The file of TVM's that the test would belong in."""
    test_passes_on: str | None = None
    test_notices_spoiled: bool = False
    """True if the test was seen to fail once TVM's result was spoiled."""
    test_patch: str | None = None
    """A diff that adds the test to `test_location`. The test was run inside that file."""
    test_patch_base: str | None = None
    """The commit of TVM's main branch that the diff was made for."""
    model: Blob | None = None
    model_name: str = "model.onnx"
    files: dict[str, Blob] = {}
    """Data too large to write as code, which the script opens by these names."""
    graph_before: Graph | None = None
    graph_after: Graph | None = None
    lines_before: int = 0
    lines_after: int = 0
    reasons: tuple[Sentence, ...] = ()
    """Why it did not shrink, or stopped early."""
    trials: int = 0
    seconds: float = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> str:
        """The `reasons` as one text."""
        return joined(*self.reasons)

    def because(self, *reasons: Reason) -> Self:
        return self.but(reasons=reasons)
