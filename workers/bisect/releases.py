"""Chooses the two releases to search between, and narrows them by those in between."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import Version

from workers.bisect.binary_search import BinarySearch
from workers.bisect.stopwatch import TimedBench
from workers.builds.bench import BuildResult, CaseBench
from workers.errors import BadInput
from workers.judge.flakiness import FailureRate
from workers.model.builds import bare
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.trials.budget import OutOfTime
from workers.trials.lab import Lab


@dataclass(frozen=True)
class Boundary:
    older: str
    newer: str
    fixed: bool

    @property
    def releases(self) -> tuple[str, str]:
        return self.older, self.newer

    @property
    def outcomes(self) -> tuple[Outcome, Outcome]:
        order = (Outcome.REPRODUCED, Outcome.PASSED)
        return order if self.fixed else order[::-1]


def found_boundary(findings: Findings) -> Boundary | None:
    if findings.boundary is None:
        return None
    older, newer = findings.boundary
    failing = {run.version for run in findings.runs_with(Outcome.REPRODUCED)}
    return Boundary(older, newer, fixed=older in failing)


def given_boundary(lab: Lab, findings: Findings, good: str | None, bad: str | None) -> Boundary:
    """One that is left out is the nearest that the runs offer. Raises BadInput."""
    good, bad = (lab.catalog.get(name).version if name else None for name in (good, bad))
    good = good or _nearest(findings, Outcome.PASSED, str(bad), "good")
    bad = bad or _nearest(findings, Outcome.REPRODUCED, good, "bad")
    if good == bad:
        raise BadInput(f"{good} cannot be both good and bad.")
    older, newer = sorted((good, bad), key=Version)
    return Boundary(older, newer, fixed=older == bad)


def _nearest(findings: Findings, outcome: Outcome, other: str, name: str) -> str:
    offered = {run.version for run in findings.runs_with(outcome)} - {other}
    if not offered:
        raise BadInput(f"No other release is known to be {name}: give one with `{name}=`.")
    order = sorted({other, *(run.version for run in findings.runs)}, key=Version, reverse=True)
    return min(
        filter(offered.__contains__, order), key=lambda v: abs(order.index(v) - order.index(other))
    )


def narrow(bench: CaseBench, findings: Findings, boundary: Boundary) -> tuple[Boundary, bool]:
    """The nearest two releases that differ, and whether the time sufficed to find them."""
    if bench.rate.too_rare:
        return boundary, True
    lab, finished = bench.runner.lab, False
    allowed = {Version(version) for version in lab.case.versions}
    between = [
        release.version
        for release in lab.catalog.releases()
        if Version(boundary.older) < Version(release.version) < Version(boundary.newer)
        and (not allowed or Version(release.version) in allowed)
    ]

    def probe(positions: Sequence[int]) -> list[Outcome]:
        results = bench.run_afresh(*(bare(between[n]) for n in positions), coverage=True)
        return [result.outcome for result in results]

    search = BinarySearch(len(between), boundary.outcomes[0], probe)
    for run in findings.runs:
        if run.target == findings.target and run.version in between:
            search.known[between.index(run.version)] = run.outcome
    for position, version in enumerate(between):
        if earlier := bench.recall(bare(version), coverage=True):
            search.known[position] = earlier.outcome
    with suppress(OutOfTime):
        search.settle(patience=len(between))
        finished = True
    low, high = search.gap
    versions = [boundary.older, *between, boundary.newer]
    return Boundary(versions[low + 1], versions[high + 1], boundary.fixed), finished


def run_ends(bench: CaseBench, boundary: Boundary) -> list[BuildResult]:
    """Run both releases, noting what they execute. Raises OutOfTime."""
    results = bench.run(*map(bare, boundary.releases), coverage=True)
    for n, (version, wanted) in enumerate(zip(boundary.releases, boundary.outcomes, strict=True)):
        if results[n].outcome != wanted:
            # The probe may have changed its timing, or the case is flakier than it looked.
            if results[n].outcome == Outcome.PASSED and not isinstance(bench, TimedBench):
                bench.rate = FailureRate(bench.rate.failures, bench.rate.attempts + results[n].runs)
            [results[n]] = bench.run(bare(version))
        bench.settle(bare(version), results[n])
    return results


def screen_ends(bench: CaseBench, boundary: Boundary) -> list[BuildResult]:
    """One run on each release. Empty unless each does what the boundary says."""
    results = bench.run(*map(bare, boundary.releases), coverage=True)
    if tuple(result.outcome for result in results) != boundary.outcomes:
        return []
    for version, result in zip(boundary.releases, results, strict=True):
        bench.settle(bare(version), result)
    return results
