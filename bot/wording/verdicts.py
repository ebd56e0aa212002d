"""The verdict, and what belongs beside it."""

from collections.abc import Sequence

from packaging.version import InvalidVersion, Version

from bot.report_parts import STATUSES, is_unconfirmed, status
from workers.model.bisection import Commit
from workers.model.case import Case
from workers.model.findings import Findings, ReportPart, Verdict
from workers.model.judgement import Outcome
from workers.reasons import joined, pieces_of, quoted, series
from workers.reasons.parts import Grouped, Several
from workers.reasons.titles import Title
from workers.reasons.verdicts import Beside, Concluded, Unconfirmed

_MOST_NAMES = 4
_LONGEST_NAME = 60


def headline(findings: Findings, *, before_commit: bool = False) -> str:
    """The verdict. With `before_commit`, the caller completes it with the `blamed` commit."""
    if findings.parts:
        return labelled(findings, _of_several(findings.parts))
    if is_unconfirmed(findings):
        return labelled(findings, _unconfirmed(findings))
    return labelled(findings, _verdict(findings, before_commit))


def names(parts: Sequence[ReportPart]) -> str:
    """Such as "`Sum` and `Max`"."""
    shown = [quoted(part.what[:_LONGEST_NAME]) for part in parts[:_MOST_NAMES]]
    if others := len(parts) - len(shown):
        return joined(", ".join(shown), Title.MORE(count=others))
    return series(shown, "and")


def _of_several(parts: Sequence[ReportPart]) -> str:
    groups: dict[tuple[str, str], list[ReportPart]] = {}
    for part in sorted(parts, key=lambda part: STATUSES.index(status(part.findings))):
        state = status(part.findings)
        still_fails = state in (Verdict.REGRESSION, Verdict.PRESENT, Verdict.OBSOLETE)
        version = part.findings.newest_failing.version if still_fails else ""
        groups.setdefault((state, version), []).append(part)
    sentences = (
        Grouped[state.upper().replace("-", "_")](version=version, names=names(group))
        for (state, version), group in groups.items()
    )
    return Several.HEADLINE(count=len(parts), groups=joined(*sentences))


def _unconfirmed(findings: Findings) -> str:
    assert findings.witness
    run = findings.newest_failing
    where = (Unconfirmed.WHERE_AT_TIMES if run.is_flaky else Unconfirmed.WHERE)(
        failures=run.failures, attempts=run.attempts, target=_target(findings), version=run.version
    )
    passing = findings.runs_with(Outcome.PASSED)
    return joined(
        Unconfirmed[findings.witness.name](where=where),
        Unconfirmed.NOT_ON(version=passing[-1].version) if passing else "",
        Unconfirmed.NEWER_CANNOT_TELL() if findings.verdict == Verdict.OBSOLETE else "",
    )


def _target(findings: Findings) -> str:
    return "" if findings.target == "llvm" else Concluded.FOR_TARGET(target=findings.target)


def _verdict(findings: Findings, before_commit: bool) -> str:
    target = _target(findings)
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
    reproduced = (Concluded.REPRODUCED_AT_TIMES if run.is_flaky else Concluded.REPRODUCED)(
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
    """The commit that the headline names: a confirmed one, from the verdict's own boundary."""
    if findings.parts or not findings.blames_tvm:
        return None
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
    """The sentence, with "(community build)" after the first mention of each such version."""
    builds = {run.version for run in findings.runs if run.community}
    labels = {version: Beside.COMMUNITY_BUILD(version=version) for version in builds}
    return "".join(labels.pop(piece, piece) for piece in pieces_of(sentence))


def explanations(case: Case, findings: Findings) -> list[str]:
    """The sentences beside the verdict. With several parts, those that hold for the report."""
    found = _sentences(case, findings)
    if not findings.parts:
        return found
    first, *others = (_sentences(case, part.findings) for part in findings.parts)
    return [each for each in found if each not in first or all(each in other for other in others)]


def part_explanations(case: Case, findings: Findings, part: ReportPart) -> list[str]:
    """The sentences that hold for one part, and not for the whole report."""
    shared = explanations(case, findings)
    return [each for each in _sentences(case, part.findings) if each not in shared]


def _sentences(case: Case, findings: Findings) -> list[str]:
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
    """Says so if the report claims a regression, but an older release fails too."""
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
