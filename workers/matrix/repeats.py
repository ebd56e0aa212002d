"""One run may be luck. Repeat what is cheap to repeat, and all that turns out flaky."""

from workers.matrix.cells import Cell, in_parallel
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome
from workers.reasons.judge import Seen
from workers.trials.lab import Lab

SEARCH = 5
"""Runs in which a failure must show before we say that it does not."""
CONFIRM = 3
FLAKY = 20
CHEAP_SECONDS = 10
FLAKY_SECONDS = 90
LUCK = 0.05
"""The highest chance at which "it passes" may still be a flaky failure that stayed away."""


def _repeat(lab: Lab, cells: list[Cell], expected: Expectation, runs: int, seconds: float) -> None:
    def repeat(cell: Cell) -> None:
        affordable = 1 + seconds // max(cell.attempts[0].observation.seconds, 0.01)
        while len(cell.attempts) < min(runs, affordable):
            cell.run(expected)

    in_parallel(lab, repeat, cells)


def look_harder(lab: Lab, cell: Cell, expectation: Expectation) -> None:
    if cell.outcome == Outcome.PASSED:
        _repeat(lab, [cell], expectation, SEARCH, CHEAP_SECONDS)


def _get_past_limit(cell: Cell, expectation: Expectation) -> None:
    """When memory runs out, luck decides whose allocation fails: TVM's, or another library's."""
    for _ in range(SEARCH - 1):
        spent = sum(run.observation.seconds for run in cell.attempts)
        if cell.judgement.obstacle != Obstacle.LIMIT or spent > CHEAP_SECONDS:
            break
        cell.run(expectation)
    if cell.outcome != Outcome.INCONCLUSIVE:
        cell.attempts = [run for run in cell.attempts if run.judgement.obstacle != Obstacle.LIMIT]


def confirm(lab: Lab, cells: list[Cell], expectation: Expectation) -> None:
    """For cells of which at least one reproduced."""
    if expectation.kind == Kind.HANG:
        confirm_hang(lab, cells, expectation)
        return
    in_parallel(lab, lambda cell: _get_past_limit(cell, expectation), cells)
    conclusive = [cell for cell in cells if cell.outcome != Outcome.INCONCLUSIVE]
    newest = max(n for n, cell in enumerate(conclusive) if cell.outcome == Outcome.REPRODUCED)
    # An error of the compiler's seldom depends on luck, so its failing side is check enough.
    sides = 1 if all(signature.compile_time for signature in expectation.signatures) else 2
    _repeat(lab, conclusive[newest : newest + sides], expectation, CONFIRM, CHEAP_SECONDS)
    if all(cell.failures in (0, len(cell.attempts)) for cell in conclusive):
        return
    lab.progress("The failure comes and goes: repeating each version")
    _repeat(lab, conclusive, expectation, FLAKY, FLAKY_SECONDS)
    rate = min(cell.failures / len(cell.attempts) for cell in conclusive if cell.failures)
    for cell in conclusive:
        if cell.outcome == Outcome.PASSED and (1 - rate) ** len(cell.attempts) > LUCK:
            summary = Seen.TOO_FEW_RUNS(runs=len(cell.attempts))
            cell.ruling = Judgement(
                outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=Obstacle.LIMIT
            )


def confirm_hang(lab: Lab, cells: list[Cell], expectation: Expectation) -> None:
    """A hang that was seen under a short limit gets the full one, as it may be slow work."""

    def run_at_length(cell: Cell) -> None:
        cell.attempts.clear()
        cell.run(expectation, seconds=lab.settings.run_seconds)

    *others, newest = [cell for cell in cells if cell.outcome == Outcome.REPRODUCED]
    if newest.telling.observation.seconds < lab.settings.run_seconds:
        lab.progress(f"Giving it {lab.settings.run_seconds:g} s on {newest.release.version}")
        run_at_length(newest)
        if newest.outcome != Outcome.REPRODUCED:
            in_parallel(lab, run_at_length, others)
