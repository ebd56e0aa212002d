"""For an error, the pass that was running. For a wrong result, the pass it depends on."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import ValidationError

from workers.culprit.stages import stage_of
from workers.judge.failures import of_error
from workers.model.case import Kind
from workers.model.findings import Culprit, Findings
from workers.model.judgement import Outcome
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.model.value import Value
from workers.porting import port
from workers.trials.attempt import Attempt, attempt
from workers.trials.lab import Lab

SECONDS = 120
KEPT_MODULE = 100_000


class Trace(Value):
    """What `repro_templates.probes.passes` reports."""

    changed: tuple[str, ...] = ()
    running: str | None = None
    errors: dict[int, str | None] = {}


def _trace(observation: Observation) -> Trace:
    try:
        return Trace.model_validate(observation.probes.get("passes", {}))
    except ValidationError:
        return Trace()


def find_culprit(lab: Lab, findings: Findings) -> Culprit | None:
    lab.progress("Looking for the guilty pass")
    search = _Search(lab, findings)
    for seed in range(search.repeats):
        if (baseline := search.run(seed=seed)).judgement.outcome == Outcome.REPRODUCED:
            if findings.expectation.kind == Kind.WRONG_RESULT:
                return search.of_wrong_result(baseline.observation, seed)
            return search.of_error(baseline, seed)
    return None


class _Search:
    def __init__(self, lab: Lab, findings: Findings) -> None:
        failing = findings.newest_failing
        assert findings.program
        self.lab, self.expectation, self.version = lab, findings.expectation, failing.version
        self.program = port(findings.program, self.version) if failing.ported else findings.program
        self.repeats = 2 if failing.failures == failing.attempts else failing.attempts
        self.seconds = min(lab.settings.run_seconds, 10 + 5 * failing.seconds)
        if self.expectation.kind == Kind.HANG:
            self.seconds = lab.settings.hang_seconds
        self.deadline = time.monotonic() + SECONDS

    def run(self, seed: int, **options: Any) -> Attempt:
        build, probes = Build(version=self.version), {"passes": options}
        fields: dict[str, Any] = {"probes": probes, "seed": seed, "seconds": self.seconds}
        return attempt(self.lab, build, self.program, self.expectation, **fields)

    def guilty(self, step: str, evidence: str, seed: int) -> Culprit:
        files = self.run(seed, show=step).observation.files
        before, after = (
            files.get(name, b"")[:KEPT_MODULE].decode(errors="replace")
            for name in ("before.txt", "after.txt")
        )
        name = step.partition(" ")[2][:100]
        return Culprit(
            pass_name=name, version=self.version, evidence=evidence, before=before, after=after
        )

    def of_error(self, baseline: Attempt, seed: int) -> Culprit | None:
        seen = baseline.observation
        step, frames = _trace(seen).running, seen.stack
        for raised in seen.raised:
            if of_error(raised, seen).signature == baseline.judgement.signature:
                step, frames = _trace(seen).errors.get(raised.line), raised.frames
        stage = stage_of(frames)
        what = {Kind.CRASH: "crash", Kind.HANG: "hang"}.get(self.expectation.kind or Kind.EXCEPTION)
        if step and "importer" not in (stage or ""):
            return self.guilty(step, f"The {what or 'error'} arises while this pass runs.", seed)
        evidence = f"The stack of the {what or 'error'} leads there."
        return Culprit(stage=stage, version=self.version, evidence=evidence) if stage else None

    def cures(self, step: str, seed: int) -> bool | None:
        """None once the time is up."""
        if time.monotonic() > self.deadline:
            return None
        runs = (self.run(seed + n, skip=[step]) for n in range(self.repeats))
        return all(run.judgement.outcome == Outcome.PASSED for run in runs)

    def of_wrong_result(self, baseline: Observation, seed: int) -> Culprit | None:
        changed = _trace(baseline).changed
        scripts = [step for step in changed if step.startswith("script ")]
        for steps in (scripts, [step for step in changed if step not in scripts]):
            with ThreadPoolExecutor(self.lab.parallelism) as pool:
                cured = list(pool.map(lambda step: self.cures(step, seed), steps))
            if None in cured:
                return None
            needed = [step for step, cure in zip(steps, cured, strict=True) if cure]
            if len(needed) == 1:
                return self.guilty(needed[0], "Without this pass the result is right.", seed)
            # Some of these only prepare the ground for the one that does the harm.
            for step in needed:
                later = steps[steps.index(step) + 1 :] if steps is scripts else None
                if later is not None and self._still_wrong(later, seed):
                    evidence = "The result is first wrong after this pass, and right without it."
                    return self.guilty(step, evidence, seed)
            if needed:
                return None
        return self._without_a_cure(baseline, scripts, seed)

    def _still_wrong(self, skipped: list[str], seed: int) -> bool:
        return self.run(seed, skip=skipped).judgement.outcome == Outcome.REPRODUCED

    def _without_a_cure(self, seen: Observation, scripts: list[str], seed: int) -> Culprit | None:
        structural = any(comparison.result == "structure" for comparison in seen.comparisons)
        if len(scripts) == 1 and structural and not seen.compiled:
            evidence = "It is the only pass that changes the module that the script checks."
            return self.guilty(scripts[0], evidence, seed)
        if seen.frontend and seen.executed:
            stage = "the ONNX importer, or the operators that it emits"
            evidence = "The result stays wrong, or cannot be had, whichever one pass is left out."
            return Culprit(stage=stage, version=self.version, evidence=evidence)
        return None
