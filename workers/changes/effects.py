"""Runs one case on a pair of builds, and says what the change did to it."""

from dataclasses import asdict, dataclass

from workers.builds.bench import BuildResult, CaseBench
from workers.judge.effects import Contrast, Doubt, compare_builds
from workers.model.bisection import Step
from workers.model.builds import Fit, Pair, bare
from workers.model.case import Kind
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Outcome
from workers.reasons import joined
from workers.reasons.bisect import Search
from workers.reasons.changes import Try
from workers.trials.budget import OutOfTime
from workers.trials.runner import Runner, failure_rate, met_a_limit

_SENTENCES = {
    Effect.FIXES: Try.FIXES,
    Effect.DOES_NOT_FIX: Try.STILL_FAILS,
    Effect.CHANGES_FAILURE: Try.FAILS_OTHERWISE,
    Effect.BREAKS: Try.BREAKS,
    Effect.STILL_PASSES: Try.STILL_PASSES,
}


@dataclass(frozen=True)
class CaseEffect:
    effect: Effect
    summary: str
    failure: str = ""
    """The one that is gone, or the one that the change has."""
    met_a_limit: bool = False


def cannot_tell(*reasons: str) -> CaseEffect:
    return CaseEffect(Effect.CANNOT_TELL, joined(*reasons))


class CaseUnderChange:
    """One case, on any number of pairs. The build without the change runs first."""

    def __init__(self, runner: Runner, findings: Findings, *, remember: bool = False) -> None:
        assert findings.program
        self._findings, expectation = findings, findings.expectation
        self._known = CaseBench(runner, findings.program, expectation)
        self._known.remembers, self._known.hang_seconds = remember, runner.hang_limit(findings)
        # To see what breaks, a run must look for every kind of failure, wrong results included.
        checks_results = expectation.signatures and expectation.kind == Kind.WRONG_RESULT
        self._open = self._known if checks_results else self._known.but(expectation=Expectation())

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._known.steps)

    def on(self, pair: Pair, *, twice: bool = False) -> CaseEffect:
        """A break is always confirmed by a second run, and with `twice` a fix too."""
        try:
            return self._on(pair, twice)
        except OutOfTime:
            return cannot_tell(Search.OUT_OF_TIME(seconds=self._known.runner.budget.seconds))

    def _on(self, pair: Pair, twice: bool) -> CaseEffect:
        failing, passing = (
            [bare(run.version).build for run in self._findings.runs_with(outcome)]
            for outcome in (Outcome.REPRODUCED, Outcome.PASSED)
        )
        if failing and pair.without.build not in passing:
            self._known.rate = failure_rate(self._findings, pair.version)
            if self._known.rate.too_rare:
                return cannot_tell(Try.TOO_FLAKY())
            [base] = self._known.run(pair.without)
            if base.outcome == Outcome.REPRODUCED:
                return _with_the_change(self._known, pair, base, twice)
            if base.outcome == Outcome.INCONCLUSIVE or pair.without.build in failing:
                return _unclear_base(pair, base)
        [base] = self._open.run(pair.without)
        if base.outcome != Outcome.PASSED:
            return _unclear_base(pair, base)
        return _with_the_change(self._open, pair, base, twice)


def _unclear_base(pair: Pair, base: BuildResult) -> CaseEffect:
    summary = base.summary.rstrip(".")
    return cannot_tell(Try.BASE_UNCLEAR(without=pair.without.label, summary=summary))


def _with_the_change(bench: CaseBench, pair: Pair, base: BuildResult, twice: bool) -> CaseEffect:
    def compare(without: BuildResult, having: BuildResult) -> Contrast:
        return compare_builds(pair, without.judgement, having.judgement, bench.expectation)

    bench.settle(pair.without, base)
    [having] = bench.run_afresh(pair.having)
    contrast = compare(base, having)
    fixes = contrast.effect == Effect.FIXES
    needs_confirming = contrast.effect == Effect.BREAKS or (twice and fixes)
    if needs_confirming and compare(*bench.run_afresh(*pair.sides)) != contrast:
        return cannot_tell(Try.NOT_AGAIN(without=pair.without.label, having=pair.having.label))
    reasons = _reasons(pair, contrast, having.summary)
    if fixes and bench.rate.flaky:
        percent = int(bench.rate.confidence(having.runs) * 100)
        reasons.append(Search.FLAKY(passes=having.runs, **asdict(bench.rate)))
        reasons.append(Try.CONFIDENCE(percent=percent))
    limited = any(met_a_limit(side.observation) for side in (base, having) if side.observation)
    failure = base.summary if fixes else having.summary
    return CaseEffect(contrast.effect, joined(*reasons), failure, limited)


def _reasons(pair: Pair, contrast: Contrast, summary: str) -> list[str]:
    sentence = _SENTENCES[contrast.apparent]
    if contrast.doubt in (Doubt.UNCLEAR_RUN, Doubt.MISFIT):
        sentence = Try.MAY_BREAK if contrast.apparent == Effect.BREAKS else Try.UNDECIDED
    labels = {"without": pair.without.label, "having": pair.having.label}
    reasons: list[str] = [sentence(summary=summary.rstrip("."), **labels)]
    if contrast.doubt == Doubt.MISFIT:
        misfit = Try.MISSING_NAME if pair.fit == Fit.UNKNOWN else Try.OTHER_BASE
        reasons.append(misfit(version=pair.version))
    if pair.partial:
        reasons.append(Try.NATIVE_MAY_FIX() if contrast.doubt else Try.NATIVE_UNTRIED())
    return reasons
