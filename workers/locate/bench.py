"""Runs the failing case and its variants on warm servers, within a budget."""

from dataclasses import dataclass, field, replace
from typing import Any

from workers.judge import judge
from workers.model.case import Kind, Program
from workers.model.findings import Findings
from workers.model.judgement import Expectation, Outcome
from workers.model.trial import Build
from workers.porting import port
from workers.trials.attempt import Attempt, trial_for
from workers.trials.lab import Lab

IMPORT_SECONDS = 1.5
"""What a cold run takes beyond a warm one, at the least."""
COLD_RUNS = 2
"""No new variant starts after this many cold runs' time. Workarounds and overheads take a third."""


@dataclass(frozen=True)
class Subject:
    """A program, and the failure by which it is judged."""

    program: Program
    expectation: Expectation
    files: dict[str, bytes] = field(default_factory=dict)
    is_minimal: bool = False


class Bench:
    def __init__(self, lab: Lab, findings: Findings) -> None:
        assert findings.program
        self.lab, self.findings, self.failing = lab, findings, findings.newest_failing
        self.version = self.failing.version
        program = port(findings.program, self.version) if self.failing.ported else findings.program
        self.original = Subject(program, findings.expectation)
        self.kind = findings.expectation.kind or Kind.EXCEPTION
        self.is_flaky = 0 < self.failing.failures < self.failing.attempts
        self._seconds: list[float] = []

    @property
    def trials(self) -> int:
        return len(self._seconds)

    @property
    def has_time(self) -> bool:
        return sum(self._seconds) < COLD_RUNS * (IMPORT_SECONDS + self.failing.seconds)

    def minimal(self) -> Subject | None:
        """A minimal hang stops itself, so the judge would not know it."""
        small = self.findings.minimized
        if not small or not small.script or self.kind == Kind.HANG:
            return None
        files = {name: self.lab.blobs.path(blob).read_bytes() for name, blob in small.files.items()}
        return Subject(Program(source=small.script), self.original.expectation, files, True)

    def run(self, subject: Subject, probes: dict[str, Any], **fields: Any) -> Attempt:
        if self.kind != Kind.HANG:
            limit = min(self.lab.settings.run_seconds, 10 + 5 * self.failing.seconds)
            fields = {"seconds": limit} | fields
        fields |= {"probes": probes, "files": subject.files}
        trial = trial_for(self.lab, subject.program, subject.expectation, **fields)
        seen = self.lab.warm(Build(version=self.version), trial)
        self._seconds.append(seen.seconds)
        return Attempt(judge(seen, subject.expectation), seen, subject.program, False)

    def failing_run(
        self, subject: Subject, probes: dict[str, Any], **fields: Any
    ) -> tuple[Subject, Attempt] | None:
        """With the subject as it must be judged: our own check of a result may stand in for the
        reporter's, in a case that is known to show their bug."""
        for seed in range(self.failing.attempts if self.is_flaky else 1):
            run = self.run(subject, probes, seed=seed, **fields)
            is_ours = subject.is_minimal or "use" in probes.get("variants", {})
            if is_ours and self.kind == Kind.WRONG_RESULT:
                own = judge(run.observation, Expectation())
                if own.signature and own.signature.kind == self.kind:
                    subject = replace(subject, expectation=Expectation(signatures=(own.signature,)))
                    run = replace(run, judgement=own)
            if run.judgement.outcome == Outcome.REPRODUCED:
                return subject, run
        return None
