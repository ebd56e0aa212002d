"""Slowness, judged only as a repeated ratio with its spread: between releases, or in the script."""

import math
import re
import statistics
from collections.abc import Sequence

from workers.judge.grid.cells import Cell, failing, updated
from workers.judge.grid.survey import Survey
from workers.judge.timing import durations, has_ended, ruling, seconds_of
from workers.model.case import Kind
from workers.model.judgement import Expectation, Obstacle
from workers.model.observation import Observation
from workers.reasons.judge import Seen
from workers.reasons.matrix import Note, Purpose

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


def _is_in_question(cells: list[Cell], claim: Expectation) -> bool:
    """True if the script times something, or if one release takes far longer than another."""
    if claim.kind not in (None, Kind.SLOW) or (not claim.symptom.from_report and not claim.kind):
        return False
    if cells[0].program.origin != "report" and not claim.kind:
        return False
    if claim.kind or _TIMER.search(cells[0].program.source):
        return True
    unchecked = (cell for cell in cells if cell.judgement.obstacle == Obstacle.NO_CHECK)
    times = [cell.seen.seconds for cell in unchecked] or [0]
    return max(times) > 1 + FAR_SLOWER * min(times)


def measure(surveyed: Survey) -> tuple[Survey, list[str]]:
    """Time a program that did not fail, if speed is in question. Returns notes too."""
    claim = surveyed.expectation
    if not _is_in_question(surveyed.cells, claim):
        return surveyed, []
    timed = [cell for cell in surveyed.cells if has_ended(cell.judgement)]
    for number in range(1, ROUNDS + 1):
        purpose = Purpose.TIMING(number=number, rounds=ROUNDS)
        # One after another, so that they share neither the cores nor a bad moment.
        timed = [cell.with_run(claim, purpose, reference=False) for cell in timed]
    cells = updated(surveyed.cells, timed)
    timed = [cell for cell in timed if all(has_ended(a.judgement) for a in cell.attempts)]
    timed, notes = _ruled_by_time(timed, claim) if timed else ([], [])
    cells = updated(cells, timed)
    signatures = tuple(cell.signature for cell in failing(cells)[:1])
    return Survey(cells, claim.but(signatures=signatures)), notes


def _ruled_by_time(cells: list[Cell], claim: Expectation) -> tuple[list[Cell], list[str]]:
    # The first runs, which were made side by side, only warmed up.
    rounds = [[attempt.observation for attempt in cell.attempts[-ROUNDS:]] for cell in cells]
    pasted = durations(claim.symptom.output)
    times = [[seconds_of(seen, pasted) for seen in own] for own in rounds]
    baseline = min(times, key=statistics.median)
    ratios = [[a / b for a, b in zip(own, baseline, strict=True)] for own in times]
    worst = max(ratios, key=min)
    ruled = _ruled_by_gap(cells, rounds, pasted) if min(worst) < FAR_SLOWER else None
    if not ruled:
        times_itself = claim.kind or _TIMER.search(cells[0].program.source)
        fastest = cells[times.index(baseline)]
        ruled = _ruled_by_release(cells, ratios, fastest, SLOWER if times_itself else FAR_SLOWER)
    notes: list[str] = []
    if len(ruled) > 1 and not any(cell.passes for cell in ruled) and min(worst) < SLOWER:
        notes.append(Note.EQUALLY_SLOW(ratio=_spread(worst)))
    if all(len(seen.timings) == 2 and seen.timings[0] > 0 for seen in rounds[-1]):
        within = _spread([seen.timings[1] / seen.timings[0] for seen in rounds[-1]])
        notes.append(Note.SECOND_BUILD(version=cells[-1].version, ratio=within))
    return ruled, notes


def _ruled_by_release(
    cells: list[Cell], ratios: list[list[float]], fastest: Cell, enough: float
) -> list[Cell]:
    worst, ruled = max(map(min, ratios)), []
    for cell, own in zip(cells, ratios, strict=True):
        slower = Seen.SLOWER(ratio=_spread(own), version=fastest.version)
        # Beside a release that takes a thousand times as long, twice as long is no slowdown.
        middle = math.sqrt(worst)
        slow = min(own) >= max(enough, middle)
        fast = worst >= enough and min(own) < middle and statistics.median(own) < worst
        ruled.append(cell.ruled(ruling(Seen.FASTEST() if cell is fastest else slower, slow, fast)))
    return ruled


def _ruled_by_gap(
    cells: list[Cell], rounds: list[list[Observation]], pasted: list[float]
) -> list[Cell] | None:
    """By the ratio between two timings that the script prints, beside that in the report."""
    if len(pasted) < 2 or (reported := max(pasted) / min(pasted)) < SLOWER:
        return None
    slow, fast = pasted.index(max(pasted)), pasted.index(min(pasted))
    printed = [[durations(seen.stdout) for seen in own] for own in rounds]
    if any(len(times) != len(pasted) for own in printed for times in own):
        return None
    gaps = [[times[slow] / times[fast] for times in own] for own in printed]
    enough = max(SLOWER, math.sqrt(reported))
    if all(min(own) < enough for own in gaps):
        return None
    ruled = []
    for cell, own in zip(cells, gaps, strict=True):
        summary = Seen.GAP(ratio=_spread(own), reported=reported)
        ruled.append(cell.ruled(ruling(summary, min(own) >= enough, max(own) < math.sqrt(enough))))
    return ruled
