"""The one place where findings are put into words.

Each module is the catalog of one subject. Intake, a stage or `bot.wording` picks an entry and
gives its facts; the comment, the terminal and the pages show the result. No logic reads it.
"""

from workers.reasons.catalog import Catalog, Reason, Sentence, joined, pieces_of
from workers.reasons.phrases import count, pronoun, quoted, series

__all__ = [
    "Catalog",
    "Reason",
    "Sentence",
    "count",
    "joined",
    "pieces_of",
    "pronoun",
    "quoted",
    "series",
]
