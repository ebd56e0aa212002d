"""The case that is being located, and the release and budget with which it is run."""

from dataclasses import dataclass, field, replace
from typing import Any

from workers.judge import judge, strict
from workers.judge.attempts import Attempt
from workers.judge.flakiness import THRESHOLD
from workers.model.case import Kind, Program
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Outcome
from workers.model.trial import Build
from workers.trials.budget import Budget
from workers.trials.lab import Lab
from workers.trials.runner import Runner, failing_program, failure_rate, runs_to_a_limit

IMPORT_SECONDS = 1.5
"""What a cold run takes beyond a warm one, at the least."""
COLD_RUNS = 2
"""No new variant starts after this many cold runs' time. Workarounds and overheads take a third."""


@dataclass(frozen=True)
class JudgedProgram:
    """A program, and the failure by which it is judged."""

    program: Program
    expectation: Expectation
    files: dict[str, bytes] = field(default_factory=dict)
    is_minimal: bool = False


class FailingCase:
    def __init__(self, lab: Lab, findings: Findings) -> None:
        self.lab, self.findings, self.failing = lab, findings, findings.newest_failing
        self.runner = Runner(lab, Budget(COLD_RUNS * (IMPORT_SECONDS + self.failing.seconds)))
        self.version = self.failing.version
        self.original = JudgedProgram(failing_program(findings), findings.expectation)
        self.kind = findings.expectation.kind or Kind.EXCEPTION
        self.rate = failure_rate(findings)
        self.is_costly = runs_to_a_limit(findings)
        """Each run that fails goes on to a limit, so there are no experiments."""

    def minimal(self) -> JudgedProgram | None:
        """None for a hang: its minimal script stops itself, so the judge would see no hang."""
        small = self.findings.minimized
        if not small or not small.script or self.kind == Kind.HANG:
            return None
        files = {name: self.lab.blobs.path(blob).read_bytes() for name, blob in small.files.items()}
        return JudgedProgram(Program(source=small.script), self.original.expectation, files, True)

    def run(self, subject: JudgedProgram, probes: dict[str, Any], **fields: Any) -> Attempt:
        fields = {"seconds": self.runner.time_limit(self.findings)} | fields
        fields |= {"probes": probes, "files": subject.files, "porting": False}
        build = Build(version=self.version)
        return self.runner.attempt(build, subject.program, subject.expectation, **fields)

    def failing_run(
        self, subject: JudgedProgram, probes: dict[str, Any], **fields: Any
    ) -> tuple[JudgedProgram, Attempt] | None:
        """A run that fails, and the program with the expectation by which it did.

        A case that we wrote checks its result in its own way, so it is judged by that check.
        """
        is_ours = subject.is_minimal or "use" in probes.get("variants", {})
        for seed in range(self.rate.repeats(THRESHOLD)):
            run = self.run(subject, probes, seed=seed, **fields)
            is_checked = is_ours and self.kind == Kind.WRONG_RESULT
            if is_checked and (own := strict.own_wrong_result(run.observation)):
                subject = replace(subject, expectation=own)
                run = replace(run, judgement=judge(run.observation, own))
            if run.judgement.outcome == Outcome.REPRODUCED:
                return subject, run
        return None
