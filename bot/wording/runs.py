"""The grid of releases and targets, and the outcome of one run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from bot.wording.verdicts import labelled
from repro_templates.compat import DEVICE_KINDS, kind_of
from workers.model.bisection import Step
from workers.model.findings import Findings, Run
from workers.model.judgement import Obstacle, Outcome, Rule
from workers.reasons import Reason, count, joined, quoted
from workers.reasons.verdicts import InCell, OnNewest

OUTCOMES = {
    Outcome.REPRODUCED: InCell.FAILS(),
    Outcome.PASSED: InCell.PASSES(),
    Outcome.INCONCLUSIVE: InCell.CANNOT_TELL(),
}
_PASSES_BY = {Rule.ROUNDING: InCell.ROUNDING(), Rule.REFUSED: InCell.REFUSES()}
_LONG_ERROR = 120


@dataclass(frozen=True)
class GridCell:
    """What the grid says of one run."""

    outcome: Outcome
    summary: str
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class GridRow:
    versions: str
    cells: list[GridCell | None]


def targets(findings: Findings) -> list[str]:
    """The columns, with the verdict's target first.

    `llvm` is left out if the script is written for a device and decides nothing on a CPU.
    """
    named = dict.fromkeys(run.target for run in findings.runs)
    on_cpu = {run.outcome for run in findings.runs if run.target == "llvm"}
    if kind_of(findings.target) in DEVICE_KINDS and on_cpu == {Outcome.INCONCLUSIVE}:
        del named["llvm"]
    return sorted(named, key=lambda target: target != findings.target)


def grid(findings: Findings) -> list[GridRow]:
    """Newest first, with neighbouring versions that behave alike in one row."""
    flaky = any(run.is_flaky for run in findings.runs)
    cells = {(run.version, run.target): _cell(run, flaky) for run in findings.runs}
    columns = targets(findings)
    versions = reversed(dict.fromkeys(run.version for run in findings.runs))
    alike = groupby(versions, key=lambda version: [cells.get((version, t)) for t in columns])
    return [
        GridRow(labelled(findings, joined(*[*group][::-1], separator=", ")), row)
        for row, group in alike
    ]


def _cell(run: Run, flaky: bool) -> GridCell:
    remarks: list[str] = []
    if flaky and run.outcome != Outcome.INCONCLUSIVE:
        times = run.failures if run.outcome == Outcome.REPRODUCED else run.attempts - run.failures
        remarks.append(InCell.SHARE(times=times, runs=count(run.attempts, "run")))
    if run.compiled_only:
        remarks.append(InCell.COMPILED_ONLY())
    if run.ported:
        remarks.append(InCell.PORTED())
    if run.obstacle == Obstacle.HARDWARE:
        return GridCell(run.outcome, InCell.NO_DEVICE(), tuple(remarks))
    return GridCell(run.outcome, result_of(run), tuple(remarks))


def result_of(run: Run | Step) -> str:
    """An outcome in a few words. An error that the run raised is shown as code."""
    if run.outcome == Outcome.PASSED and run.rule in _PASSES_BY:
        return _PASSES_BY[run.rule]
    seen = run.summary
    if run.outcome == Outcome.PASSED or not seen:
        return OUTCOMES[run.outcome]
    if isinstance(seen, Reason) and seen.is_quotation:
        seen = quoted(_shortened(seen))
    return seen if run.outcome == Outcome.REPRODUCED else InCell.CANNOT_TELL_BECAUSE(seen=seen)


def _shortened(error: str) -> str:
    """A long error of TVM's is cut after its first sentence."""
    if len(error) <= _LONG_ERROR:
        return error
    return re.sub(r"(?<=^.{40})(.*?[\w)]\.) +[A-Z].*", r"\1 …", error)


def step_results(steps: Iterable[Step]) -> list[tuple[Step, str]]:
    """Each step with its outcome in words. A failure that repeats is quoted only once."""
    seen, results = set(), []
    for step in steps:
        text = result_of(step)
        repeated = step.outcome == Outcome.REPRODUCED and text in seen
        results.append((step, OUTCOMES[step.outcome] if repeated else text))
        seen.add(text)
    return results


def newest_status(findings: Findings) -> str:
    """What a reproduced bug does on the newest release that was run."""
    run = [run for run in findings.runs if run.target == findings.target][-1]
    return labelled(findings, OnNewest[run.outcome.name](version=run.version))
