"""The one place where findings are put into words.

Each module is the catalog of one subject. Intake, a stage or `bot.wording` picks an entry and
gives its facts; the comment, the terminal and the pages show the result. No logic reads it.
"""

from workers.reasons.catalog import Reason, ReasonCatalog, Sentence, joined, pieces_of
from workers.reasons.phrases import count, pronoun, quoted, series

__all__ = [
    "Reason",
    "ReasonCatalog",
    "Sentence",
    "count",
    "joined",
    "pieces_of",
    "pronoun",
    "quoted",
    "series",
]
