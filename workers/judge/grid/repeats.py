"""One run may be luck, so what is cheap to repeat is repeated, and so is all that proves flaky."""

from dataclasses import replace

from workers.judge.failures import busiest_file, of_ending
from workers.judge.flakiness import THRESHOLD, FailureRate
from workers.judge.grid.cells import Cell, deciding, failing, updated
from workers.judge.grid.evidence import for_each
from workers.model.case import Kind
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome, Rule
from workers.reasons.judge import Seen
from workers.reasons.matrix import Purpose

SEARCH = 5
"""How many runs must pass before we say that a failure does not show."""
CONFIRM = 3
FLAKY = 20
CHEAP_SECONDS = 10
FLAKY_SECONDS = 90


def first_runs(cells: list[Cell], claim: Expectation, purpose: str) -> list[Cell]:
    """One run on each release. A hang that several have is not waited for in full on each."""
    evidence = cells[0].evidence
    full, likeliest = evidence.conditions.run_seconds, (cells[-1].version, evidence.own)
    short = min(evidence.conditions.hang_seconds, full)

    def run(cell: Cell) -> Cell:
        return cell.with_run(claim, purpose, seconds=full if cell.version in likeliest else short)

    def at_length(cell: Cell) -> Cell:
        again = Purpose.AT_LENGTH(seconds=full, version=cell.version)
        return replace(cell, attempts=()).with_run(claim, again, seconds=full)

    cells = for_each(run, cells)
    is_slow = any(cell.seen.ending != "timeout" and cell.seen.seconds > short / 2 for cell in cells)
    if not is_slow:  # Should the newest of them hang, it speaks for the others.
        cells = updated(cells, for_each(at_length, _cut_short(cells, short, full)[-1:]))
    return updated(cells, for_each(at_length, _cut_short(cells, short, full)))


def _cut_short(cells: list[Cell], short: float, full: float) -> list[Cell]:
    """Those stopped at the short limit, unless a newer one hung in that place for the full one."""
    places_that_hang, unsure = set[tuple[int, str]](), list[Cell]()
    for cell in cells[::-1]:
        if cell.seen.ending != "timeout":
            continue
        failure = of_ending(cell.seen)
        is_stuck = failure and not failure.obstacle
        place = (cell.seen.steps, busiest_file(cell.seen.stack)) if is_stuck else None
        if cell.seen.seconds == full and place:
            places_that_hang.add(place)
        elif cell.seen.seconds == short < full and place not in places_that_hang:
            unsure.insert(0, cell)
    return unsure


def look_harder(cells: list[Cell], claim: Expectation) -> list[Cell]:
    """Where nothing fails, repeat the pass that the verdict would rest on."""
    if failing(cells) or not (cell := deciding(cells)).passes:
        return cells
    return updated(cells, _repeated([cell], claim, SEARCH, CHEAP_SECONDS, Purpose.REPEAT()))


def confirm(cells: list[Cell], expectation: Expectation) -> list[Cell]:
    """Repeat the newest failure and the pass after it. If they vary, repeat every release."""
    if expectation.kind == Kind.HANG:
        return cells  # Its first run was given the full limit.
    cells = for_each(lambda cell: _past_a_limit(cell, expectation), cells)
    clear = [cell for cell in cells if cell.outcome != Outcome.INCONCLUSIVE]
    newest = clear.index(failing(clear)[-1])
    # An error of the compiler's seldom depends on luck, so its failing side is check enough.
    sides = 1 if all(signature.compile_time for signature in expectation.signatures) else 2
    checked = clear[newest : newest + sides]
    # Gigabytes do not fill up by luck, and each repeat would fill them again.
    checked = [cell for cell in checked if not (cell.fails and cell.seen.limit == "memory")]
    clear = updated(
        clear, _repeated(checked, expectation, CONFIRM, CHEAP_SECONDS, Purpose.REPEAT())
    )
    if any(0 < cell.failures < len(cell.attempts) for cell in clear):
        clear = _repeated(clear, expectation, FLAKY, FLAKY_SECONDS, Purpose.FLAKY())
        rarest = min(failing(clear), key=lambda cell: cell.failures / len(cell.attempts))
        rate = FailureRate(rarest.failures, len(rarest.attempts))
        clear = [_unless_lucky(cell, rate) for cell in clear]
    return updated(cells, clear)


def _repeated(
    cells: list[Cell], expectation: Expectation, runs: int, seconds: float, purpose: str
) -> list[Cell]:
    """Each cell with that many runs, or with as many as fit into that time."""

    def repeat(cell: Cell) -> Cell:
        affordable = 1 + seconds // max(cell.attempts[0].observation.seconds, 0.01)
        lacking = int(min(runs, affordable)) - len(cell.attempts)
        return cell.with_run(expectation, purpose, lacking) if lacking > 0 else cell

    return for_each(repeat, cells)


def _unless_lucky(cell: Cell, rate: FailureRate) -> Cell:
    """A release passes only if a failure of that rate could hardly have stayed away so long."""
    if not cell.passes or not rate.flaky or rate.confidence(len(cell.attempts)) >= THRESHOLD:
        return cell
    summary = Seen.TOO_FEW_RUNS(runs=len(cell.attempts))
    return cell.ruled(Judgement.inconclusive(Rule.TOO_FEW_RUNS, summary, Obstacle.LIMIT))


def _past_a_limit(cell: Cell, expectation: Expectation) -> Cell:
    """When memory runs out, luck decides whose allocation fails: TVM's, or another library's."""
    while cell.judgement.obstacle == Obstacle.LIMIT and len(cell.attempts) < SEARCH:
        if sum(attempt.observation.seconds for attempt in cell.attempts) > CHEAP_SECONDS:
            break
        cell = cell.with_run(expectation, Purpose.REPEAT())
    if cell.outcome == Outcome.INCONCLUSIVE:
        return cell
    unlimited = (each for each in cell.attempts if each.judgement.obstacle != Obstacle.LIMIT)
    return replace(cell, attempts=tuple(unlimited))
