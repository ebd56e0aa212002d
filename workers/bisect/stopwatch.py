"""Times a slowdown on a build, against the two releases around the search."""

from dataclasses import replace

from workers.builds.bench import CaseBench
from workers.builds.coverage import COVERAGE
from workers.judge import timing
from workers.judge.attempts import Attempt
from workers.model.case import Program
from workers.model.judgement import Outcome
from workers.model.trial import Build
from workers.reasons.bisect import StepResult

SCREENING_ROUNDS, CONFIRMING_ROUNDS = 2, 5
LEAST_RATIO = 2
"""Between the two releases. Below it, a busy moment could pass for a commit's doing."""


class TimedBench(CaseBench):
    """A build's time is its best, since other work on the machine can only add to it."""

    @property
    def width(self) -> int:
        return 1

    def calibrate(self, fast: str, slow: str) -> bool:
        """Time the two releases. False if they differ too little to search between them."""
        with self.runner.budget.waived():
            rounds = [
                [self._run(Build(version=version), self.program) for version in (fast, slow)]
                for _ in range(CONFIRMING_ROUNDS)
            ]
        self._fast_release = fast
        self._fast, self._slow = (min(map(self._seconds, own)) for own in zip(*rounds, strict=True))
        has_ended = all(timing.has_ended(run.judgement) for runs in rounds for run in runs)
        return has_ended and self._slow >= LEAST_RATIO * self._fast

    def attempts(
        self, build: Build, program: Program, coverage: bool, confirming: bool
    ) -> list[Attempt]:
        *runs, last = self._time(build, program, confirming)
        if coverage:  # The probe would add to the time, so it gets a run of its own.
            traced = self.runner.attempt(build, program, self.expectation, probes=COVERAGE)
            last = replace(last, observation=traced.observation)
        return [*runs, last]

    def _time(self, build: Build, program: Program, confirming: bool) -> list[Attempt]:
        """Run until a run is fast or breaks off. Each is judged by the best time so far."""
        rounds = CONFIRMING_ROUNDS if confirming else SCREENING_ROUNDS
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
        return self.runner.attempt(build, program, self.expectation, reference=False)

    def _seconds(self, run: Attempt) -> float:
        return timing.seconds_of(run.observation, timing.durations(self.expectation.symptom.output))
