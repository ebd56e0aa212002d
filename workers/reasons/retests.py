"""What is announced when a new release changes a verdict."""

from workers.reasons.catalog import ReasonCatalog


class Retested(ReasonCatalog):
    CHANGED = "With {releases} the finding has changed."
    GONE = "This no longer reproduces on {releases}."
    PARTLY_GONE = "On {releases} a part of this no longer reproduces: {gone}. That leaves {left}."
