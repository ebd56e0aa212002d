"""For an error, the pass that was running. For a wrong result, the pass it depends on.

A schedule primitive counts as a pass.
"""

from functools import partial
from typing import Any

from pydantic import ValidationError

from workers.culprit.stages import importer, part_of, stage_of
from workers.judge.attempts import Attempt
from workers.judge.flakiness import THRESHOLD
from workers.judge.strict import judged_error
from workers.model.case import Kind
from workers.model.findings import Culprit, Findings
from workers.model.judgement import WORST_FIRST, Outcome
from workers.model.observation import Frame, Observation
from workers.model.trial import Build
from workers.model.value import Value
from workers.reasons.culprit import Guilt, PartOfTvm
from workers.trials.budget import Budget
from workers.trials.lab import Lab
from workers.trials.runner import Runner, failing_program, failure_rate

SECONDS = 120
"""Of the trials' own time, which leaves out waiting for a core."""
KEPT_MODULE = 100_000


class Trace(Value):
    """What `repro_templates.probes.passes` reports."""

    changed: tuple[str, ...] = ()
    running: str | None = None
    errors: dict[int, str | None] = {}
    primitives: tuple[str, ...] = ()


def _trace(observation: Observation) -> Trace:
    try:
        return Trace.model_validate(observation.probes.get("passes", {}))
    except ValidationError:
        return Trace()


def running_step(run: Attempt) -> str | None:
    """The pass at work at the failure, such as `script FuseOps`, by the probe `passes`."""
    trace, error = _trace(run.observation), judged_error(run)
    return trace.errors.get(error.line) if error else trace.running


def at_work(run: Attempt, version: str) -> Culprit | None:
    """The pass, or else the part of TVM, that was running when this run failed."""
    if step := _failing_step(run):
        return _named(step, version, Guilt.WAS_RUNNING())
    stage = stage_of(_frames(run), run.observation.format)
    return Culprit(stage=stage, version=version, evidence=Guilt.STACK()) if stage else None


def _frames(run: Attempt) -> tuple[Frame, ...]:
    return error.frames if (error := judged_error(run)) else run.observation.stack


def _failing_step(run: Attempt) -> str | None:
    """An importer may run passes too, but a failure in one of those is the importer's."""
    step = running_step(run)
    return step if step and part_of(_frames(run)) != PartOfTvm.ANY_IMPORTER else None


def _named(step: str, version: str, evidence: str) -> Culprit:
    scope, _, name = step.partition(" ")
    found = Culprit(pass_name=name[:100], version=version, evidence=evidence)
    return found.but(is_primitive=scope == "schedule")


def find_culprit(
    lab: Lab, findings: Findings, *, right_as_imported: bool = False
) -> Culprit | None:
    """`right_as_imported` says that NumPy gets the right result from the imported module."""
    lab.progress("Looking for the guilty pass")
    search = _CulpritSearch(lab, findings, right_as_imported)
    for seed in range(search.repeats):
        if (baseline := search.run(seed=seed)).judgement.outcome == Outcome.REPRODUCED:
            if findings.expectation.kind == Kind.WRONG_RESULT:
                return search.of_wrong_result(baseline.observation, seed)
            return search.of_error(baseline, seed)
    return None


class _CulpritSearch:
    def __init__(self, lab: Lab, findings: Findings, right_as_imported: bool) -> None:
        self.right_as_imported = right_as_imported
        self.runner = Runner(lab, Budget(SECONDS))
        self.program, self.expectation = failing_program(findings), findings.expectation
        self.version = findings.newest_failing.version
        # One pass may be luck even where the case has never been seen to pass.
        self.repeats = max(2, failure_rate(findings).repeats(THRESHOLD))
        self.seconds = self.runner.time_limit(findings)

    def run(self, seed: int, **options: Any) -> Attempt:
        build, probes = Build(version=self.version), {"passes": options}
        fields: dict[str, Any] = {"probes": probes, "seed": seed, "seconds": self.seconds}
        return self.runner.attempt(build, self.program, self.expectation, **fields)

    def guilty(self, step: str, evidence: str, seed: int, **options: Any) -> Culprit:
        files = self.run(seed, **options or {"show": step}).observation.files
        before, after = (
            files.get(name, b"")[:KEPT_MODULE].decode(errors="replace")
            for name in ("before.txt", "after.txt")
        )
        return _named(step, self.version, evidence).but(before=before, after=after)

    def of_error(self, baseline: Attempt, seed: int) -> Culprit | None:
        if step := _failing_step(baseline):
            return self.guilty(step, Guilt.WAS_RUNNING(), seed)
        return at_work(baseline, self.version)

    def cures(self, step: str, seed: int) -> bool | None:
        """None once the time is up."""
        if self.runner.budget.used_up:
            return None
        runs = (self.run(seed + n, skip=[step]) for n in range(self.repeats))
        return all(run.judgement.outcome == Outcome.PASSED for run in runs)

    def of_wrong_result(self, baseline: Observation, seed: int) -> Culprit | None:
        changed = _trace(baseline).changed
        scripts = [step for step in changed if step.startswith("script ")]
        for steps in (scripts, [step for step in changed if step not in scripts]):
            width = self.runner.lab.parallelism
            cured = self.runner.in_parallel(partial(self.cures, seed=seed), steps, width)
            if None in cured:
                return None
            needed = [step for step, cure in zip(steps, cured, strict=True) if cure]
            if len(needed) == 1:
                return self.guilty(needed[0], Guilt.RIGHT_WITHOUT(), seed)
            # Some of these only prepare the ground for the one that does the harm.
            for step in needed:
                later = steps[steps.index(step) + 1 :] if steps is scripts else None
                if later is not None and self._still_wrong(later, seed):
                    return self.guilty(step, Guilt.FIRST_WRONG_AFTER(), seed)
            if needed:
                return None
        return self._without_a_cure(baseline, scripts, seed)

    def _still_wrong(self, skipped: list[str], seed: int) -> bool:
        return self.run(seed, skip=skipped).judgement.outcome == Outcome.REPRODUCED

    def _without_a_cure(self, seen: Observation, scripts: list[str], seed: int) -> Culprit | None:
        structural = any(comparison.result == "structure" for comparison in seen.comparisons)
        if len(scripts) == 1 and structural and not seen.compiled:
            return self.guilty(scripts[0], Guilt.ONLY_PASS(), seed)
        if primitives := _trace(seen).primitives:
            return self._of_schedule(primitives, seed)
        if seen.frontend and seen.executed and self.right_as_imported:
            return Culprit(
                stage=PartOfTvm.LOWERING(), version=self.version, evidence=Guilt.RIGHT_IN_NUMPY()
            )
        if seen.frontend and seen.executed:
            stage = PartOfTvm.IMPORTER_OR_OPERATORS(importer=importer(seen.format))
            return Culprit(stage=stage, version=self.version, evidence=Guilt.NO_PASS_CURES())
        return None

    def _of_schedule(self, primitives: tuple[str, ...], seed: int) -> Culprit | None:
        """Later primitives need what earlier ones return, so the schedule is cut short instead."""

        def outcome(kept: int) -> Outcome:
            seen = {self.run(seed + n, keep=kept).judgement.outcome for n in range(self.repeats)}
            return next(each for each in WORST_FIRST if each in seen)

        if outcome(0) != Outcome.PASSED or outcome(len(primitives)) != Outcome.REPRODUCED:
            return None
        right, wrong = 0, len(primitives)
        while wrong - right > 1:
            found = outcome(middle := (right + wrong) // 2)
            if found == Outcome.INCONCLUSIVE or self.runner.budget.used_up:
                return None
            right, wrong = (middle, wrong) if found == Outcome.PASSED else (right, middle)
        return self.guilty(primitives[right], Guilt.SCHEDULE_TURNS_WRONG(), seed, show_at=right)
