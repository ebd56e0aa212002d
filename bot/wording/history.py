"""The commit search, and changes that were tried."""

from workers.model.bisection import Bisection, TriedChange
from workers.reasons import joined, quoted
from workers.reasons.changes import Headline
from workers.reasons.evidence import Bisected


def search(bisection: Bisection) -> str:
    older, newer = bisection.releases
    entry = Bisected.BROKE if bisection.direction == "broke" else Bisected.FIXED
    found = entry(older=older, newer=newer)
    if bisection.confidence is None:
        return found
    # Rounded down, so that nearly certain never reads as certain.
    return joined(found, Bisected.CONFIDENCE(percent=int(bisection.confidence * 1000) / 10))


def change_name(name: str, sha: str | None) -> str:
    """With its commit, unless the name is the commit."""
    return quoted(name) + (f" (`{sha[:7]}`)" if sha and not sha.startswith(name) else "")


def effect(change: TriedChange) -> str:
    return Headline[change.result.name](change=change_name(change.change, change.sha))


def tried(change: TriedChange) -> str:
    return joined(effect(change), change.summary)
