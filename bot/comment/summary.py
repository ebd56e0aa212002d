"""What shows without a click: the verdict, the grid, and where the bug lies."""

from collections.abc import Sequence

from bot import wording
from bot.comment import causes, changes, links
from bot.comment.text import code, prose, table
from bot.duplicates import Duplicate
from bot.report_parts import status
from workers.model.bisection import TriedChange
from workers.model.case import Case
from workers.model.findings import Findings, ReportPart, Verdict
from workers.model.judgement import Outcome
from workers.reasons.evidence import Bisected
from workers.reasons.parts import Several
from workers.reasons.titles import Heading, Title
from workers.reasons.verdicts import Beside, InCell

ICONS = {Outcome.REPRODUCED: "❌", Outcome.PASSED: "✅", Outcome.INCONCLUSIVE: "❔"}
_STATUS_ICONS: dict[str, str] = {
    Verdict.REGRESSION: "❌",
    Verdict.PRESENT: "❌",
    Verdict.FIXED: "✅",
    Verdict.NOT_REPRODUCED: "✅",
}
_MOST_BULLETS = 20
_MOST_DUPLICATES = 5


def headline(findings: Findings) -> str:
    return f"**{_verdict(findings)}**"


def _verdict(findings: Findings) -> str:
    commit = wording.blamed(findings)
    verdict = prose(wording.headline(findings, before_commit=bool(commit)))
    return f"{verdict} {links.commit(commit)}." if commit else verdict


def table_of_parts(parts: Sequence[ReportPart]) -> str:
    """A row for each bug. A column that is empty in every row is left out."""
    header = (Heading.PART(), Heading.VERDICT(), Heading.PLACE(), Heading.MINIMAL())
    columns = zip(header, *map(_part_row, parts), strict=True)
    titles, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    return table(titles, rows)


def _part_row(part: ReportPart) -> list[str]:
    findings, name = part.findings, prose(wording.names([part]))
    failure = prose(wording.failure(findings), 120)
    where = (*causes.short_links(findings)[:1], prose(wording.cause(findings)))
    return [
        f"{name}: {failure}" if failure else name,
        f"{_STATUS_ICONS.get(status(findings), '❔')} {_verdict(findings)}",
        ". ".join(filter(None, where)),
        prose(wording.minimal_size(findings)),
    ]


def tried(change: TriedChange, findings: Findings | None = None) -> str:
    """What a change did. `findings` tells which releases to label as community builds."""
    said = wording.tried(change)
    said = wording.labelled(findings, said) if findings else said
    return f"{changes.ICONS[change.result]} {prose(said)}"


def sentences(items: Sequence[str]) -> str:
    return prose(items[0]) if len(items) == 1 else bullets(items)


def bullets(items: Sequence[str]) -> str:
    lines = [f"- {prose(item)}" for item in items[:_MOST_BULLETS]]
    if len(items) > _MOST_BULLETS:
        lines.append(f"- {Title.MORE(count=len(items) - _MOST_BULLETS)}")
    return "\n".join(lines)


def grid(findings: Findings) -> str:
    targets = wording.targets(findings)
    if not targets:
        return ""
    rows = [[prose(row.versions), *map(_cell, row.cells)] for row in wording.grid(findings)]
    return table([Heading.VERSION(), *(code(target, 60) for target in targets)], rows)


def _cell(cell: wording.GridCell | None) -> str:
    if cell is None:
        return InCell.NOT_RUN()
    remarks = f" ({', '.join(cell.remarks)})" if cell.remarks else ""
    return f"{ICONS[cell.outcome]} {prose(cell.summary, 160)}{remarks}"


def diagnosis(findings: Findings) -> str:
    parts = []
    if findings.minimized and findings.minimized.script:
        parts.append(prose(wording.labelled(findings, wording.reduction(findings))))
    if (culprit := findings.culprit) and (cause := wording.cause(findings)):
        parts.append(prose(cause))
        # With a module to show, the evidence is folded beside it.
        parts.append("" if culprit.before else prose(culprit.evidence))
    if (bisection := findings.bisection) and bisection.commit and not wording.blamed(findings):
        parts.append(prose(wording.labelled(findings, wording.search(findings))))
        parts.append(Bisected.COMMIT(commit=links.commit(bisection.commit)))
    if bisection and bisection.timeouts:
        parts.append(prose(wording.labelled(findings, bisection.evidence)))
    return " ".join(filter(None, parts))


def next_step(case: Case, findings: Findings) -> str:
    if not (step := wording.next_step(case, findings)):
        return ""
    who, what = step
    return f"**{prose(Title.NEXT(who=who))}** {prose(wording.labelled(findings, what))}"


def duplicates(found: Sequence[Duplicate]) -> str:
    """One sentence for the report, or one for each of its parts that has a duplicate."""
    named: dict[str, list[str]] = {}
    for other in found:
        link = links.issue(other.repository, other.number)
        named.setdefault(other.part, []).append(f"{link} ({prose(other.reason)})")
    return " ".join(
        (Several.DUPLICATE if part else Beside.DUPLICATE)(
            name=code(part), issues=", ".join(issues[:_MOST_DUPLICATES])
        )
        for part, issues in named.items()
    )
