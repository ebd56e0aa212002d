"""Slowness, judged only as a repeated ratio with its spread: between releases, or in the script."""

import math
import re
import statistics
from collections.abc import Sequence

from workers.judge.timing import durations, has_ended, ruling, seconds_of
from workers.matrix.cells import Cell
from workers.model.case import Kind
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.model.observation import Observation
from workers.reasons.judge import Seen
from workers.reasons.matrix import Note
from workers.trials.lab import Lab

ROUNDS = 5
SLOWER = 1.5
"""Every round must be this much slower than the fastest release, to rise above noise."""
FAR_SLOWER = 3
"""For a script that times nothing itself, since releases differ a little in everything."""

_TIMER = re.compile(
    r"\b(time|perf_counter|monotonic|process_time|timeit|time_evaluator|benchmark)(_ns)?\("
)


def _spread(ratios: Sequence[float]) -> str:
    middle = statistics.median(ratios)
    return Seen.RATIO(median=middle, least=min(ratios), most=max(ratios), rounds=len(ratios))


def is_in_question(cells: list[Cell], claim: Expectation) -> bool:
    """Where nothing failed: the script times something, or one release takes far longer."""
    if claim.kind not in (None, Kind.SLOW) or (not claim.symptom.from_report and not claim.kind):
        return False
    if cells[0].program.origin != "report" and not claim.kind:
        return False
    if claim.kind or _TIMER.search(cells[0].program.source):
        return True
    unchecked = (cell for cell in cells if cell.judgement.obstacle == Obstacle.NO_CHECK)
    times = [cell.telling.observation.seconds for cell in unchecked] or [0]
    return max(times) > 1 + FAR_SLOWER * min(times)


def measure(lab: Lab, cells: list[Cell], expectation: Expectation) -> list[str]:
    """Rules on the cells that ran to their end. Returns what else the timings showed."""
    timed = [cell for cell in cells if has_ended(cell.judgement)]
    for number in range(ROUNDS if timed else 0):
        lab.progress(f"Timing, round {number + 1} of {ROUNDS}")
        for cell in timed:  # in turn, so that they share neither cores nor a bad moment
            cell.run(expectation, reference=False)
    # The first runs, side by side, only warmed up.
    timed = [cell for cell in timed if all(has_ended(a.judgement) for a in cell.attempts)]
    rounds = [[a.observation for a in cell.attempts[-ROUNDS:]] for cell in timed]
    if not rounds:
        return []
    pasted = durations(expectation.symptom.output)
    times = [[seconds_of(seen, pasted) for seen in own] for own in rounds]
    baseline = min(times, key=statistics.median)
    fastest = timed[times.index(baseline)]
    ratios = [[a / b for a, b in zip(own, baseline, strict=True)] for own in times]
    worst = max(ratios, key=min)
    if min(worst) >= FAR_SLOWER or not _rule_by_gap(timed, rounds, pasted):
        times_itself = expectation.kind or _TIMER.search(cells[0].program.source)
        _rule_by_release(timed, ratios, fastest, SLOWER if times_itself else FAR_SLOWER)
    notes: list[str] = []
    if len(timed) > 1 and not any(cell.outcome == Outcome.PASSED for cell in timed):
        notes += [Note.EQUALLY_SLOW(ratio=_spread(worst))] if min(worst) < SLOWER else []
    if all(len(seen.timings) == 2 and seen.timings[0] > 0 for seen in rounds[-1]):
        within = _spread([seen.timings[1] / seen.timings[0] for seen in rounds[-1]])
        notes.append(Note.SECOND_BUILD(version=timed[-1].release.version, ratio=within))
    return notes


def _rule_by_release(
    cells: list[Cell], ratios: list[list[float]], fastest: Cell, enough: float
) -> None:
    worst = max(map(min, ratios))
    for cell, own in zip(cells, ratios, strict=True):
        slower = Seen.SLOWER(ratio=_spread(own), version=fastest.release.version)
        # Beside a release that takes a thousand times as long, twice as long is no slowdown.
        middle = math.sqrt(worst)
        slow = min(own) >= max(enough, middle)
        fast = worst >= enough and min(own) < middle and statistics.median(own) < worst
        cell.ruling = ruling(Seen.FASTEST() if cell is fastest else slower, slow, fast)


def _rule_by_gap(cells: list[Cell], rounds: list[list[Observation]], pasted: list[float]) -> bool:
    """By the ratio between two timings that the script prints, beside that in the report."""
    if len(pasted) < 2 or (reported := max(pasted) / min(pasted)) < SLOWER:
        return False
    slow, fast = pasted.index(max(pasted)), pasted.index(min(pasted))
    printed = [[durations(seen.stdout) for seen in own] for own in rounds]
    if any(len(times) != len(pasted) for own in printed for times in own):
        return False
    gaps = [[times[slow] / times[fast] for times in own] for own in printed]
    enough = max(SLOWER, math.sqrt(reported))
    if all(min(own) < enough for own in gaps):
        return False
    for cell, own in zip(cells, gaps, strict=True):
        summary = Seen.GAP(ratio=_spread(own), reported=reported)
        cell.ruling = ruling(summary, min(own) >= enough, max(own) < math.sqrt(enough))
    return True
