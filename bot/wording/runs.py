"""The grid of releases and targets, and the outcome of one run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from bot.wording.verdicts import labelled
from repro_templates.compat import DEVICE_KINDS, kind_of
from workers.model.bisection import Step
from workers.model.findings import Findings, Run
from workers.model.judgement import Obstacle, Outcome
from workers.reasons.judge import Seen
from workers.sentences import count, quoted

OUTCOMES = {
    Outcome.REPRODUCED: "fails",
    Outcome.PASSED: "passes",
    Outcome.INCONCLUSIVE: "cannot tell",
}
_ERROR = re.compile(r"[\w.]*(Error|Exception)(:|$)")
_LONG_ERROR = 120


@dataclass(frozen=True)
class Cell:
    """What the grid says of one run."""

    outcome: Outcome
    summary: str
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    versions: str
    cells: list[Cell | None]


def targets(findings: Findings) -> list[str]:
    """The verdict's target first. Code for a device that cannot run on a CPU is no second bug."""
    named = dict.fromkeys(run.target for run in findings.runs)
    on_cpu = {run.outcome for run in findings.runs if run.target == "llvm"}
    if kind_of(findings.target) in DEVICE_KINDS and on_cpu == {Outcome.INCONCLUSIVE}:
        del named["llvm"]
    return sorted(named, key=lambda target: target != findings.target)


def grid(findings: Findings) -> list[Row]:
    """Newest first, with neighbouring versions that behave alike in one row."""
    flaky = any(0 < run.failures < run.attempts for run in findings.runs)
    cells = {(run.version, run.target): _cell(run, flaky) for run in findings.runs}
    columns = targets(findings)
    versions = reversed(dict.fromkeys(run.version for run in findings.runs))
    alike = groupby(versions, key=lambda version: [cells.get((version, t)) for t in columns])
    return [Row(labelled(findings, ", ".join([*group][::-1])), row) for row, group in alike]


def _cell(run: Run, flaky: bool) -> Cell:
    remarks = []
    if flaky and run.outcome != Outcome.INCONCLUSIVE:
        times = run.failures if run.outcome == Outcome.REPRODUCED else run.attempts - run.failures
        remarks.append(f"{times} of {count(run.attempts, 'run')}")
    if run.compiled_only:
        remarks.append("compiled only")
    if run.ported:
        remarks.append("ported")
    if run.obstacle == Obstacle.HARDWARE:
        return Cell(run.outcome, "cannot tell without the device", tuple(remarks))
    return Cell(run.outcome, result(run.outcome, run.summary), tuple(remarks))


def result(outcome: Outcome, summary: str) -> str:
    """An outcome in a few words, with an error as code; a long one ends with its first sentence."""
    if _ERROR.match(summary):
        if len(summary) > _LONG_ERROR:
            summary = re.sub(r"(?<=^.{40})(.*?[\w)]\.) +[A-Z].*", r"\1 …", summary)
        summary = quoted(summary)
    if outcome == Outcome.PASSED and Seen.ROUNDING.matches(summary):
        return "passes; the difference is only rounding"
    if Seen.REFUSES.matches(summary):
        return "refuses it on purpose"
    if outcome == Outcome.PASSED or not summary:
        return OUTCOMES[outcome]
    return summary if outcome == Outcome.REPRODUCED else f"{OUTCOMES[outcome]}: {summary}"


def step_results(steps: Iterable[Step]) -> list[tuple[Step, str]]:
    """The failure is spelled out once, so that the change of outcome stands out."""
    seen, results = set(), []
    for step in steps:
        text = result(step.outcome, step.summary)
        repeated = step.outcome == Outcome.REPRODUCED and text in seen
        results.append((step, OUTCOMES[step.outcome] if repeated else text))
        seen.add(text)
    return results


def newest_status(findings: Findings) -> str:
    """Only for a verdict that is `reproduced`."""
    run = [run for run in findings.runs if run.target == findings.target][-1]
    return labelled(findings, f"{OUTCOMES[run.outcome].capitalize()} on {run.version}.")
