"""A cell of the grid: one program on one release and target, with all its repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

from repro_templates.compat import DEVICE_KINDS
from workers.judge.attempts import Attempt
from workers.judge.grid.evidence import Evidence, GridRelease, for_each
from workers.judge.rules import judge, what_it_shows
from workers.model.case import Program
from workers.model.findings import Run
from workers.model.judgement import (
    WORST_FIRST,
    Expectation,
    Judgement,
    Obstacle,
    Outcome,
    Rule,
    Signature,
)
from workers.model.observation import Observation
from workers.porting import diff
from workers.reasons.judge import Seen
from workers.tvm_api.targets import target_options

KEPT_LOG = 12_000


@dataclass(frozen=True, eq=False)
class Cell:
    evidence: Evidence
    release: GridRelease
    target: str
    program: Program
    retargeted: bool = False
    """True if the target is another than the script's own."""
    attempts: tuple[Attempt, ...] = ()
    expectation: Expectation = field(default_factory=Expectation)
    """What the attempts were last judged against."""
    ruling: Judgement | None = None
    """Set where only several runs can decide, as for speed. It stands above the attempts."""

    def with_run(
        self, expectation: Expectation, purpose: str, times: int = 1, **fields: Any
    ) -> Self:
        """The cell with one more run, or several. Each gets new random numbers."""
        program = self.attempts[0].program if self.attempts else self.program
        if self.retargeted:
            new = target_options(self.target, self.evidence.conditions.devices)
            fields["probes"] = {"retarget": {"from": self.evidence.case.reported_target, "to": new}}
        run = partial(self.evidence.attempt, self.version, program, expectation, purpose, **fields)
        seeds = range(len(self.attempts), len(self.attempts) + times)
        attempts = (*self.attempts, *for_each(lambda seed: run(seed=seed), seeds))
        return replace(self, attempts=attempts, expectation=expectation)

    def judged_by(self, expectation: Expectation) -> Self:
        """The same runs, judged against another expectation."""
        again = (replace(a, judgement=judge(a.observation, expectation)) for a in self.attempts)
        return replace(self, attempts=tuple(again), expectation=expectation)

    def ruled(self, ruling: Judgement) -> Self:
        return replace(self, ruling=ruling)

    def unclaimed(self) -> Self:
        """The cell once its failure, if it has one, is known not to be the reported one."""
        if not self.fails:
            return self
        other = Judgement.inconclusive(
            Rule.UNCLAIMED, self.judgement.summary, Obstacle.OTHER_FAILURE
        )
        return self.ruled(other.but(signature=self.judgement.signature))

    @property
    def version(self) -> str:
        return self.release.version

    @property
    def failures(self) -> int:
        return sum(a.judgement.outcome == Outcome.REPRODUCED for a in self.attempts)

    @cached_property
    def shown(self) -> Attempt:
        """The attempt that stands for the cell: one that reproduced, or else did not pass."""
        return min(self.attempts, key=lambda a: WORST_FIRST.index(a.judgement.outcome))

    @property
    def seen(self) -> Observation:
        return self.shown.observation

    @cached_property
    def judgement(self) -> Judgement:
        judgement = self.ruling or self.shown.judgement
        if judgement.outcome == Outcome.PASSED and self._may_have_skipped_the_device():
            summary = Seen.BUILDS_NOTHING(target=self.target)
            obstacle = Obstacle.HARDWARE if self.seen.executed else Obstacle.SCRIPT
            return Judgement.inconclusive(Rule.BUILDS_NOTHING, summary, obstacle)
        return judgement

    def _may_have_skipped_the_device(self) -> bool:
        """A failure that was seen here needs no device, so it is enough to get past its step."""
        absent = self.target in DEVICE_KINDS and self.target not in self.evidence.conditions.devices
        if not absent or self.seen.compiled_for_device:
            return False
        if self.retargeted or not self.expectation.signatures:
            return True
        step = self.expectation.failing_step
        return step is not None and self.seen.steps <= step and not self.shown.judgement.refused

    @property
    def outcome(self) -> Outcome:
        return self.judgement.outcome

    @property
    def fails(self) -> bool:
        return self.outcome == Outcome.REPRODUCED

    @property
    def passes(self) -> bool:
        return self.outcome == Outcome.PASSED

    @property
    def signature(self) -> Signature:
        """Only for a cell that shows a failure."""
        assert self.judgement.signature
        return self.judgement.signature

    def as_run(self) -> Run:
        judgement, seen = self.judgement, self.seen
        log = "\n".join(filter(None, (seen.stdout.strip(), seen.stderr.strip())))
        return Run(
            version=self.version,
            target=self.target,
            outcome=judgement.outcome,
            rule=judgement.rule,
            summary=judgement.summary,
            evidence=what_it_shows(seen),
            obstacle=judgement.obstacle,
            signature=judgement.signature,
            community=self.release.community,
            ported=self.shown.program != self.program,
            port_diff=diff(self.program, self.shown.program),
            compiled_only=seen.compiled_for_device and not seen.executed,
            failures=len(self.attempts) * self.fails if self.ruling else self.failures,
            attempts=len(self.attempts),
            seconds=seen.seconds,
            log=log if len(log) <= KEPT_LOG else f"[... cut ...]\n{log[-KEPT_LOG:]}",
            packages=seen.packages,
        )


def failing(cells: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in cells if cell.fails]


def with_the_api(cells: Sequence[Cell]) -> list[Cell]:
    """The cells whose release has the script's API, or all of them if none has."""
    return [cell for cell in cells if cell.judgement.obstacle != Obstacle.API] or list(cells)


def deciding(cells: Sequence[Cell]) -> Cell:
    """The cell that decides where nothing reproduced: the reporter's release, or the newest."""
    able = with_the_api(cells)
    return next((cell for cell in able if cell.version == cell.evidence.own), able[-1])


def updated(cells: Sequence[Cell], newer: Sequence[Cell]) -> list[Cell]:
    """The cells, with each of `newer` in the place of the one for its release."""
    by_version = {cell.version: cell for cell in newer}
    return [by_version.get(cell.version, cell) for cell in cells]
