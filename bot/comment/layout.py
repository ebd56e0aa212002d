"""The whole comment, within GitHub's limit."""

from collections.abc import Sequence

from bot import wording
from bot.comment import causes, summary
from bot.comment.evidence import FoldedSections, Room
from bot.comment.text import MARKER, paragraphs, prose
from bot.duplicates import Duplicate
from workers.model.case import Case
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.order import Stage
from workers.reasons.evidence import LeftOut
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
) -> str:
    head = f"{MARKER}\n{summary.headline(findings)}"
    footer = _footer(page_url, "`/repro` runs it again", "`/repro help`", "Wrong? `/repro wrong`")
    decided = [change for change in findings.tried if change.result != Effect.CANNOT_TELL]
    visible = [
        summary.sentences(wording.explanations(case, findings)),
        summary.grid(findings),
        summary.diagnosis(findings),
        causes.where(findings),
        causes.dependence(findings),
        *(summary.tried(change, findings) for change in decided),
        summary.duplicates(duplicates),
        f"⏳ {Beside.PENDING(stage=pending.pending)}" if pending else "",
        summary.next_step(case, findings),
    ]
    for room in _ROOMS:
        sections = visible + FoldedSections(case, findings, room, page_url).sections()
        comment = paragraphs(head, *sections, footer)
        if len(comment) <= LIMIT:
            return comment
    kept = head
    for section in sections:
        if len(paragraphs(kept, section, _TOO_LONG, footer)) <= LIMIT:
            kept = paragraphs(kept, section)
    return paragraphs(kept, _TOO_LONG, footer)


def retracted(reason: str = "", page_url: str | None = None) -> str:
    """What replaces a finding that a maintainer called wrong."""
    return paragraphs(
        f"{MARKER}\n**Retracted.** {Beside.RETRACTED()}",
        f"> {prose(reason)}" if reason.strip() else "",
        _footer(page_url, "It will not come back by itself", "`/repro help`"),
    )


def notice(sentence: str) -> str:
    """The comment when there is no verdict to give."""
    footer = _footer(None, "`/repro` runs it again", "`/repro help`")
    return paragraphs(f"{MARKER}\n{prose(sentence)}", footer)


def _footer(page_url: str | None, *hints: str) -> str:
    page = [f"[Full report]({page_url})"] if page_url else []
    return f"<sub>{' · '.join([*page, *hints])}</sub>"
