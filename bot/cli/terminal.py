"""The result at a terminal. Rich is given Text objects, so a report cannot inject its markup."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console, Group, RenderableType
from rich.rule import Rule
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from bot import wording
from bot.artifacts import downloads
from bot.cli.output import COMMENT
from bot.comment.text import printable, spans
from bot.report_parts import parts_of
from workers.model.bisection import Bisection, Commit, Step
from workers.model.case import Case
from workers.model.diagnosis import Diagnosis
from workers.model.findings import Findings, ReportPart
from workers.model.judgement import Outcome
from workers.reasons import joined, quoted
from workers.reasons.evidence import Bisected
from workers.reasons.titles import Heading, Title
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
    parts = parts_of(findings)
    yield _text(wording.headline(findings), "bold")
    yield from _explanations(wording.explanations(case, findings))
    if findings.parts:
        yield _table_of_parts(parts)
    for part in parts:
        if findings.parts:
            yield Rule(_text(wording.names([part])), align="left")
            yield _text(wording.headline(part.findings), "bold")
            yield from _explanations(wording.part_explanations(case, findings, part))
        yield from _evidence(part.findings, saved=bool(out), steps=steps)
    for change in findings.tried:
        if change.steps:
            yield _steps(findings, change.steps)
        yield _say(findings, wording.tried(change))
    if out:
        names = dict.fromkeys("".join(n.partition("/")[:2]) for n in downloads(case, findings))
        yield _text(Title.SAVED(folder=quoted(str(out)), files=", ".join([*names, COMMENT])))


def _explanations(sentences: Sequence[str]) -> Iterator[RenderableType]:
    if sentences:
        yield Group(*(_text(f"- {each}" if sentences[1:] else each) for each in sentences))


def _table_of_parts(parts: Sequence[ReportPart]) -> Table:
    table = _table(Heading.PART(), Heading.VERDICT(), Heading.PLACE(), Heading.MINIMAL())
    for part in parts:
        bug, commit = part.findings, wording.blamed(part.findings)
        verdict = wording.headline(bug, before_commit=bool(commit))
        places = [wording.place(place, short=True) for place in bug.locations[:1]]
        cells = (
            wording.names([part]),
            f"{verdict} `{commit.sha[:10]}`." if commit else verdict,
            joined(*places, wording.cause(bug), separator=". "),
            wording.minimal_size(bug),
        )
        table.add_row(*map(_text, cells))
    return table


def _evidence(findings: Findings, *, saved: bool, steps: bool) -> Iterator[RenderableType]:
    """All that is known of one bug. A long script is not printed if it was `saved`."""
    if findings.runs:
        yield _grid(findings)
    if findings.program and (changes := findings.program.changes):
        yield _say(findings, Title.SCRIPT_CHANGES(), *(f"- {change}" for change in changes))
    if culprit := findings.culprit:
        yield _say(findings, wording.culprit(culprit), wording.guilt(culprit))
    if diagnosis := findings.diagnosis:
        yield from (_say(findings, *lines) for lines in _diagnosis(diagnosis))
    if bisection := findings.bisection:
        if steps and bisection.steps:
            yield _steps(findings, bisection.steps)
        details = [*_commits(bisection)]
        details.insert(0 if bisection.timeouts else len(details), bisection.evidence)
        yield _say(findings, wording.search(findings), *details)
    if minimized := findings.minimized:
        confirmed = wording.confirmation(minimized) if minimized.script else ""
        yield _say(findings, wording.reduction(findings), confirmed)
        if minimized.script and (not saved or minimized.script.count("\n") <= _LONGEST_SCRIPT):
            script = printable(minimized.script).rstrip()
            yield Syntax(script, "python", theme="ansi_dark", word_wrap=True)


def _say(findings: Findings, *sentences: str) -> Group:
    return Group(*(_text(wording.labelled(findings, each)) for each in sentences if each))


def _diagnosis(diagnosis: Diagnosis) -> Iterator[list[str]]:
    if places := [f"- {wording.place(one)}. {one.evidence}" for one in diagnosis.locations]:
        yield [Title.WHERE_ON(version=diagnosis.version), *places, wording.node(diagnosis)]
    if frames := [f"  {wording.place(frame)}" for frame in diagnosis.stack]:
        yield [f"{Title.STACK()}:", *frames]
    if diagnosis.conditions:
        workaround = wording.workaround(diagnosis)
        yield [
            wording.dependence(diagnosis.conditions),
            workaround and joined(Title.WORKAROUND(), workaround),
        ]


def _grid(findings: Findings) -> Table:
    table = _table(Heading.VERSION(), *wording.targets(findings))
    for row in wording.grid(findings):
        table.add_row(_text(row.versions), *map(_cell, row.cells))
    return table


def _cell(cell: wording.GridCell | None) -> Text:
    if cell is None:
        return Text(InCell.NOT_RUN(), "dim")
    remarks = f" ({', '.join(cell.remarks)})" if cell.remarks else ""
    return Text.assemble(_MARKS[cell.outcome], _text(cell.summary), (remarks, "dim"))


def _steps(findings: Findings, steps: tuple[Step, ...]) -> Table:
    table = _table(Heading.STEP(), Heading.BUILD(), Heading.OUTCOME(), Heading.TIME())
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
