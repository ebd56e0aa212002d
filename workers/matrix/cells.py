"""One program on one release and target, with all its repeats."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from repro_templates.compat import DEVICE_KINDS
from workers.judge import judge
from workers.model.case import Program
from workers.model.findings import Run
from workers.model.judgement import Expectation, Judgement, Obstacle, Outcome
from workers.model.trial import Build
from workers.porting import diff
from workers.reasons.judge import Seen
from workers.trials.attempt import Attempt, attempt
from workers.trials.lab import Lab
from workers.tvm_api.targets import target_options
from workers.versions.catalog import Release

KEPT_LOG = 12_000
T = TypeVar("T")


def in_parallel(lab: Lab, work: Callable[[T], object], items: Iterable[T]) -> None:
    # More runs than cores, so that three versions on two cores take 1.5 turns and not 2.
    pool = ThreadPoolExecutor(2 * lab.parallelism + 1)
    try:
        list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@dataclass(eq=False)
class Cell:
    lab: Lab
    release: Release
    target: str
    program: Program
    retargeted: bool = False
    """The target is another than the script's own."""
    attempts: list[Attempt] = field(default_factory=list)
    ruling: Judgement | None = None
    """Set where only the cells side by side can decide: speed, and a rare failure's absence."""

    def run(self, expectation: Expectation, **fields: Any) -> None:
        """Once more, with other random numbers than before."""
        build = Build(version=self.release.version)
        program = self.attempts[0].program if self.attempts else self.program
        fields["seed"] = len(self.attempts)
        if self.retargeted:
            new = target_options(self.target, self.lab.settings.devices)
            options = {"from": self.lab.case.reported_target, "to": new}
            fields["probes"] = {"retarget": options}
        self.attempts.append(attempt(self.lab, build, program, expectation, **fields))

    def judge_again(self, expectation: Expectation) -> None:
        self.attempts = [
            replace(a, judgement=judge(a.observation, expectation)) for a in self.attempts
        ]

    def doubt(self) -> None:
        """Take a failure that nothing ties to the report for another one."""
        if self.outcome == Outcome.REPRODUCED:
            self.ruling = self.judgement.but(
                outcome=Outcome.INCONCLUSIVE, obstacle=Obstacle.OTHER_FAILURE
            )

    doubt_error = doubt

    @property
    def failures(self) -> int:
        return sum(a.judgement.outcome == Outcome.REPRODUCED for a in self.attempts)

    @property
    def telling(self) -> Attempt:
        """The attempt to show: one that reproduced, or else one that did not pass."""
        order = (Outcome.REPRODUCED, Outcome.INCONCLUSIVE, Outcome.PASSED)
        return min(self.attempts, key=lambda a: order.index(a.judgement.outcome))

    @property
    def judgement(self) -> Judgement:
        judgement, seen = self.ruling or self.telling.judgement, self.telling.observation
        absent = self.target in DEVICE_KINDS and self.target not in self.lab.settings.devices
        if judgement.outcome == Outcome.PASSED and absent and not seen.compiled_for_device:
            summary = Seen.BUILDS_NOTHING(target=self.target)
            obstacle = Obstacle.HARDWARE if seen.executed else Obstacle.SCRIPT
            return Judgement(outcome=Outcome.INCONCLUSIVE, summary=summary, obstacle=obstacle)
        return judgement

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome

    def as_run(self) -> Run:
        judgement, telling = self.judgement, self.telling
        seen = telling.observation
        log = "\n".join(filter(None, (seen.stdout.strip(), seen.stderr.strip())))
        return Run(
            version=self.release.version,
            target=self.target,
            outcome=judgement.outcome,
            rule=judgement.rule,
            summary=judgement.summary,
            obstacle=judgement.obstacle,
            signature=judgement.signature,
            community=self.release.community,
            ported=telling.program != self.program,
            port_diff=diff(self.program, telling.program),
            compiled_only=seen.compiled_for_device and not seen.executed,
            failures=len(self.attempts) * (self.outcome == Outcome.REPRODUCED)
            if self.ruling
            else self.failures,
            attempts=len(self.attempts),
            seconds=seen.seconds,
            log=log if len(log) <= KEPT_LOG else f"[... cut ...]\n{log[-KEPT_LOG:]}",
            packages=seen.packages,
        )
