"""What shows without a click: the verdict, the grid, and where the bug lies."""

from collections.abc import Sequence

from bot import wording
from bot.comment import changes, links
from bot.comment.text import code, prose, table
from bot.duplicates import Duplicate
from workers.model.bisection import TriedChange
from workers.model.case import Case
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.reasons.evidence import Bisected
from workers.reasons.verdicts import Beside, InCell

ICONS = {Outcome.REPRODUCED: "❌", Outcome.PASSED: "✅", Outcome.INCONCLUSIVE: "❔"}
_MOST_BULLETS = 20
_MOST_DUPLICATES = 5


def headline(findings: Findings) -> str:
    commit = wording.blamed(findings)
    verdict = prose(wording.headline(findings, before_commit=bool(commit)))
    return f"**{verdict} {links.commit(commit)}.**" if commit else f"**{verdict}**"


def tried(change: TriedChange, findings: Findings | None = None) -> str:
    """The Findings say which releases are community builds."""
    said = wording.tried(change)
    said = wording.labelled(findings, said) if findings else said
    return f"{changes.ICONS[change.result]} {prose(said)}"


def sentences(items: Sequence[str]) -> str:
    return prose(items[0]) if len(items) == 1 else bullets(items)


def bullets(items: Sequence[str]) -> str:
    lines = [f"- {prose(item)}" for item in items[:_MOST_BULLETS]]
    if len(items) > _MOST_BULLETS:
        lines.append(f"- and {len(items) - _MOST_BULLETS} more")
    return "\n".join(lines)


def grid(findings: Findings) -> str:
    targets = wording.targets(findings)
    if not targets:
        return ""
    rows = [[prose(row.versions), *map(_cell, row.cells)] for row in wording.grid(findings)]
    return table(["TVM", *(code(target, 60) for target in targets)], rows)


def _cell(cell: wording.GridCell | None) -> str:
    if cell is None:
        return InCell.NOT_RUN()
    remarks = f" ({', '.join(cell.remarks)})" if cell.remarks else ""
    return f"{ICONS[cell.outcome]} {prose(cell.summary, 160)}{remarks}"


def diagnosis(findings: Findings) -> str:
    parts = []
    if findings.minimized and findings.minimized.script:
        parts.append(prose(wording.labelled(findings, wording.reduction(findings))))
    # A place says more than a stage. With a module to show, the evidence is folded beside it.
    if (culprit := findings.culprit) and (culprit.pass_name or not findings.locations):
        parts.append(prose(wording.culprit(culprit)))
        parts.append("" if culprit.before else prose(culprit.evidence))
    if (bisection := findings.bisection) and bisection.commit and not wording.blamed(findings):
        parts.append(prose(wording.labelled(findings, wording.search(bisection))))
        parts.append(Bisected.COMMIT(commit=links.commit(bisection.commit)))
    if bisection and bisection.timeouts:
        parts.append(prose(wording.labelled(findings, bisection.evidence)))
    return " ".join(filter(None, parts))


def next_step(case: Case, findings: Findings) -> str:
    if not (step := wording.next_step(case, findings)):
        return ""
    who, what = step
    return f"**Next, for {prose(who)}:** {prose(wording.labelled(findings, what))}"


def duplicates(found: Sequence[Duplicate]) -> str:
    named = [
        f"[#{other.number}]({links.issue_url(other.repository, other.number)})"
        f" ({prose(other.reason)})"
        for other in found[:_MOST_DUPLICATES]
    ]
    return Beside.DUPLICATE(issues=", ".join(named)) if named else ""
