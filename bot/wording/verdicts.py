"""The verdict, and what belongs beside it."""

from packaging.version import InvalidVersion, Version

from workers.model.bisection import Commit
from workers.model.case import Case
from workers.model.findings import Findings, Verdict
from workers.model.judgement import Outcome
from workers.reasons import pieces_of, quoted, series
from workers.reasons.verdicts import Beside, Concluded


def headline(findings: Findings, *, before_commit: bool = False) -> str:
    """The verdict. With `before_commit`, the caller completes it with the `blamed` commit."""
    return labelled(findings, _verdict(findings, before_commit))


def _verdict(findings: Findings, before_commit: bool) -> str:
    target = "" if findings.target == "llvm" else Concluded.FOR_TARGET(target=findings.target)
    match findings.verdict:
        case Verdict.NOT_A_BUG_REPORT:
            return Concluded.NOT_A_BUG_REPORT()
        case Verdict.NEEDS_INFO:
            return Concluded.NEEDS_INFO()
        case Verdict.NEEDS_HARDWARE:
            compiles = any(run.compiled_only for run in findings.runs_with(Outcome.INCONCLUSIVE))
            return (Concluded.COMPILES_ONLY if compiles else Concluded.NO_DEVICE)(target=target)
        case Verdict.NOT_REPRODUCED:
            versions = series((run.version for run in findings.runs_with(Outcome.PASSED)), "or")
            entry = Concluded.NOT_REPRODUCED_ON if versions else Concluded.NOT_REPRODUCED
            return entry(versions=versions, target=target)
    run = findings.newest_failing
    flaky = 0 < run.failures < run.attempts
    reproduced = (Concluded.REPRODUCED_AT_TIMES if flaky else Concluded.REPRODUCED)(
        failures=run.failures, attempts=run.attempts, target=target, version=run.version
    )
    if findings.verdict == Verdict.OBSOLETE:
        return Concluded.OBSOLETE(reproduced=reproduced)
    if findings.verdict == Verdict.PRESENT or not findings.boundary:
        alone = len({run.version for run in findings.runs}) == 1
        return (Concluded.ONLY_VERSION if alone else Concluded.NEWEST_VERSION)(
            reproduced=reproduced
        )
    older, newer = findings.boundary
    # Across releases that were not tested, the change may have come in any of them.
    when = Concluded.IN_RELEASE if _neighbours(older, newer) else Concluded.BETWEEN_RELEASES
    if findings.verdict == Verdict.FIXED:
        entry = Concluded.FIXED_BY if before_commit else Concluded.FIXED
    else:
        entry = Concluded.REGRESSION_BY if before_commit else Concluded.REGRESSION
    return entry(reproduced=reproduced, when=when(older=older, newer=newer))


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
    """The sentence, with each community build among its facts called one at its first mention."""
    builds = {run.version for run in findings.runs if run.community}
    labels = {version: Beside.COMMUNITY_BUILD(version=version) for version in builds}
    return "".join(labels.pop(piece, piece) for piece in pieces_of(sentence))


def explanations(case: Case, findings: Findings) -> list[str]:
    """What belongs beside the verdict. A report that was decided anyway lacks nothing."""
    missing = case.missing if findings.verdict == Verdict.NEEDS_INFO else ()
    sentences = (
        *([Beside.POSTED_BY(login=quoted(case.posted_by))] if case.posted_by else []),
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
    return [Beside.NO_REGRESSION(version=oldest.version)]
