"""The result at a terminal. Rich gets Text, never markup, which a report could forge."""

from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console, Group, RenderableType
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from bot import wording
from bot.artifacts import downloads
from bot.cli.output import COMMENT
from bot.comment.text import printable, spans
from workers.model.bisection import Bisection, Commit, Step
from workers.model.case import Case
from workers.model.diagnosis import Diagnosis
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.reasons import joined
from workers.reasons.evidence import Bisected
from workers.reasons.verdicts import InCell

_MARKS = {
    Outcome.REPRODUCED: Text("✗ ", "red"),
    Outcome.PASSED: Text("✓ ", "green"),
    Outcome.INCONCLUSIVE: Text("? ", "yellow"),
}
_LONGEST_SCRIPT = 60


def print_result(case: Case, findings: Findings, out: Path | None, *, steps: bool) -> None:
    console = Console()
    for paragraph in _paragraphs(case, findings, out, steps):
        console.print()
        console.print(paragraph)


def _paragraphs(
    case: Case, findings: Findings, out: Path | None, steps: bool
) -> Iterator[RenderableType]:
    def say(*sentences: str) -> Group:
        return Group(*(_text(wording.labelled(findings, s)) for s in sentences if s))

    yield _text(wording.headline(findings), "bold")
    if explanations := wording.explanations(case, findings):
        yield say(*(f"- {sentence}" if explanations[1:] else sentence for sentence in explanations))
    if findings.runs:
        yield _grid(findings)
    if findings.program and findings.program.changes:
        yield say("Changed in the script:", *(f"- {c}" for c in findings.program.changes))
    if culprit := findings.culprit:
        yield say(wording.culprit(culprit), wording.guilt(culprit))
    if diagnosis := findings.diagnosis:
        yield from (say(*lines) for lines in _diagnosis(diagnosis))
    if bisection := findings.bisection:
        if steps and bisection.steps:
            yield _steps(findings, bisection.steps)
        details = [*_commits(bisection)]
        details.insert(0 if bisection.timeouts else len(details), bisection.evidence)
        yield say(wording.search(bisection), *details)
    for change in findings.tried:
        if change.steps:
            yield _steps(findings, change.steps)
        yield say(wording.tried(change))
    if minimized := findings.minimized:
        confirmed = wording.confirmation(minimized) if minimized.script else ""
        yield say(wording.reduction(findings), confirmed)
        if minimized.script and (not out or minimized.script.count("\n") <= _LONGEST_SCRIPT):
            script = printable(minimized.script).rstrip()
            yield Syntax(script, "python", theme="ansi_dark", word_wrap=True)
    if out:
        saved = downloads(case, findings)
        names = dict.fromkeys("".join(name.partition("/")[:2]) for name in saved)
        yield _text(f"Saved in `{out}`: {', '.join([*names, COMMENT])}")


def _diagnosis(diagnosis: Diagnosis) -> Iterator[list[str]]:
    if places := [f"- {wording.place(one)}. {one.evidence}" for one in diagnosis.locations]:
        yield [
            joined("Where, on ", diagnosis.version, ":", separator=""),
            *places,
            wording.node(diagnosis),
        ]
    if frames := [f"  {wording.place(frame)}" for frame in diagnosis.stack]:
        yield ["The stack, innermost first:", *frames]
    if diagnosis.conditions:
        workaround = wording.workaround(diagnosis)
        yield [
            wording.dependence(diagnosis.conditions),
            workaround and joined("Workaround:", workaround),
        ]


def _grid(findings: Findings) -> Table:
    table = _table("TVM", *wording.targets(findings))
    for row in wording.grid(findings):
        table.add_row(_text(row.versions), *map(_cell, row.cells))
    return table


def _cell(cell: wording.GridCell | None) -> Text:
    if cell is None:
        return Text(InCell.NOT_RUN(), "dim")
    remarks = f" ({', '.join(cell.remarks)})" if cell.remarks else ""
    return Text.assemble(_MARKS[cell.outcome], _text(cell.summary), (remarks, "dim"))


def _steps(findings: Findings, steps: tuple[Step, ...]) -> Table:
    table = _table("Step", "Build", "Outcome", "Time")
    for number, (step, result) in enumerate(wording.step_results(steps), 1):
        outcome = Text.assemble(_MARKS[step.outcome], _text(result))
        label = _text(wording.labelled(findings, step.label))
        table.add_row(str(number), label, outcome, f"{step.seconds:.1f} s")
    return table


def _commits(bisection: Bisection) -> Iterator[str]:
    if bisection.commit:
        yield Bisected.CONFIRMED(commit=_commit(bisection.commit))
    elif bisection.suspects:
        yield Bisected.SUSPECTS()
        for number, suspect in enumerate(bisection.suspects, 1):
            yield f"{number}. {_commit(suspect.commit)}: {suspect.reason}"


def _commit(commit: Commit) -> str:
    number = f"(#{commit.pull_request})"
    named = not commit.pull_request or number in commit.subject
    return f"`{commit.sha[:10]}` {commit.subject}{'' if named else ' ' + number}"


def _table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column in columns:
        table.add_column(_text(column), overflow="fold")
    return table


def _text(sentence: str, style: str = "") -> Text:
    pieces = spans(sentence)
    return Text.assemble(*((piece, "cyan" if code else "") for piece, code in pieces), style=style)
