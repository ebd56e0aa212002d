"""The one place where what the workers found is put into words.

Each module is the catalog of one stage. A stage picks an entry and gives its facts; the comment,
the terminal and the pages show the result. Logic asks which entry a reason is, and never reads it.
"""

from workers.reasons.catalog import Catalog, Reason, Sentence

__all__ = ["Catalog", "Reason", "Sentence"]
