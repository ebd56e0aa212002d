"""From a release boundary to the commit, or else to suspects."""

from dataclasses import replace

from workers.bisect import explain
from workers.bisect.build_free import OverlaySearch
from workers.bisect.builds.experiments import Answer, End, Experiment, answer
from workers.bisect.builds.runner import COVERAGE_FILE, Bench, OutOfTime, Result
from workers.bisect.builds.stopwatch import LEAST_RATIO, Stopwatch
from workers.bisect.minimal_case import minimal_program
from workers.bisect.releases import (
    Boundary,
    failure_rate,
    found_boundary,
    given_boundary,
    narrow,
    run_ends,
    screen_ends,
)
from workers.bisect.suspects.clues import Evidence, executed_in, failure_in
from workers.bisect.suspects.ranking import Ranked, rank
from workers.bisect.suspects.terms import names_in
from workers.bisect.wheels import CommitWheels, WheelSearch
from workers.errors import BadInput
from workers.history.changes import Change
from workers.history.clone import open_history
from workers.history.overlays import Overlays
from workers.history.repository import NoHistory, Repository
from workers.history.scopes import changed_scopes, never_run
from workers.history.span import Span, find_release, read_span
from workers.model.bisection import Bisection, Commit, Suspect
from workers.model.case import Kind
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.reasons.bisect import History, Search, joined
from workers.stages import Stage
from workers.trials.lab import Lab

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
    bench = Bench(lab, findings, findings.program)
    bench.rate = failure_rate(findings, boundary.older if boundary.fixed else boundary.newer)
    return _Search(bench, findings, boundary, notes, given=bool(good or bad) and not notes).run()


class _Search:
    def __init__(
        self, bench: Bench, findings: Findings, boundary: Boundary, notes: list[str], given: bool
    ) -> None:
        self.bench = bench
        self.findings = findings
        self.boundary = boundary
        self.notes = notes
        self.given = given
        self.commit: Commit | None = None
        self.confidence: float | None = None
        self.suspects: list[Suspect] = []
        self.misled = False

    def run(self) -> Bisection:
        timeouts, seconds = 0, 0.0
        if (earlier := self.findings.bisection) and earlier.timeouts:
            self.bench.resume(earlier.steps)
            timeouts, seconds = earlier.timeouts, earlier.seconds
        try:
            if self._can_be_timed() and (not self.given or self._run_ends()):
                self.boundary = narrow(self.bench, self.findings, self.boundary)
                if self.bench.timed_out:
                    raise OutOfTime
                self._search_history()
        except NoHistory as error:
            self.notes.append(Search.AT_RELEASES(cause=error.reason))
        except OutOfTime:
            budget = Stage.BISECT.seconds(self.bench.lab.settings)
            self.notes.insert(0, explain.out_of_time(budget, timeouts + 1))
            return self._result(seconds).but(timeouts=timeouts + 1)
        return self._result(seconds)

    def _can_be_timed(self) -> bool:
        """True too of any failure other than a slowdown."""
        bench, expectation = self.bench, self.findings.expectation
        if expectation.kind != Kind.SLOW:
            return True
        slow, fast = self.boundary.releases[:: 1 if self.boundary.fixed else -1]
        bench.lab.progress(f"Timing {fast} and {slow}")
        bench.stopwatch = Stopwatch(bench.lab, bench.original, expectation, fast, slow)
        if not bench.stopwatch.can_tell:
            self.notes.append(Search.TOO_CLOSE(slow=slow, fast=fast, ratio=LEAST_RATIO))
        return bench.stopwatch.can_tell

    def _result(self, earlier_seconds: float) -> Bisection:
        return Bisection(
            direction="fixed" if self.boundary.fixed else "broke",
            releases=self.boundary.releases,
            steps=tuple(self.bench.steps),
            commit=self.commit,
            suspects=() if self.commit else tuple(self.suspects[:SUSPECTS]),
            evidence=joined(*self.notes),
            confidence=self.confidence,
            seconds=round(earlier_seconds + self.bench.seconds, 1),
        )

    def _run_ends(self) -> list[Result]:
        """Empty unless each release does what the boundary says."""
        with self.bench.off_the_clock():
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
        bench, lab = self.bench, self.bench.lab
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
        overlays = [
            Overlays(repository, each.site_packages, commit)
            for each, commit in zip(installed, (older, span.tip), strict=True)
        ]

        def search(results: list[Result]) -> bool:
            old, new = (End(installed[n].version, not n, results[n], overlays[n]) for n in (0, 1))
            return self._search_span(repository, span, old, new)

        if minimal := minimal_program(self.findings):
            bench.program = minimal
            with bench.off_the_clock():
                results = screen_ends(bench, self.boundary)
            if results and search(results):
                return
            bench.program = bench.original
        if results := self._run_ends():
            search(results)

    def _search_span(self, repository: Repository, span: Span, old: End, new: End) -> bool:
        """False if the minimal case led to a commit that the original does not bear out."""
        evidence = self._evidence(repository, span, old, new)
        ran = evidence.executed_files
        # Python that neither release runs for this case cannot have changed its outcome.
        relevant = [
            change
            for change in span.candidates
            if change.python and (not ran or any(file.path in ran for file in change.files))
        ]
        scopes = changed_scopes(repository, relevant, ran)
        idle = {each for each in relevant if never_run(scopes[each.sha], evidence.executed)}
        ranked = rank(span.candidates, evidence, scopes, self.boundary.fixed)
        ranked = [each for each in ranked if each.change.native or each.change in relevant]
        search = OverlaySearch(self.bench, old, new, span.open_ended)
        try:
            if self.bench.rate.too_rare:
                self.notes.append(explain.too_flaky(self.bench.rate))
            else:
                ranked = self._with_wheels(span, ranked)
                likeliest = [each.change for each in ranked if each.change in relevant]
                in_order = [change for change in relevant if change in likeliest]
                if not self.commit and (found := search.search(likeliest, in_order, idle)):
                    flips = sorted(found.flips.items(), key=lambda flip: not flip[0].fails)
                    self._confirm(span, found.change, [how for _, how in flips], whole=False)
        finally:
            self.suspects = explain.suspects(span, ranked, search)
        if self.misled and self.bench.program is not self.bench.original:
            return False
        if not self.commit:
            self.notes.append(explain.unconfirmed(span, self.boundary, ranked, search))
        return True

    def _with_wheels(self, span: Span, ranked: list[Ranked]) -> list[Ranked]:
        """Those that the operator's wheels leave in question."""
        setting = self.bench.lab.settings.commit_wheels
        if not setting or not ranked:
            return ranked
        releases, (old, _) = self.boundary.releases, self.boundary.outcomes
        search = WheelSearch(self.bench, CommitWheels(setting), span, releases, old)
        experiment = search.search(max(ranked, key=lambda each: each.suspicion).change)
        remaining = [change for change in search.remaining if change.sha not in span.in_both]
        if experiment and remaining:
            self._confirm(span, remaining[0], [experiment], whole=True)
        left = [each for each in ranked if each.change in remaining] if search.told else []
        if not self.commit:
            self.notes.append(explain.wheels_left(len(remaining) if left else 0))
        if len(left) <= SUSPECTS:  # Runs have put the commit among these.
            left = [replace(each, linked=True) for each in left]
        return left or ranked

    def _confirm(self, span: Span, change: Change, flips: list[Experiment], whole: bool) -> None:
        """Always with the reporter's own program."""
        bench, searched_with = self.bench, self.bench.program
        minimal = searched_with is not bench.original
        bench.program = bench.original
        with bench.off_the_clock():
            before, after = bench.run_afresh(flips[0].before, flips[0].after)
        bench.program = searched_with
        if answer([before, after], self.boundary.outcomes[0]) != Answer.FLIPS:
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
            self.notes.append(explain.flaky(bench.rate, passes))

    def _evidence(self, repository: Repository, span: Span, old: End, new: End) -> Evidence:
        seen = {end.result.outcome: end.result.observation for end in (old, new)}
        failure = seen[Outcome.REPRODUCED]
        error, trace = failure_in(failure) if failure else ("", ())
        listings = [each.files.get(COVERAGE_FILE, b"") for each in seen.values() if each]
        # Half a listing would clear the commits in the other half.
        executed = executed_in(b"".join(listings)) if all(listings) else set()
        guilty = self.findings.culprit.pass_name if self.findings.culprit else None
        homes = [
            path
            for name in names_in(guilty or "")[-1:]
            for commit in (span.base, span.tip)
            for path in repository.mentioning(commit, rf"^[A-Za-z:]*Pass {name}\(", "src")
        ]
        graph = self.findings.minimized.graph_after if self.findings.minimized else None
        return Evidence(
            title=self.bench.lab.case.title,
            program=self.bench.program.source,
            error=error,
            trace=trace,
            guilty_pass=guilty,
            pass_files=tuple(dict.fromkeys(homes)),
            executed=frozenset(executed),
            locations=self.findings.locations,
            operators=graph.operators if graph else (),
        )
