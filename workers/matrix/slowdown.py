"""A claimed slowdown, judged only as a repeated ratio with its spread."""

import statistics

from workers.matrix.cells import Cell
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Signature
from workers.model.observation import Observation
from workers.trials.lab import Lab

ROUNDS = 5
SLOWER = 1.5
"""Every round must be this much slower than the fastest release, to rise above noise."""


def _seconds(observation: Observation) -> float:
    """Of the compiled code where the script runs any; else of the script, mostly compiling."""
    return max(sum(observation.timings) or observation.seconds, 1e-9)


def _spread(ratios: list[float]) -> str:
    middle = statistics.median(ratios)
    return f"{middle:.2f}× ({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} rounds)"


def measure(lab: Lab, cells: list[Cell], expectation: Expectation) -> list[str]:
    """Rules on the cells that ran to their end. Returns what else the timings showed."""
    timed = [cell for cell in cells if cell.judgement.obstacle == Obstacle.NO_CHECK]
    for number in range(ROUNDS if timed else 0):
        lab.progress(f"Timing, round {number + 1} of {ROUNDS}")
        for cell in timed:  # in turn, so that they share neither cores nor a bad moment
            cell.run(expectation)
    # The first runs, side by side, only warmed up.
    rounds = [
        (cell, [a.observation for a in cell.attempts[1:]])
        for cell in timed
        if all(a.judgement.obstacle == Obstacle.NO_CHECK for a in cell.attempts)
    ]
    if not rounds:
        return []
    fastest, baseline = min(rounds, key=lambda pair: statistics.median(map(_seconds, pair[1])))
    ratios = [
        [_seconds(a) / _seconds(b) for a, b in zip(seen, baseline, strict=True)]
        for _, seen in rounds
    ]
    slowdown = any(min(own) >= SLOWER for own in ratios)
    for (cell, _), own in zip(rounds, ratios, strict=True):
        summary = f"takes {_spread(own)} the time on {fastest.release.version}"
        summary = "the fastest release" if cell is fastest else summary
        if min(own) >= SLOWER:
            signature = Signature(kind=Kind.SLOW)
            cell.ruling = Judgement(
                outcome=Outcome.REPRODUCED, summary=summary, signature=signature
            )
        elif slowdown and statistics.median(own) < (1 + SLOWER) / 2:
            cell.ruling = Judgement(outcome=Outcome.PASSED, summary=summary)
        else:  # all may be equally slow
            cell.ruling = cell.judgement.but(summary=summary)
    notes = [] if slowdown else ["No release tested is clearly slower than another."]
    cell, seen = rounds[-1]
    if all(len(observation.timings) == 2 and observation.timings[0] > 0 for observation in seen):
        within = _spread([observation.timings[1] / observation.timings[0] for observation in seen])
        version = cell.release.version
        notes.append(f"On {version}, the script's second build takes {within} the first's time.")
    return notes
