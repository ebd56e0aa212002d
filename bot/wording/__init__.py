"""Findings in plain sentences, the same in the comment, the pages and the terminal.

Backticks mark code. The sentences quote strangers, so whoever shows one escapes it.
"""

from bot.wording.causes import (
    culprit,
    dependence,
    guilt,
    kind_of_step,
    module_diff,
    node,
    place,
    workaround,
)
from bot.wording.history import SUSPECTS, search, tried
from bot.wording.minimal import confirmation, reduction
from bot.wording.next_steps import device_instructions, device_run, next_step
from bot.wording.runs import OUTCOMES, Cell, Row, grid, newest_status, result, step_results, targets
from bot.wording.verdicts import blamed, explanations, headline, labelled
from workers.sentences import count, quoted

__all__ = [
    "OUTCOMES",
    "SUSPECTS",
    "Cell",
    "Row",
    "blamed",
    "confirmation",
    "count",
    "culprit",
    "dependence",
    "device_instructions",
    "device_run",
    "explanations",
    "grid",
    "guilt",
    "headline",
    "kind_of_step",
    "labelled",
    "module_diff",
    "newest_status",
    "next_step",
    "node",
    "place",
    "quoted",
    "reduction",
    "result",
    "search",
    "step_results",
    "targets",
    "tried",
    "workaround",
]
