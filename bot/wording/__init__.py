"""Chooses from `workers.reasons` what to say of Findings, for the comment, pages and terminal.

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
from bot.wording.history import change_name, effect, search, tried
from bot.wording.minimal import about_the_test, confirmation, reduction
from bot.wording.next_steps import device_instructions, device_run, next_step
from bot.wording.parts import cause, failure, minimal_size
from bot.wording.reviews import (
    ISSUE,
    command_for,
    comparison_headline,
    how_to_run,
    ran_anything,
    remark,
    review_headline,
    what_ran,
)
from bot.wording.runs import OUTCOMES, GridCell, grid, newest_status, step_results, targets
from bot.wording.verdicts import blamed, explanations, headline, labelled, names, part_explanations

__all__ = [
    "ISSUE",
    "OUTCOMES",
    "GridCell",
    "about_the_test",
    "blamed",
    "cause",
    "change_name",
    "command_for",
    "comparison_headline",
    "confirmation",
    "culprit",
    "dependence",
    "device_instructions",
    "device_run",
    "effect",
    "explanations",
    "failure",
    "grid",
    "guilt",
    "headline",
    "how_to_run",
    "kind_of_step",
    "labelled",
    "minimal_size",
    "module_diff",
    "names",
    "newest_status",
    "next_step",
    "node",
    "part_explanations",
    "place",
    "ran_anything",
    "reduction",
    "remark",
    "review_headline",
    "search",
    "step_results",
    "targets",
    "tried",
    "what_ran",
    "workaround",
]
