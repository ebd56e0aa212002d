"""Runs one case on a Pair, the base first, and says what the change did to it."""

from dataclasses import dataclass

from workers.bisect import explain
from workers.bisect.builds.runner import Bench, Result
from workers.bisect.releases import bare, failure_rate
from workers.changes.pairs import Pair
from workers.judge import judge
from workers.model.bisection import Step
from workers.model.case import Kind
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Obstacle, Outcome
from workers.model.observation import Observation
from workers.reasons.bisect import joined
from workers.reasons.changes import Try
from workers.trials.lab import Lab

MISFITS = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "TypeError"}
"""What Python raises when it is moved among other code than it was written for."""
_OF_THE_API = (Obstacle.API, Obstacle.SCRIPT)


@dataclass(frozen=True)
class Answer:
    effect: Effect
    summary: str
    seen: str = ""
    """The failure: the one that is gone, or the one that the change has."""


class Experiment:
    """One case, on any number of pairs."""

    def __init__(self, lab: Lab, findings: Findings) -> None:
        assert findings.program
        self._findings = findings
        self._known = Bench(lab, findings, findings.program)
        self._open, self._anything = self._known, findings.expectation
        # To see what breaks, a run must look for every kind of failure, wrong results included.
        if not findings.expectation.signatures or findings.expectation.kind != Kind.WRONG_RESULT:
            self._anything = Expectation()
            self._open = Bench(lab, findings.but(expectation=Expectation()), findings.program)
            self._open.steps = self._known.steps

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(self._known.steps)

    def on(self, pair: Pair, *, twice: bool = False) -> Answer:
        """A break is always confirmed by a second run, and with `twice` a fix too."""
        failing, passing = (
            [bare(run.version).build for run in self._findings.runs_with(outcome)]
            for outcome in (Outcome.REPRODUCED, Outcome.PASSED)
        )
        if failing and pair.without.build not in passing:
            self._known.rate = failure_rate(self._findings, pair.version)
            if self._known.rate.too_rare:
                return Answer(Effect.CANNOT_TELL, Try.TOO_FLAKY())
            [base] = self._known.run(pair.without)
            if base.outcome == Outcome.REPRODUCED:
                return self._from_failing(pair, base, twice)
            if base.outcome == Outcome.INCONCLUSIVE or pair.without.build in failing:
                return _unclear_base(pair, base)
        [base] = self._open.run(pair.without)
        if base.outcome != Outcome.PASSED:
            return _unclear_base(pair, base)
        return self._from_passing(pair, base)

    def _from_failing(self, pair: Pair, base: Result, twice: bool) -> Answer:
        bench, builds = self._known, _builds(pair)
        bench.take_as(pair.without, base)
        [having] = bench.run_afresh(pair.having)
        if having.outcome == Outcome.PASSED:
            if twice and not _again(bench, pair, base, having):
                return Answer(Effect.CANNOT_TELL, Try.NOT_AGAIN(**builds))
            reasons: list[str] = [Try.FIXES(**builds), *[Try.NATIVE_UNTRIED()] * pair.partial]
            if bench.rate.flaky:
                percent = int(bench.rate.confidence(having.runs) * 100)
                reasons += [explain.flaky(bench.rate, having.runs), Try.CONFIDENCE(percent=percent)]
            return Answer(Effect.FIXES, joined(*reasons), base.summary)
        facts = builds | {"summary": having.summary.rstrip(".")}
        if having.outcome == Outcome.REPRODUCED:
            return _answer(pair, Effect.DOES_NOT_FIX, Try.STILL_FAILS(**facts), having)
        if (doubt := doubts(pair, having.observation, self._findings.expectation)) is not None:
            return _answer(pair, Effect.CANNOT_TELL, joined(Try.UNDECIDED(**facts), *doubt), having)
        return _answer(pair, Effect.CHANGES_FAILURE, Try.FAILS_OTHERWISE(**facts), having)

    def _from_passing(self, pair: Pair, base: Result) -> Answer:
        bench, builds = self._open, _builds(pair)
        bench.take_as(pair.without, base)
        [having] = bench.run_afresh(pair.having)
        if having.outcome == Outcome.PASSED:
            return _answer(pair, Effect.STILL_PASSES, Try.STILL_PASSES(**builds), having)
        facts = builds | {"summary": having.summary.rstrip(".")}
        if (doubt := doubts(pair, having.observation, self._anything)) is not None:
            return _answer(pair, Effect.CANNOT_TELL, joined(Try.MAY_BREAK(**facts), *doubt), having)
        if not pair.partial and not _again(bench, pair, base, having):
            return Answer(Effect.CANNOT_TELL, Try.NOT_AGAIN(**builds))
        return _answer(pair, Effect.BREAKS, Try.BREAKS(**facts), having)


def _builds(pair: Pair) -> dict[str, str]:
    return {"without": pair.without.label, "having": pair.having.label}


def _unclear_base(pair: Pair, base: Result) -> Answer:
    said = Try.BASE_UNCLEAR(without=pair.without.label, summary=base.summary.rstrip("."))
    return Answer(Effect.CANNOT_TELL, said)


def _again(bench: Bench, pair: Pair, *first: Result) -> bool:
    second = bench.run_afresh(pair.without, pair.having)
    return [each.outcome for each in second] == [each.outcome for each in first]


def _answer(pair: Pair, effect: Effect, summary: str, having: Result) -> Answer:
    if pair.partial:
        return Answer(Effect.CANNOT_TELL, joined(summary, Try.NATIVE_MAY_FIX()))
    return Answer(effect, summary, having.summary)


def doubts(pair: Pair, having: Observation | None, expectation: Expectation) -> list[str] | None:
    """None where a run that did not pass is the change's doing. Else what more there is to say."""
    if not having:
        return []
    judgement = judge(having, expectation)
    if judgement.obstacle not in (None, Obstacle.OTHER_FAILURE, *_OF_THE_API):
        return []
    moved = bool(pair.having.build.overlay and judgement.signature)
    misfit = moved and judgement.signature and judgement.signature.type in MISFITS
    if not pair.exact and misfit:
        return [Try.OTHER_BASE(version=pair.version)]
    return [] if not pair.exact and judgement.obstacle in _OF_THE_API else None
