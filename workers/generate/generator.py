"""The generator as a worker sees it: each step is one trial, and each answer is hostile data."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from pydantic import Field, ValidationError

from repro_templates.batches.results import REQUEST, RESULTS
from workers.builds.overlays import InstalledRelease
from workers.generate.importers import FOLDERS, LOWERING, ONNX, TORCH, concerns
from workers.judge.failures import of_error, one_line
from workers.model.case import Case, Kind, Program
from workers.model.judgement import Judgement, Rule, Signature
from workers.model.observation import Observation, Raised
from workers.model.trial import Build, Trial
from workers.model.value import Value
from workers.reasons.generate import Generated
from workers.trials.lab import Lab
from workers.trials.runner import Runner

_IMPORTS = {
    ONNX: "import onnxruntime\nfrom tvm.relax.frontend.onnx import from_onnx\n",
    TORCH: "import torch\nfrom tvm.relax.frontend.torch import from_exported_program\n",
}
_MAIN = """import numpy
import repro_templates.generator.{frontend}_calls
from repro_templates.batches import generated_calls

generated_calls.main(__probe__)
"""
_LONGEST_STEP = 600
"""Seconds. Each call has a limit of its own in the sandbox."""
_MOST_RUNS = {ONNX: 25, TORCH: 12}
"""To shrink one call."""


class CallOutcome(Value):
    """What one call did on one build."""

    status: Literal["passed", "failed", "undecided"] = "undecided"
    kind: Literal["", "error", "crash", "shape", "dtype", "values"] = ""
    detail: str = ""
    raised: Raised | None = None
    witnesses: int = 0
    """How many references agree on the right result. It is 0 if two of them disagree."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def failed(self) -> bool:
        return self.status == "failed"

    @property
    def is_refusal(self) -> bool:
        """The importer rejects the call with an error of its own."""
        return bool(self.raised and self.raised.refusal)

    @property
    def judgement(self) -> Judgement:
        if self.raised:
            failure = of_error(self.raised, Observation(ending="exit"))
            return Judgement.reproduced(Rule.FAILS, failure.summary, failure.signature)
        if self.kind == "crash":
            signature = Signature(kind=Kind.CRASH, type=self.detail[:20])
            return Judgement.reproduced(
                Rule.FAILS, Generated.CRASH(signal=signature.type), signature
            )
        summary = Generated.WRONG(detail=one_line(self.detail))
        return Judgement.reproduced(Rule.FAILS, summary, Signature(kind=Kind.WRONG_RESULT))

    @property
    def symptom(self) -> str:
        """The same for failures that look alike, as all wrong results do. Long errors end in IR."""
        seen = self.judgement.signature
        return f"{seen.kind} {seen.type} {seen.place} {seen.message[:60]}" if seen else ""


class Sample(Value):
    """One generated call, with what the step that answered found out about it."""

    call: str = Field(max_length=50_000)
    """Only the sandbox reads this."""
    operator: str = Field("", pattern=r"^[\w.]{0,80}$")
    name: str = Field("", max_length=1000)
    traits: frozenset[str] = frozenset()
    weight: int = 0
    result: str = ""
    """A digest of the imported module, or of the error."""
    path: int = 0
    """A digest of the lines that importing it ran."""
    lines: dict[str, frozenset[int]] = {}
    outcome: CallOutcome = CallOutcome()
    start: str = ""
    """The call that it was shrunk from."""
    needs: frozenset[str] = frozenset()
    """The traits without any one of which it passes."""
    script: str = Field("", max_length=20_000)


def case_for(frontend: str) -> Case:
    """A Lab installs and preloads what the programs of its Case import."""
    return Case(programs=(Program(source=_IMPORTS[frontend], origin="driver"),))


def sources(
    lab: Lab, build: Build, frontend: str, more: Sequence[str] = ()
) -> dict[str, str | None]:
    """The build's importer and its rules for lowering, and those of `more` that concern it."""
    environment = lab.environments.ensure(build.version, build.wheel)
    site, release = environment.site_packages, InstalledRelease(environment)
    files = (
        file for folder in (FOLDERS[frontend], LOWERING) for file in site.glob(f"{folder}*.py")
    )
    paths = {*(str(file.relative_to(site)) for file in files), *more}
    return {
        path: build.overlay[path] if path in build.overlay else release.read(f"python/{path}")
        for path in paths
        if concerns(frontend, path)
    }


class Generator:
    """Its runner's Lab must hold `case_for(frontend)`. A step that is cut short returns less."""

    def __init__(self, runner: Runner, frontend: str) -> None:
        self.runner, self.frontend = runner, frontend

    def explore(
        self,
        build: Build,
        counts: Mapping[str, int],
        changed: Mapping[str, Sequence[int]],
        seed: int,
        models: Sequence[bytes] = (),
    ) -> list[Sample]:
        """So many valid calls of each operator, steered toward the changed lines of each file."""
        files = {f"{number:03}.onnx": model for number, model in enumerate(models)}
        return self._step(build, "explore", files, counts=counts, changed=changed, seed=seed)

    def relatives(self, build: Build, sample: Sample, operators: Sequence[str]) -> list[Sample]:
        """The same call of those other operators, and calls that differ from it in one respect."""
        return self._step(build, "relatives", call=sample.call, operators=operators)

    def results(
        self, build: Build, samples: Sequence[Sample], files: Sequence[str]
    ) -> dict[str, str]:
        """By call, the `result` of importing it."""
        found = self._step(build, "trace", calls=[each.call for each in samples], files=files)
        return {each.call: each.result for each in found}

    def check(self, build: Build, samples: Sequence[Sample]) -> list[CallOutcome]:
        found = self._step(build, "check", calls=[each.call for each in samples]) if samples else []
        outcomes = {each.call: each.outcome for each in found}
        return [outcomes.get(each.call, CallOutcome()) for each in samples]

    def shrink(self, build: Build, samples: Sequence[Sample]) -> list[list[Sample]]:
        """For each, ever plainer calls that fail alike, each with its outcome and its script."""
        calls, most = [each.call for each in samples], _MOST_RUNS[self.frontend]
        found = self._step(build, "shrink", calls=calls, most_runs=most) if calls else []
        return [[each for each in found if each.start == call] for call in calls]

    def confirms(self, build: Build, script: str, outcome: CallOutcome) -> bool:
        """True if the script has that outcome in a new sandbox and a new interpreter."""
        program = Program(source=script, origin="driver")
        # Only our own runner can lay a change over a release.
        seconds = self.runner.lab.settings.run_seconds
        trial = Trial(program=program, plain=not build.overlay, seconds=seconds)
        seen = self.runner.observe(build, trial, cold=True)
        if outcome.kind == "crash":
            return seen.ending == "signal"
        if seen.ending != "exit" or outcome.passed:
            return seen.ending == "exit" and seen.status == 0
        error = outcome.raised.type if outcome.raised else "AssertionError"
        return seen.status == 1 and error in seen.stderr

    def _step(
        self, build: Build, step: str, attached: Mapping[str, bytes] = {}, /, **arguments: object
    ) -> list[Sample]:
        if self.runner.budget.used_up:
            return []
        request = json.dumps({"step": step, "frontend": self.frontend, **arguments}).encode()
        trial = Trial(
            program=Program(source=_MAIN.format(frontend=self.frontend), origin="driver"),
            files={**attached, REQUEST: request},
            seconds=max(1, min(_LONGEST_STEP, self.runner.budget.left)),
        )
        samples = []
        for line in self.runner.observe(build, trial).files.get(RESULTS, b"").splitlines():
            with suppress(ValidationError):
                samples.append(Sample.model_validate_json(line))
        return samples
