"""A report as a list of its bugs, each with only what may be shown of it.

The comment, the pages, the terminal and the JSON all read Findings through `parts_of`.
"""

from packaging.version import Version

from workers.model.findings import Findings, ReportPart, Run, Verdict
from workers.model.judgement import WORST_FIRST

UNCONFIRMED = "unconfirmed"
"""The status of a failure that only the reporter's expectation holds against TVM."""
STATUSES: tuple[str, ...] = (
    Verdict.REGRESSION,
    Verdict.PRESENT,
    UNCONFIRMED,
    Verdict.NEEDS_HARDWARE,
    Verdict.NEEDS_INFO,
    Verdict.OBSOLETE,
    Verdict.FIXED,
    Verdict.NOT_REPRODUCED,
    Verdict.NOT_A_BUG_REPORT,
)
"""What a label or a badge can say, from the most open to the most settled."""
_MOST_OPERATORS = 3


def parts_of(findings: Findings) -> list[ReportPart]:
    """One part for each bug. A report of a single bug has one part."""
    if findings.parts:
        return [part.but(findings=_publishable(part.findings)) for part in findings.parts]
    shown = _publishable(findings)
    return [ReportPart(what=_subject(shown), findings=shown)]


def status(findings: Findings) -> str:
    """The verdict, or UNCONFIRMED. With several parts it is the status of the most open one."""
    if findings.parts:
        return status(most_open(findings).findings)
    return UNCONFIRMED if is_unconfirmed(findings) else findings.verdict.value


def is_unconfirmed(findings: Findings) -> bool:
    return findings.verdict.reproduced and not findings.blames_tvm


def most_open(findings: Findings) -> ReportPart:
    """The part that is furthest from letting the issue be closed."""
    return min(parts_of(findings), key=lambda part: STATUSES.index(status(part.findings)))


def whole_runs(findings: Findings) -> tuple[Run, ...]:
    """One run for each version and target: that of the part with the worst outcome there."""
    if not findings.parts:
        return findings.runs
    cells: dict[tuple[str, str], list[Run]] = {}
    for part in findings.parts:
        for run in part.findings.runs:
            cells.setdefault((run.version, run.target), []).append(run)
    worst = (min(runs, key=lambda run: WORST_FIRST.index(run.outcome)) for runs in cells.values())
    return tuple(sorted(worst, key=lambda run: Version(run.version)))


def _publishable(findings: Findings) -> Findings:
    """If nothing shows that TVM is at fault, no pass, place or test file of TVM is named."""
    if not is_unconfirmed(findings):
        return findings
    diagnosis = findings.diagnosis and findings.diagnosis.but(locations=(), node="", stack=())
    small = findings.minimized and findings.minimized.but(test_location=None, test_patch=None)
    return findings.but(culprit=None, diagnosis=diagnosis, minimized=small)


def _subject(findings: Findings) -> str:
    """The operators, pass or function that a single bug is about. Empty if none is known."""
    graph = findings.minimized and findings.minimized.graph_after
    if graph and 0 < len(graph.operators) <= _MOST_OPERATORS:
        return ", ".join(dict.fromkeys(graph.operators))
    if findings.culprit and findings.culprit.pass_name:
        return findings.culprit.pass_name
    places = (signature.place.partition(":")[2] for signature in findings.expectation.signatures)
    functions = (*(location.function for location in findings.locations), *places)
    return next(filter(None, functions), "")
