"""What a test on a new release changes. Each bug of a report is followed by itself."""

from collections.abc import Collection

from bot import comment
from bot.comment.text import prose
from bot.report_parts import STATUSES, status
from workers.model.findings import Findings, ReportPart, Verdict
from workers.model.judgement import Outcome
from workers.reasons import quoted, series
from workers.reasons.retests import Retested

_LATER_STAGES = ("culprit", "minimized", "diagnosis", "tried", "check")


def versions_run(findings: Findings) -> set[str]:
    return {run.version for part in _parts(findings) for run in part.findings.runs}


def combined(before: Findings, result: Findings) -> tuple[Findings, bool]:
    """The Findings to keep, and whether the verdict of any bug has changed.

    A bug that the new runs did not look at is not thereby fixed, so it stands as it was.
    """
    waiting = _parts(before)
    parts, is_news = [], False
    for part in _parts(result):
        if old := _same_bug(part, waiting):
            waiting.remove(old)
        if old and old.findings.verdict == part.findings.verdict:
            part = part.but(findings=_extended(old.findings, part.findings))
        else:
            is_news = True
        parts.append(part.but(what=part.what or (old.what if old else "")))
    # A bug that had no name is the whole report, which the new parts replace.
    parts += [part for part in waiting if part.what]
    if len(parts) == 1:
        return parts[0].findings, is_news
    parts.sort(key=lambda part: STATUSES.index(status(part.findings)))
    return before.with_parts(parts), is_news


def announcement(findings: Findings, releases: Collection[str]) -> str:
    def passes(part: ReportPart) -> bool:
        passing = {run.version for run in part.findings.runs_with(Outcome.PASSED)}
        return passing >= set(releases)

    bugs = _parts(findings)
    gone = [part for part in bugs if status(part.findings) == Verdict.FIXED and passes(part)]
    left = [part for part in bugs if part not in gone]
    named = ", ".join(releases)
    if not gone:
        news = Retested.CHANGED(releases=named)
    elif left:
        news = Retested.PARTLY_GONE(releases=named, gone=_names(gone), left=_names(left))
    else:
        news = Retested.GONE(releases=named)
    return f"{prose(news)} {comment.headline(findings)}"


def _parts(findings: Findings) -> list[ReportPart]:
    return list(findings.parts or [ReportPart(what="", findings=findings)])


def _same_bug(part: ReportPart, others: list[ReportPart]) -> ReportPart | None:
    """By name. A report that was not split has none, and is known by how it fails."""
    if named := [other for other in others if other.what == part.what]:
        return named[0]
    if part.what:
        return None
    seen = [run.signature for run in part.findings.runs if run.signature]
    alike = (other for other in others if any(r.signature in seen for r in other.findings.runs))
    return next(alike, others[0])


def _extended(before: Findings, result: Findings) -> Findings:
    """A new release that behaves like the last leaves the later stages' work standing."""
    bisection = before.bisection if before.boundary == result.boundary else None
    kept = {name: getattr(before, name) for name in _LATER_STAGES}
    return result.but(bisection=bisection, **kept)


def _names(parts: list[ReportPart]) -> str:
    return series((quoted(part.what) for part in parts), "and")
