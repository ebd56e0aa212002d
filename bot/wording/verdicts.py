"""The verdict, and what belongs beside it."""

import re
from collections.abc import Iterable

from packaging.version import InvalidVersion, Version

from workers.model.bisection import Commit
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Outcome
from workers.sentences import quoted


def headline(findings: Findings) -> str:
    """The verdict. Where `blamed` gives a commit, ` by` that commit can replace the full stop."""
    return labelled(findings, _verdict(findings))


def _verdict(findings: Findings) -> str:
    target = "" if findings.target == "llvm" else f" for `{findings.target}`"
    match findings.verdict:
        case Verdict.NOT_A_BUG_REPORT:
            return "This reads as a request or a question, and there is no news for it."
        case Verdict.NEEDS_INFO:
            return "More information is needed to reproduce this."
        case Verdict.NEEDS_HARDWARE:
            runs = findings.runs_with(Outcome.INCONCLUSIVE)
            if any(run.compiled_only for run in runs):
                return f"Undecided: it compiles{target}, but no worker has the device to run it."
            return f"Undecided: no worker has the device to run it{target}."
        case Verdict.NOT_REPRODUCED:
            versions = listed([run.version for run in findings.runs_with(Outcome.PASSED)])
            return f"Not reproduced{versions and ' on '}{versions}{target}."
    run = findings.newest_failing
    rate = f" in {run.failures} of {run.attempts} runs" if 0 < run.failures < run.attempts else ""
    reproduced = f"Reproduced{rate}{target} on {run.version}"
    if findings.verdict == Verdict.OBSOLETE:
        return f"{reproduced}. Newer versions cannot tell whether it is fixed."
    if findings.verdict == Verdict.PRESENT or not findings.boundary:
        alone = len({run.version for run in findings.runs}) == 1
        return f"{reproduced}, the {'only' if alone else 'newest'} version tested."
    older, newer = findings.boundary
    # Across releases that were not tested, the change may have come in any of them.
    when = f"in {newer}" if _neighbours(older, newer) else f"between {older} and {newer}"
    change = "Fixed" if findings.verdict == Verdict.FIXED else "A regression, introduced"
    return f"{reproduced}. {change} {when}."


def _neighbours(older: str, newer: str) -> bool:
    try:
        old, new = Version(older), Version(newer)
    except InvalidVersion:
        return False
    if old.release == new.release:
        return (new.post or 0) - (old.post or 0) <= 1
    return new.post is None and new.release == (old.major, old.minor + 1, 0)


def blamed(findings: Findings) -> Commit | None:
    """The confirmed commit, if it explains the verdict: a maintainer may bisect another range."""
    bisection = findings.bisection
    direction = {Verdict.FIXED: "fixed", Verdict.REGRESSION: "broke"}.get(findings.verdict)
    if not bisection or not findings.boundary or bisection.direction != direction:
        return None
    try:
        older, newer, low, high = map(Version, (*findings.boundary, *bisection.releases))
    except InvalidVersion:
        return None
    return bisection.commit if older <= low and high <= newer else None


def labelled(findings: Findings, sentence: str) -> str:
    """With each community build called one, at its first mention."""
    for version in {run.version for run in findings.runs if run.community}:
        mention = rf"(?<![\w.]){re.escape(version)}(?!\w|\.\w| \(community)"
        sentence = re.sub(mention, r"\g<0> (community build)", sentence, count=1)
    return sentence


def explanations(case: Case, findings: Findings) -> list[str]:
    """What belongs beside the verdict. A report that was decided anyway lacks nothing."""
    missing = case.missing if findings.verdict == Verdict.NEEDS_INFO else ()
    credit = f"This uses the reproduction that {quoted(case.posted_by)} posted in this thread."
    sentences = (
        *[credit] * bool(case.posted_by),
        *missing,
        *findings.reasons,
        *_no_regression(case, findings),
        *case.readings,
        *findings.notes,
    )
    return [labelled(findings, sentence) for sentence in dict.fromkeys(sentences)]


def _no_regression(case: Case, findings: Findings) -> list[str]:
    """Where the report says "regression", and a release older than the reporter's fails too."""
    if not case.called_regression or findings.verdict != Verdict.PRESENT:
        return []
    oldest, newest = findings.runs_with(Outcome.REPRODUCED)[0], findings.newest_failing
    try:
        theirs = Version(case.reported_version or newest.version)
    except InvalidVersion:  # a build of main
        theirs = Version(newest.version)
    if Version(oldest.version).release[:2] >= theirs.release[:2]:
        return []
    return [
        f"The report calls this a regression, but {oldest.version} fails too, "
        "and no release tested passes."
    ]


def listed(items: Iterable[str]) -> str:
    *rest, last = [*items] or [""]
    return f"{', '.join(rest)} or {last}" if rest else last
