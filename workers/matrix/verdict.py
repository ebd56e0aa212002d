"""From the runs on the reported target, oldest first, to a verdict and a boundary."""

from collections.abc import Sequence
from itertools import pairwise

from workers.model.findings import Run, Verdict
from workers.model.judgement import Obstacle, Outcome


def decide(runs: Sequence[Run], reporters_version: str | None) -> Verdict:
    outcomes = [run.outcome for run in runs]
    if Outcome.REPRODUCED in outcomes:
        since = outcomes[::-1].index(Outcome.REPRODUCED)
        if since == 0:
            return Verdict.REGRESSION if Outcome.PASSED in outcomes else Verdict.PRESENT
        return Verdict.FIXED if Outcome.PASSED in outcomes[-since:] else Verdict.OBSOLETE
    if not runs:
        return Verdict.NEEDS_INFO
    run = most_telling(runs, reporters_version)
    if run.obstacle == Obstacle.HARDWARE:
        return Verdict.NEEDS_HARDWARE
    return Verdict.NOT_REPRODUCED if run.outcome == Outcome.PASSED else Verdict.NEEDS_INFO


def most_telling(runs: Sequence[Run], reporters_version: str | None) -> Run:
    """Where nothing reproduced: the reporter's release, or the newest with the script's API."""
    able = [run for run in runs if run.obstacle != Obstacle.API] or list(runs)
    return next((run for run in able if run.version == reporters_version), able[-1])


def boundary(runs: Sequence[Run]) -> tuple[str, str] | None:
    conclusive = [run for run in runs if run.outcome != Outcome.INCONCLUSIVE]
    changes = [(a.version, b.version) for a, b in pairwise(conclusive) if a.outcome != b.outcome]
    return changes[-1] if changes else None
