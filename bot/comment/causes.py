"""Where the bug is and what it depends on: a line each at the top, and the rest folded."""

from bot import wording
from bot.comment import links
from bot.comment.text import block, code, fold, paragraphs, prose, table
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Findings, Verdict
from workers.reasons.evidence import Located
from workers.reasons.titles import Heading, Title

_MOST_CONDITIONS = 30


def short_links(findings: Findings) -> list[str]:
    """Each place, likeliest first, as a link to its line."""
    diagnosis = findings.diagnosis
    return [_link(diagnosis, one, short=True) for one in diagnosis.locations] if diagnosis else []


def where(findings: Findings) -> str:
    if not (diagnosis := findings.diagnosis) or not diagnosis.locations:
        return ""
    first, *others = short_links(findings)
    sentences = (diagnosis.locations[0].evidence, wording.node(diagnosis))
    also = f" {Located.ALSO_SEE(places=' and '.join(others))}" if others else ""
    return f"**{Title.WHERE()}** {first}. {prose(' '.join(sentences))}{also}"


def dependence(findings: Findings) -> str:
    """The conditions and the workaround. They are left out once the bug is fixed."""
    if not (diagnosis := findings.diagnosis) or findings.verdict == Verdict.FIXED:
        return ""
    matters = any(condition.passes for condition in diagnosis.conditions)
    lines = {
        Title.WHEN(): wording.dependence(diagnosis.conditions) if matters else "",
        Title.WORKAROUND(): wording.labelled(findings, wording.workaround(diagnosis)),
    }
    return paragraphs(*(f"**{name}** {prose(text)}" for name, text in lines.items() if text))


def details(findings: Findings) -> str:
    if not (diagnosis := findings.diagnosis):
        return ""
    places = [f"1. {_link(diagnosis, one)}. {prose(one.evidence)}" for one in diagnosis.locations]
    stack = "\n".join(wording.place(frame, as_code=False) for frame in diagnosis.stack)
    rows = [
        [code(one.what), *(", ".join(map(code, side)) for side in (one.fails, one.passes))]
        for one in diagnosis.conditions[:_MOST_CONDITIONS]
    ]
    order = prose(wording.labelled(findings, Located.ORDER(version=diagnosis.version)))
    located = Title.LOCATED_AND_VARIED() if rows else Title.LOCATED()
    header = [Heading.VARIED(), Heading.FAILS_WITH(), Heading.PASSES_WITH()]
    return fold(
        located if places or stack else Title.VARIED(),
        paragraphs(order, "\n".join(places)) if places else "",
        paragraphs(f"{Title.STACK()}:", block(stack)) if stack else "",
        table(header, rows) if rows else "",
    )


def _link(diagnosis: Diagnosis, location: Location, *, short: bool = False) -> str:
    url = links.source_url(diagnosis.version, location)
    return f"[{prose(wording.place(location, short=short))}]({url})"
