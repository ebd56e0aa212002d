"""The table of stages. To add one, write its package and give it a row."""

from collections.abc import Callable
from enum import StrEnum
from pkgutil import resolve_name
from typing import Any, Self


class Stage(StrEnum):
    """An investigation runs the automatic stages in this order.

    A row holds the name, the queue, the function, the setting with the time budget, the text
    that the comment shows meanwhile, whether it runs unasked, and whether it takes a slowdown.
    """

    # fmt: off
    MATRIX = ("matrix", "verdict", "workers.engine:survey",
              "run_seconds", "Running it again", True, True)
    MINIMIZE = ("minimize", "minimize", "workers.engine:shrink",
                "minimize_seconds", "Minimizing", True, False)
    LOCATE = ("locate", "minimize", "workers.locate:locate",
              "minimize_seconds", "Looking for where it goes wrong", True, True)
    BISECT = ("bisect", "bisect", "workers.bisect.stages:find_cause",
              "bisect_seconds", "Looking for the cause", True, True)
    OTHER_PROBLEMS = ("other-problems", "minimize", "workers.check.stages:count_other_problems",
                      "minimize_seconds", "Checking the rest of the model", True, False)
    CHECK = ("check", "minimize", "workers.check.stages:check_on_request",
             "check_seconds", "Checking every node of the model", False, True)
    TRY = ("try", "bisect", "workers.changes.try_change:try_patch",
           "bisect_seconds", "Trying a change", False, False)
    # fmt: on

    queue: str
    _function: str
    budget: str
    pending: str
    automatic: bool
    takes_slowdown: bool

    def __new__(cls, name: str, *row: Any) -> Self:
        stage = str.__new__(cls, name)
        stage._value_ = name
        stage.queue, stage._function, stage.budget, stage.pending = row[:4]
        stage.automatic, stage.takes_slowdown = row[4:]
        return stage

    @property
    def function(self) -> Callable[..., Any]:
        """From an Order and a Lab to what the stage found. Imported late, for a quick verdict."""
        function: Callable[..., Any] = resolve_name(self._function)
        return function

    def seconds(self, settings: object) -> float:
        return float(getattr(settings, self.budget))
