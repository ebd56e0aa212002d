"""The commit search, and changes that were tried."""

from workers.model.bisection import Bisection, TriedChange
from workers.reasons.changes import Headline

SUSPECTS = "Suspects, likeliest first, none confirmed by running:"


def search(bisection: Bisection) -> str:
    older, newer = bisection.releases
    what = "It broke" if bisection.direction == "broke" else "It was fixed"
    sure = "" if bisection.confidence is None else f" Confidence: {_percent(bisection.confidence)}."
    return f"{what} between {older} and {newer}.{sure}"


def _percent(share: float) -> str:
    """Rounded down, so that nearly certain never reads as certain."""
    return f"{int(share * 1000) / 10:g}%"


def tried(change: TriedChange) -> str:
    name = f"`{change.change}`" + (
        f" (`{change.sha[:7]}`)" if change.sha and not change.sha.startswith(change.change) else ""
    )
    return f"{Headline[change.result.name](change=name)} {change.summary}".strip()
