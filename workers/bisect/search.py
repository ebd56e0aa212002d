"""From a release boundary to the commit, or else to suspects."""

import time
from dataclasses import asdict, replace

from workers.bisect import explain
from workers.bisect.build_free import OverlaySearch
from workers.bisect.experiments import End, Experiment, Vote, vote
from workers.bisect.minimal_case import minimal_program
from workers.bisect.releases import (
    Boundary,
    found_boundary,
    given_boundary,
    narrow,
    run_ends,
    screen_ends,
)
from workers.bisect.stopwatch import LEAST_RATIO, TimedBench
from workers.bisect.suspects.clues import FailureFacts, failure_in
from workers.bisect.suspects.index import words_of_commits
from workers.bisect.suspects.ranking import Ranked, rank
from workers.bisect.suspects.terms import names_in
from workers.bisect.wheels import WheelSearch
from workers.builds.bench import BuildResult, CaseBench
from workers.builds.commit_wheels import CommitWheels
from workers.builds.coverage import executed_functions
from workers.builds.overlays import InstalledRelease
from workers.errors import BadInput
from workers.history.changes import CommitDiff
from workers.history.clone import open_history
from workers.history.closing import TVM, issue_number
from workers.history.repository import NoHistory
from workers.history.scopes import changed_scopes, never_run
from workers.history.span import Span, find_release, read_span
from workers.model.bisection import Bisection, Commit, Suspect
from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.reasons import joined
from workers.reasons.bisect import History, Search
from workers.stages import Stage
from workers.trials.budget import Budget, OutOfTime
from workers.trials.lab import Lab
from workers.trials.runner import Runner, failure_rate

SUSPECTS = 5
RETRY_FETCH_SECONDS = 30


def bisect(
    lab: Lab, findings: Findings, *, good: str | None = None, bad: str | None = None
) -> Bisection | None:
    """None without a boundary. Raises BadInput if `good` or `bad` is wrong and there is none.

    If the Findings hold a search that ran out of time, it goes on from that one's results.
    """
    boundary = found_boundary(findings)
    notes: list[str] = []
    if good or bad:
        try:
            boundary = given_boundary(lab, findings, good, bad)
        except BadInput as error:
            if boundary is None:
                raise
            notes.append(
                Search.OTHER_RANGE(cause=str(error), older=boundary.older, newer=boundary.newer)
            )
    if boundary is None or findings.program is None:
        return None
    runner = Runner(lab, Budget(Stage.BISECT.seconds(lab.settings)))
    kind = TimedBench if findings.expectation.kind == Kind.SLOW else CaseBench
    bench = kind(runner, findings.program, findings.expectation)
    bench.hang_seconds = runner.hang_limit(findings)
    bench.shares_servers = kind is CaseBench  # Importing again would count in a timing.
    bench.rate = failure_rate(findings, boundary.older if boundary.fixed else boundary.newer)
    return _CommitSearch(
        bench, findings, boundary, notes, given=bool(good or bad) and not notes
    ).run()


class _CommitSearch:
    def __init__(
        self,
        bench: CaseBench,
        findings: Findings,
        boundary: Boundary,
        notes: list[str],
        given: bool,
    ) -> None:
        self.bench = bench
        """It runs the reporter's own program."""
        self.lab, self.budget = bench.runner.lab, bench.runner.budget
        self.findings = findings
        self.boundary = boundary
        self.notes = notes
        self.given = given
        self.commit: Commit | None = None
        self.confidence: float | None = None
        self.suspects: list[Suspect] = []
        self.misled = False

    def run(self) -> Bisection:
        timeouts, start = 0, time.monotonic()
        if (earlier := self.findings.bisection) and earlier.timeouts:
            self.bench.resume(earlier.steps)
            timeouts, start = earlier.timeouts, start - earlier.seconds
        try:
            if self._can_be_timed() and (not self.given or self._run_ends()):
                self.boundary, finished = narrow(self.bench, self.findings, self.boundary)
                if not finished:
                    raise OutOfTime
                self._search_history()
        except NoHistory as error:
            self.notes.append(Search.AT_RELEASES(cause=error.reason))
        except OutOfTime:
            self.notes.insert(0, explain.out_of_time(self.budget.seconds, timeouts + 1))
            return self._result(start).but(timeouts=timeouts + 1)
        return self._result(start)

    def _can_be_timed(self) -> bool:
        """False for a slowdown that is too small to search for."""
        if not isinstance(self.bench, TimedBench):
            return True
        slow, fast = self.boundary.releases[:: 1 if self.boundary.fixed else -1]
        self.lab.progress(f"Timing {fast} and {slow}")
        if not (can_tell := self.bench.calibrate(fast, slow)):
            self.notes.append(Search.TOO_CLOSE(slow=slow, fast=fast, ratio=LEAST_RATIO))
        return can_tell

    def _result(self, start: float) -> Bisection:
        return Bisection(
            direction="fixed" if self.boundary.fixed else "broke",
            releases=self.boundary.releases,
            steps=tuple(self.bench.steps),
            commit=self.commit,
            suspects=() if self.commit else tuple(self.suspects[:SUSPECTS]),
            evidence=joined(*self.notes),
            confidence=self.confidence,
            seconds=round(time.monotonic() - start, 1),
        )

    def _run_ends(self) -> list[BuildResult]:
        """Empty unless each release does what the boundary says."""
        with self.budget.waived():
            results = run_ends(self.bench, self.boundary)
        for version, wanted, result in zip(
            self.boundary.releases, self.boundary.outcomes, results, strict=True
        ):
            if result.outcome != wanted:
                if self.given:
                    raise BadInput(explain.not_as_told(version, wanted, result))
                self.notes += [explain.not_as_told(version, wanted, result), Search.NONE_NAMED()]
                return []
        return results

    def _search_history(self) -> None:
        lab = self.lab
        lab.progress("Reading TVM's history")
        repository = open_history(lab.settings)
        installed = [lab.environments.ensure(version) for version in self.boundary.releases]
        older, newer = (find_release(repository, each.version, each.commit) for each in installed)
        if not (older and newer):
            repository = open_history(lab.settings, RETRY_FETCH_SECONDS)
            older, newer = (find_release(repository, e.version, e.commit) for e in installed)
        if older is None:
            raise NoHistory(History.NO_TAG(version=self.boundary.older))
        span = read_span(repository, older, newer, lab.settings.cache)
        if not span.candidates:
            raise NoHistory(explain.empty(span, self.boundary))
        wheels, commits = [InstalledRelease(each) for each in installed], (older, span.tip)

        def search(bench: CaseBench, results: list[BuildResult]) -> bool:
            old, new = (End(wheels[n], not n, results[n], repository, commits[n]) for n in (0, 1))
            return self._search_span(bench, span, old, new)

        if minimal := minimal_program(self.findings):
            quick = self.bench.but(program=minimal, is_minimal=True)
            with self.budget.waived():
                results = screen_ends(quick, self.boundary)
            if results and search(quick, results):
                return
        if results := self._run_ends():
            search(self.bench, results)

    def _search_span(self, bench: CaseBench, span: Span, old: End, new: End) -> bool:
        """False if the minimal case led to a commit that the original does not bear out."""
        evidence = self._evidence(bench, span, old, new)
        ran = evidence.executed_files
        # Python that neither release runs for this case cannot have changed its outcome.
        relevant = [
            change
            for change in span.candidates
            if change.python and (not ran or any(file.path in ran for file in change.files))
        ]
        scopes = changed_scopes(old.repository, relevant, ran)
        idle = {each for each in relevant if never_run(scopes[each.sha], evidence.executed)}
        words = words_of_commits(span.candidates, self.lab.settings, span.base)
        ranked = rank(span.candidates, evidence, scopes, self.boundary.fixed, words)
        ranked = [each for each in ranked if each.change.native or each.change in relevant]
        search = OverlaySearch(bench, old, new, span.open_ended)
        try:
            if self.bench.rate.too_rare:
                self.notes.append(explain.too_flaky(self.bench.rate))
            else:
                ranked = self._with_wheels(bench, span, ranked)
                likeliest = [each.change for each in ranked if each.change in relevant]
                in_order = [change for change in relevant if change in likeliest]
                if not self.commit and (found := search.search(likeliest, in_order, idle)):
                    flips = sorted(found.flips.items(), key=lambda flip: not flip[0].fails)
                    self._confirm(bench, span, found.change, [how for _, how in flips], whole=False)
                    found.refuted = self.misled
        finally:
            self.suspects = explain.suspects(span, ranked, search)
        if self.misled and bench.is_minimal:
            return False
        if not self.commit:
            self.notes.append(explain.unconfirmed(span, self.boundary, ranked, search))
        return True

    def _with_wheels(self, bench: CaseBench, span: Span, ranked: list[Ranked]) -> list[Ranked]:
        """Those that the operator's wheels leave in question."""
        setting = self.lab.settings.commit_wheels
        if not setting or not ranked:
            return ranked
        releases, (old, _) = self.boundary.releases, self.boundary.outcomes
        search = WheelSearch(bench, CommitWheels(setting), span, releases, old)
        experiment = search.search(
            max(ranked, key=lambda each: (each.is_lead, each.suspicion)).change
        )
        remaining = [change for change in search.remaining if change.sha not in span.in_both]
        if experiment and remaining:
            self._confirm(bench, span, remaining[0], [experiment], whole=True)
        left = [each for each in ranked if each.change in remaining] if search.told else []
        if not self.commit:
            self.notes.append(explain.wheels_left(len(remaining) if left else 0))
        if len(left) <= SUSPECTS:  # Runs have put the commit among these.
            left = [replace(each, is_lead=True) for each in left]
        return left or ranked

    def _confirm(
        self,
        found_by: CaseBench,
        span: Span,
        change: CommitDiff,
        flips: list[Experiment],
        whole: bool,
    ) -> None:
        """Run the first experiment again, with the reporter's own program."""
        bench, minimal, pair = self.bench, found_by.is_minimal, flips[0].pair
        with self.budget.waived():
            before, after = bench.run_afresh(*pair.sides)
        if vote(bench, pair, [before, after], self.boundary.outcomes[0]) != Vote.FLIPS:
            doubt = Search.ONLY_MINIMAL_CASE if minimal else Search.NOT_AGAIN
            self.notes.append(doubt(change=change.short))
            self.misled = True
            return
        self.commit, self.misled = span.name(change), False
        self.notes.append(explain.confirmed(self.boundary, change, self.commit, flips, whole))
        if minimal:
            self.notes.append(Search.BY_MINIMAL_CASE())
        if bench.rate.flaky:
            passes = (after if self.boundary.fixed else before).runs
            self.confidence = bench.rate.confidence(passes)
            self.notes.append(Search.FLAKY(passes=passes, **asdict(bench.rate)))

    def _evidence(self, bench: CaseBench, span: Span, old: End, new: End) -> FailureFacts:
        seen = {end.result.outcome: end.result.observation for end in (old, new)}
        failure = seen[Outcome.REPRODUCED]
        error, trace = failure_in(failure) if failure else ("", ())
        listings = [executed_functions(each) for each in seen.values() if each]
        # Half a listing would clear the commits in the other half.
        executed = set[str]().union(*listings) if all(listings) else set()
        guilty = self.findings.culprit.pass_name if self.findings.culprit else None
        homes = [
            path
            for name in names_in(guilty or "")[-1:]
            for commit in (span.base, span.tip)
            for path in old.repository.mentioning(commit, rf"^[A-Za-z:]*Pass {name}\(", "src")
        ]
        graph = self.findings.minimized.graph_after if self.findings.minimized else None
        return FailureFacts(
            title=self.lab.case.title,
            program=bench.program.source,
            error=error,
            trace=trace,
            guilty_pass=guilty,
            pass_files=tuple(dict.fromkeys(homes)),
            executed=frozenset(executed),
            locations=self.findings.locations,
            issue=issue_number(self.lab.case.link, TVM),
            operators=graph.operators if graph else (),
        )
