"""The whole comment, within GitHub's limit."""

from collections.abc import Sequence

from bot import wording
from bot.comment import causes, summary
from bot.comment.evidence import FoldedSections, Room
from bot.comment.text import MARKER, fold, paragraphs, prose
from bot.duplicates import Duplicate
from bot.report_parts import parts_of
from workers.model.case import Case
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.order import Stage
from workers.reasons.evidence import LeftOut
from workers.reasons.parts import Several
from workers.reasons.titles import Footer, Title
from workers.reasons.verdicts import Beside

LIMIT = 65_536
# Logs give way first, then modules and diffs, then the scripts.
_ROOMS = (
    Room(log=3_000, module=8_000, script=24_000),
    Room(log=600, module=8_000, script=24_000),
    Room(log=0, module=8_000, script=24_000),
    Room(log=0, module=0, script=24_000),
    Room(log=0, module=0, script=0),
)
_TOO_LONG = LeftOut.SECTIONS()


def render(
    case: Case,
    findings: Findings,
    *,
    pending: Stage | None = None,
    page_url: str | None = None,
    duplicates: Sequence[Duplicate] = (),
    limit: int = LIMIT,
) -> str:
    parts = parts_of(findings)
    findings = findings if findings.parts else parts[0].findings
    head = f"{MARKER}\n{summary.headline(findings)}"
    footer = _footer(page_url, Footer.AGAIN(), Footer.HELP(), Footer.WRONG())
    decided = [change for change in findings.tried if change.result != Effect.CANNOT_TELL]
    visible = [
        summary.sentences(wording.explanations(case, findings)),
        *([summary.table_of_parts(parts)] if findings.parts else _overview(findings)),
        *(summary.tried(change, findings) for change in decided),
        summary.duplicates(duplicates),
        f"⏳ {Beside.PENDING(stage=pending.pending)}" if pending else "",
        summary.next_step(case, findings),
    ]
    for room in _ROOMS:
        sections = visible + _folded(case, findings, room, page_url)
        comment = paragraphs(head, *sections, footer)
        if len(comment) <= limit:
            return comment
    kept = head
    for section in sections:
        if len(paragraphs(kept, section, _TOO_LONG, footer)) <= limit:
            kept = paragraphs(kept, section)
    return paragraphs(kept, _TOO_LONG, footer)


def _overview(findings: Findings) -> list[str]:
    """The grid of one bug, its cause, its place and its conditions."""
    return [
        summary.grid(findings),
        summary.diagnosis(findings),
        causes.where(findings),
        causes.dependence(findings),
    ]


def _folded(case: Case, findings: Findings, room: Room, page_url: str | None) -> list[str]:
    """With several bugs, all that is known of each is folded into one section."""
    of_report = FoldedSections(case, findings, room, page_url)
    if not findings.parts:
        return of_report.sections()
    of_parts = [
        fold(
            Several.DETAILS(name=wording.names([part])),
            summary.sentences(wording.part_explanations(case, findings, part)),
            *_overview(part.findings),
            *FoldedSections(case, part.findings, room, page_url).sections(),
        )
        for part in parts_of(findings)
    ]
    return of_parts + of_report.tried_changes()


def retracted(reason: str = "", page_url: str | None = None) -> str:
    """What replaces a finding that a maintainer called wrong."""
    return paragraphs(
        f"{MARKER}\n**{Title.RETRACTED()}** {Beside.RETRACTED()}",
        f"> {prose(reason)}" if reason.strip() else "",
        _footer(page_url, Footer.STAYS_RETRACTED(), Footer.HELP()),
    )


def notice(sentence: str) -> str:
    """The comment when there is no verdict to give."""
    footer = _footer(None, Footer.AGAIN(), Footer.HELP())
    return paragraphs(f"{MARKER}\n{prose(sentence)}", footer)


def _footer(page_url: str | None, *hints: str) -> str:
    page = [f"[{Footer.PAGE()}]({page_url})"] if page_url else []
    return f"<sub>{' · '.join([*page, *hints])}</sub>"
