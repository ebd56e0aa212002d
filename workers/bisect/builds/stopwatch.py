"""Times a slowdown on a build, against the two releases around the search."""

from dataclasses import replace

from workers.judge import timing
from workers.model.case import Program
from workers.model.judgement import Expectation, Outcome
from workers.model.trial import Build
from workers.reasons.bisect import StepResult
from workers.trials.attempt import Attempt, attempt
from workers.trials.lab import Lab

SCREENING_ROUNDS, CONFIRMING_ROUNDS = 2, 5
LEAST_RATIO = 2
"""Between the two releases. Below it, a busy moment could pass for a commit's doing."""


class Stopwatch:
    """A build's time is its best, since other work on the machine can only add to it."""

    def __init__(
        self, lab: Lab, program: Program, expectation: Expectation, fast: str, slow: str
    ) -> None:
        self._lab, self._expectation, self._fast_release = lab, expectation, fast
        self._pasted = timing.durations(expectation.symptom.output)
        rounds = [
            [self._run(Build(version=version), program) for version in (fast, slow)]
            for _ in range(CONFIRMING_ROUNDS)
        ]
        self._fast, self._slow = (min(map(self._seconds, own)) for own in zip(*rounds, strict=True))
        has_ended = all(timing.has_ended(run.judgement) for runs in rounds for run in runs)
        self.can_tell = has_ended and self._slow >= LEAST_RATIO * self._fast

    def time(self, build: Build, program: Program, rounds: int) -> list[Attempt]:
        """Until a run is fast or breaks off. Each is judged by the best time so far."""
        runs: list[Attempt] = []
        while len(runs) < rounds and (not runs or runs[-1].judgement.outcome != Outcome.PASSED):
            run = self._run(build, program)
            if not timing.has_ended(run.judgement):
                unclear = run.judgement.but(outcome=Outcome.INCONCLUSIVE)
                return [*runs, replace(run, judgement=unclear)]
            best = min(map(self._seconds, (*runs, run)))
            summary = StepResult.TIMED(ratio=best / self._fast, version=self._fast_release)
            judgement = timing.between(summary, best, self._fast, self._slow)
            runs.append(replace(run, judgement=judgement))
        return runs

    def _run(self, build: Build, program: Program) -> Attempt:
        return attempt(self._lab, build, program, self._expectation, reference=False)

    def _seconds(self, run: Attempt) -> float:
        return timing.seconds_of(run.observation, self._pasted)
