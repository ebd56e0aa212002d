"""Chooses the reasons that a search gives: how sure we are, and why."""

import math

from workers.bisect.build_free import CommitEvidence, OverlaySearch
from workers.bisect.experiments import Experiment
from workers.bisect.releases import Boundary
from workers.bisect.suspects.ranking import Ranked
from workers.builds.bench import BuildResult
from workers.history.changes import CommitDiff
from workers.history.span import Span
from workers.judge.flakiness import THRESHOLD, FailureRate
from workers.model.bisection import MOST_RESUMPTIONS, Commit, Suspect
from workers.model.judgement import Outcome
from workers.reasons import count, joined
from workers.reasons.bisect import History, Search, Suspicion, sentence

FAR_BEHIND = 0.4
"""Below this share of the best score, a commit would only fill the list of suspects."""


def confirmed(
    boundary: Boundary, change: CommitDiff, named: Commit, flips: list[Experiment], whole: bool
) -> str:
    confirmation = Search.FIX_CONFIRMED if boundary.fixed else Search.BREAK_CONFIRMED
    reasons: list[str] = [confirmation(method=flips[0].method)]
    if len(flips) > 1:
        reasons.append(sentence(Search.AGREES(method=flips[1].method)))
    elif not whole:
        reasons.append(Search.ONE_RELEASE())
    if change.native and not whole:
        reasons.append(Search.PYTHON_PART())
    if named.sha != change.sha:
        reasons.append(Search.CHERRY_PICK(change=change.short))
    return joined(*reasons)


def suspects(span: Span, ranked: list[Ranked], search: OverlaySearch) -> list[Suspect]:
    """Those that changed the outcome on a wheel come first, then those that match the failure."""
    records = {each: search.tried.get(each.change, CommitEvidence(each.change)) for each in ranked}
    # Running can clear Python, so only native commits that no run spoke against set the bar.
    native = (e for e, tried in records.items() if e.change.native and not tried.contradictions)
    bar = FAR_BEHIND * max((each.suspicion for each in native), default=0)
    if span.open_ended:  # The best match would only be the best of those that the clone has.
        bar = math.inf
    left = [each for each, tried in records.items() if _is_suspect(each, tried, bar)]
    left.sort(key=lambda each: (not records[each].stands, not each.is_lead, -each.suspicion))
    # A run has spoken against some of the others.
    first = [each for each in left if not records[each].contradictions][:1]
    return [
        Suspect(commit=span.name(each.change), reason=_reason(each, records[each]))
        for each in dict.fromkeys([*first, *left])
    ]


def _is_suspect(ranked: Ranked, tried: CommitEvidence, bar: float) -> bool:
    if tried.refuted:
        return False
    if tried.flips:
        return True
    if tried.contradictions and not ranked.change.native:
        return False
    return ranked.is_lead or (ranked.linked and ranked.suspicion >= bar)


def _reason(ranked: Ranked, tried: CommitEvidence) -> str:
    if tried.flips:
        return sentence(_doubt(tried), *[ranked.reason] * ranked.linked)
    return sentence(ranked.reason, *[Suspicion.NATIVE_PART_LEFT()] * bool(tried.contradictions))


def _doubt(tried: CommitEvidence) -> str:
    method = next(iter(tried.flips.values())).method
    if tried.contradictions:
        return Suspicion.FLIPS_ON_ONE(method=method, other=tried.contradictions[0].version)
    return (Suspicion.FLIPS_IN_PART if tried.change.native else Suspicion.FLIPS)(method=method)


def unconfirmed(span: Span, boundary: Boundary, ranked: list[Ranked], search: OverlaySearch) -> str:
    reasons = [Search.UNCONFIRMED()]
    if native := sum(change.native for change in span.candidates):
        reasons.append(Search.NATIVE(native=native, commits=count(len(span.candidates), "commit")))
    if unapplied := len(search.unapplied):
        reasons.append(Search.UNAPPLIED(commits=count(unapplied, "likely Python commit")))
    if suspects(span, ranked, search):
        reasons.append(Search.RANKED())
    elif not span.open_ended:
        reasons.append(Search.NO_SUSPECT())
    if span.open_ended:
        reasons.append(Search.OPEN_ENDED(newer=boundary.newer, tip=span.tip[:7]))
    return joined(*reasons)


def empty(span: Span, boundary: Boundary) -> str:
    if span.open_ended:
        return History.BEHIND(newer=boundary.newer, older=boundary.older)
    return History.NO_CODE()


def not_as_told(version: str, wanted: Outcome, result: BuildResult) -> str:
    reason = Search.SHOULD_FAIL if wanted == Outcome.REPRODUCED else Search.SHOULD_PASS
    return reason(version=version, summary=result.summary.rstrip("."))


def wheels_left(commits: int) -> str:
    if commits:
        return Search.WHEELS_NARROW(commits=count(commits, "commit"))
    return Search.WHEELS_SILENT()


def too_flaky(rate: FailureRate) -> str:
    return Search.TOO_FLAKY(failures=rate.failures, attempts=rate.attempts, confidence=THRESHOLD)


def out_of_time(seconds: float, timeouts: int) -> str:
    if timeouts > MOST_RESUMPTIONS:
        return Search.GAVE_UP(seconds=seconds, times=timeouts)
    return Search.RESUMING(seconds=seconds)
