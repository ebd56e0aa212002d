"""From a release boundary to the commit, or else to suspects."""

from workers.bisect import wording
from workers.bisect.build_free import BuildFree
from workers.bisect.builds.experiments import Answer, End, Experiment, answer
from workers.bisect.builds.runner import COVERAGE_FILE, Bench, OutOfTime, Result
from workers.bisect.history.changes import Change
from workers.bisect.history.clone import open_history
from workers.bisect.history.overlays import Overlays
from workers.bisect.history.repository import NoHistory, Repository
from workers.bisect.history.scopes import changed_scopes
from workers.bisect.history.span import Span, find_release, read_span
from workers.bisect.releases import (
    Boundary,
    failure_rate,
    found_boundary,
    given_boundary,
    narrow,
    run_ends,
)
from workers.bisect.suspects.clues import Evidence, executed_in, failure_in
from workers.bisect.suspects.ranking import Ranked, rank
from workers.bisect.suspects.terms import names_in
from workers.bisect.wheels import CommitWheels, WheelSearch
from workers.errors import BadInput
from workers.model.bisection import Bisection, Commit, Suspect
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.trials.lab import Lab

SUSPECTS = 5
RETRY_FETCH_SECONDS = 30


def bisect(
    lab: Lab, findings: Findings, *, good: str | None = None, bad: str | None = None
) -> Bisection | None:
    """None without a boundary. Raises BadInput if `good` or `bad` is wrong and there is none."""
    boundary, notes = found_boundary(findings), []
    if good or bad:
        try:
            boundary = given_boundary(lab, findings, good, bad)
        except BadInput as error:
            if boundary is None:
                raise
            notes.append(f"{error} The search is between {boundary.older} and {boundary.newer}.")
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

    def run(self) -> Bisection:
        try:
            if not self.given or self._run_ends():
                self.boundary = narrow(self.bench, self.findings, self.boundary)
                self._search_history()
        except NoHistory as reason:
            self.notes.append(f"The search ends at the releases. {reason}")
        except OutOfTime:
            self.notes.append(wording.out_of_time(self.bench.lab.settings.bisect_seconds))
        return Bisection(
            direction="fixed" if self.boundary.fixed else "broke",
            releases=self.boundary.releases,
            steps=tuple(self.bench.steps),
            commit=self.commit,
            suspects=() if self.commit else tuple(self.suspects[:SUSPECTS]),
            evidence=" ".join(self.notes),
            confidence=self.confidence,
            seconds=round(self.bench.seconds, 1),
        )

    def _run_ends(self) -> list[Result]:
        """Empty unless each release does what the boundary says."""
        results = run_ends(self.bench, self.boundary)
        for version, wanted, result in zip(
            self.boundary.releases, self.boundary.outcomes, results, strict=True
        ):
            if result.outcome != wanted:
                if self.given:
                    raise BadInput(wording.not_as_told(version, wanted, result))
                self.notes.append(
                    f"{wording.not_as_told(version, wanted, result)} No commit is named."
                )
                return []
        return results

    def _search_history(self) -> None:
        lab = self.bench.lab
        lab.progress("Reading TVM's history")
        repository = open_history(lab.settings)
        installed = [lab.environments.ensure(version) for version in self.boundary.releases]
        older, newer = (find_release(repository, each.version, each.commit) for each in installed)
        if not (older and newer):
            repository = open_history(lab.settings, RETRY_FETCH_SECONDS)
            older, newer = (find_release(repository, e.version, e.commit) for e in installed)
        if older is None:
            raise NoHistory(f"The clone has no tag for {self.boundary.older}.")
        span = read_span(repository, older, newer)
        if not span.candidates:
            raise NoHistory(wording.empty(span, self.boundary))
        if results := self._run_ends():
            old, new = (
                End(
                    each.version,
                    each is installed[0],
                    result,
                    Overlays(repository, each.site_packages, commit),
                )
                for each, result, commit in zip(installed, results, (older, span.tip), strict=True)
            )
            self._search_span(repository, span, old, new)

    def _search_span(self, repository: Repository, span: Span, old: End, new: End) -> None:
        evidence = self._evidence(repository, span, old, new)
        ran = evidence.executed_files
        # Python that neither release runs for this case cannot have changed its outcome.
        relevant = [
            change
            for change in span.candidates
            if change.python and (not ran or any(file.path in ran for file in change.files))
        ]
        scopes = changed_scopes(repository, relevant, ran)
        ranked = rank(span.candidates, evidence, scopes, self.boundary.fixed)
        ranked = [each for each in ranked if each.change.native or each.change in relevant]
        build_free = BuildFree(self.bench, old, new, span.open_ended)
        try:
            if self.bench.rate.too_rare:
                self.notes.append(wording.too_flaky(self.bench.rate))
                return
            ranked = self._with_wheels(span, ranked)
            likeliest = [each.change for each in ranked if each.change in relevant]
            in_order = [change for change in relevant if change in likeliest]
            if not self.commit and (hearing := build_free.search(likeliest, in_order)):
                flips = sorted(hearing.flips.items(), key=lambda flip: not flip[0].fails)
                self._confirm(span, hearing.change, [how for _, how in flips], whole=False)
        finally:
            if not self.commit:
                self.suspects = wording.suspects(span, ranked, build_free)
                self.notes.append(wording.unconfirmed(span, self.boundary, ranked, build_free))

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
            self.notes.append(wording.wheels_left(len(remaining) if left else 0))
        return left or ranked

    def _confirm(self, span: Span, change: Change, flips: list[Experiment], whole: bool) -> None:
        before, after = self.bench.run_afresh(flips[0].before, flips[0].after)
        if answer([before, after], self.boundary.outcomes[0]) != Answer.FLIPS:
            self.notes.append(f"{change.short} changed the outcome once, but not when run again.")
            return
        self.commit = span.name(change)
        self.notes.append(wording.confirmed(self.boundary, change, self.commit, flips, whole))
        if self.bench.rate.flaky:
            passes = (after if self.boundary.fixed else before).runs
            self.confidence = self.bench.rate.confidence(passes)
            self.notes.append(wording.flaky(self.bench.rate, passes))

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
        return Evidence(
            title=self.bench.lab.case.title,
            program=self.findings.program.source if self.findings.program else "",
            error=error,
            trace=trace,
            guilty_pass=guilty,
            pass_files=tuple(dict.fromkeys(homes)),
            executed=frozenset(executed),
        )
