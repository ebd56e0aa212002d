"""The report's sentences: how sure we are, and why."""

from workers.bisect.build_free import BuildFree, CommitEvidence
from workers.bisect.builds.experiments import Experiment
from workers.bisect.builds.flakiness import THRESHOLD, FailureRate
from workers.bisect.builds.runner import Result
from workers.bisect.history.changes import Change
from workers.bisect.history.span import Span
from workers.bisect.releases import Boundary
from workers.bisect.suspects.ranking import Ranked
from workers.model.bisection import Commit, Suspect
from workers.model.judgement import Outcome
from workers.sentences import count


def confirmed(
    boundary: Boundary, change: Change, named: Commit, flips: list[Experiment], whole: bool
) -> str:
    without, having = ("fails", "passes") if boundary.fixed else ("passes", "fails")
    sentences = [
        f"Two cold runs that differ by this change alone, made by {flips[0].method}, confirm it: "
        f"the case {without} without it and {having} with it."
    ]
    if len(flips) > 1:
        sentences.append(f"{_capital(flips[1].method)} agrees.")
    elif not whole:
        sentences.append(
            "It cannot be tried on the other release, and no other commit tried has this effect."
        )
    if change.native and not whole:
        sentences.append("Only its Python part was run; it changes native code too.")
    if named.sha != change.sha:
        sentences.append(f"It was run as {change.short}, its cherry-pick on the release branch.")
    return " ".join(sentences)


def suspects(span: Span, ranked: list[Ranked], search: BuildFree) -> list[Suspect]:
    """Those that changed the outcome on a wheel lead; Python that was tried in vain is dropped."""
    moved: list[Suspect] = []
    others: list[Suspect] = []
    for each in sorted(ranked, key=lambda each: -each.suspicion):
        hearing = search.hearings.get(each.change, CommitEvidence(each.change))
        commit = span.name(each.change)
        if hearing.flips:
            suspect = Suspect(commit=commit, reason=_capital(f"{_doubt(hearing)}; {each.reason}."))
            (moved if hearing.stands else others).append(suspect)
        elif each.change.native or not hearing.contradictions:
            others.append(Suspect(commit=commit, reason=_capital(f"{each.reason}.")))
    return moved + others


def _doubt(hearing: CommitEvidence) -> str:
    method = next(iter(hearing.flips.values())).method
    if hearing.contradictions:
        other = hearing.contradictions[0].version
        return f"{method} changes the outcome, but it makes no difference on {other}"
    part = ", for its Python part; the native part cannot be tried" if hearing.change.native else ""
    return f"{method} changes the outcome{part}"


def unconfirmed(span: Span, boundary: Boundary, ranked: list[Ranked], search: BuildFree) -> str:
    native = sum(change.native for change in span.candidates)
    touch = "touches" if native == 1 else "touch"
    sentences = [
        f"No commit is confirmed. Of {count(len(span.candidates), 'commit')} that can change a "
        f"wheel, {native} {touch} native code, which cannot be run without a build."
    ]
    if search.unapplied:
        unapplied = count(len(search.unapplied), "likely Python commit")
        sentences.append(f"For {unapplied} the patch does not apply to either release.")
    if ranked:
        sentences.append(
            "Suspects are ranked by how their text matches the failure, and may all be innocent."
        )
    if span.open_ended:
        sentences.append(
            f"The clone lacks {boundary.newer}, so the search went up to main's tip, "
            f"{span.tip[:7]}, and the commit may be newer."
        )
    return " ".join(sentences)


def empty(span: Span, boundary: Boundary) -> str:
    if span.open_ended:
        return f"The clone lacks {boundary.newer}, and main has no code after {boundary.older}."
    return (
        "No commit between them changes TVM's code, so the cause may be a dependency or the build."
    )


def not_as_told(version: str, wanted: Outcome, result: Result) -> str:
    verb = "fail" if wanted == Outcome.REPRODUCED else "pass"
    return f"The case should {verb} on {version}, but did not: {result.summary.rstrip('.')}."


def wheels_left(commits: int) -> str:
    if commits:
        return f"The per-commit wheels narrow the range to {count(commits, 'commit')}."
    return "No per-commit wheel narrowed the range."


def flaky(rate: FailureRate, passes: int) -> str:
    return (
        f"The case is flaky ({rate.failures} of {rate.attempts} runs fail), "
        f"so the passing side was run {passes} times."
    )


def too_flaky(rate: FailureRate) -> str:
    return (
        f"Only {rate.failures} of {rate.attempts} runs fail, "
        f"too few to name a commit with {THRESHOLD:.0%} confidence."
    )


def out_of_time(seconds: float) -> str:
    return f"The search stopped at its time limit of {seconds:g} s."


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
