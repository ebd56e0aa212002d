"""The commit search, and changes that were tried."""

from workers.model.bisection import TriedChange
from workers.model.findings import Findings
from workers.reasons import joined, quoted
from workers.reasons.changes import Headline
from workers.reasons.evidence import Bisected


def search(findings: Findings) -> str:
    """The two releases between which the commit was looked for."""
    if not (bisection := findings.bisection):
        return ""
    older, newer = bisection.releases
    entry = Bisected.BROKE if bisection.direction == "broke" else Bisected.FIXED
    found = (entry if findings.blames_tvm else Bisected.CHANGED)(older=older, newer=newer)
    if bisection.confidence is None:
        return found
    # Rounded down, so that nearly certain never reads as certain.
    return joined(found, Bisected.CONFIDENCE(percent=int(bisection.confidence * 1000) / 10))


def change_name(name: str, sha: str | None) -> str:
    """The name of a change, followed by its commit unless that is its name."""
    return quoted(name) + (f" (`{sha[:7]}`)" if sha and not sha.startswith(name) else "")


def effect(change: TriedChange) -> str:
    return Headline[change.result.name](change=change_name(change.change, change.sha))


def tried(change: TriedChange) -> str:
    return joined(effect(change), change.summary)
