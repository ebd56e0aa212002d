"""Where the bug is and what it depends on: a line each at the top, and the rest folded."""

from bot import wording
from bot.comment import links
from bot.comment.text import block, code, fold, paragraphs, prose, table
from workers.model.diagnosis import Diagnosis, Location
from workers.model.findings import Findings, Verdict
from workers.reasons.evidence import Located

_MOST_CONDITIONS = 30


def where(findings: Findings) -> str:
    if not (diagnosis := findings.diagnosis) or not diagnosis.locations:
        return ""
    first, *others = (_link(diagnosis, place, short=True) for place in diagnosis.locations)
    sentences = (diagnosis.locations[0].evidence, wording.node(diagnosis))
    also = f" {Located.ALSO_SEE(places=' and '.join(others))}" if others else ""
    return f"**Where:** {first}. {prose(' '.join(sentences))}{also}"


def dependence(findings: Findings) -> str:
    """Of a bug that is fixed, these are of little use."""
    if not (diagnosis := findings.diagnosis) or findings.verdict == Verdict.FIXED:
        return ""
    matters = any(condition.passes for condition in diagnosis.conditions)
    lines = {
        "When": wording.dependence(diagnosis.conditions) if matters else "",
        "Workaround": wording.labelled(findings, wording.workaround(diagnosis)),
    }
    return paragraphs(*(f"**{name}:** {prose(text)}" for name, text in lines.items() if text))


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
    return fold(
        "How it was located" + (", and each variant that was run" if rows else ""),
        paragraphs(order, "\n".join(places)) if places else "",
        paragraphs("On the stack, innermost first:", block(stack)) if stack else "",
        table(["Varied alone", "Fails with", "Passes with"], rows) if rows else "",
    )


def _link(diagnosis: Diagnosis, location: Location, *, short: bool = False) -> str:
    url = links.source_url(diagnosis.version, location)
    return f"[{prose(wording.place(location, short=short))}]({url})"
