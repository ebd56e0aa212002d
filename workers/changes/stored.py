"""The reproductions that the bot has stored, as a suite of tests."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from workers.blobs import BlobStore
from workers.builds.coverage import COVERAGE
from workers.changes.change import Change
from workers.changes.effects import CaseEffect, CaseUnderChange, cannot_tell
from workers.changes.reach import Reach, executed
from workers.model.builds import Pair
from workers.model.case import Case, Kind
from workers.model.findings import Findings
from workers.model.order import Stored
from workers.model.trial import Build
from workers.reasons.changes import Unchecked
from workers.settings import WorkerSettings
from workers.trials.budget import Budget
from workers.trials.cache import ResultCache
from workers.trials.lab import Lab
from workers.trials.runner import Runner, met_a_limit

_ISSUE = re.compile(r"([\w.-]+/[\w.-]+)#([0-9]{1,9})")


@dataclass(frozen=True)
class StoredCase:
    """Each gets a Lab of its own, since a report's program can tamper with its sandbox."""

    name: str
    """`owner/repo#N` for an issue, followed by which bug it is if the issue has several."""
    case: Case
    findings: Findings

    @property
    def number(self) -> int | None:
        return int(issue[2]) if (issue := _ISSUE.match(self.name)) else None

    def is_claimed_by(self, change: Change) -> bool:
        """True if the change says that it fixes this issue."""
        issue = _ISSUE.match(self.name)
        return bool(issue and self.number in change.claims_to_fix(issue[1]))

    @property
    def runnable(self) -> bool:
        findings = self.findings
        timed = findings.expectation.kind == Kind.SLOW
        return findings.verdict.reproduced and findings.program is not None and not timed

    @property
    def identity(self) -> tuple[object, ...]:
        """All that decides what it does on a build, for cache keys."""
        return self.case.fingerprint(), self.findings.program, self.findings.expectation

    def reaches(self, reach: Reach, version: str, settings: WorkerSettings) -> bool:
        if not reach.scopes or self._lost_files(settings):
            return reach.scopes != frozenset()
        build, findings = Build(version=version), self.findings
        kept = ResultCache(settings, "stored-reach", build, *self.identity)
        if kept.values:
            return reach.by(kept.values["executed"])
        assert findings.program
        with Lab(self.case, settings) as lab:
            run = Runner(lab).attempt(
                build, findings.program, findings.expectation, probes=COVERAGE
            )
        if not met_a_limit(run.observation):
            kept.add({"executed": executed(run.observation)})
        return reach.by(executed(run.observation))

    def on(self, pair: Pair, settings: WorkerSettings, budget: Budget) -> CaseEffect:
        if self._lost_files(settings):
            return cannot_tell(Unchecked.LOST_FILES())
        with Lab(self.case, settings) as lab:
            return CaseUnderChange(Runner(lab, budget), self.findings).on(pair, twice=True)

    def model(self, settings: WorkerSettings) -> bytes | None:
        """Its minimal ONNX model, if it has one."""
        small, blobs = self.findings.minimized, BlobStore(settings)
        if small and small.model and small.model_name.endswith(".onnx") and blobs.has(small.model):
            return blobs.path(small.model).read_bytes() if small.model.size < 1 << 20 else None
        return None

    def _lost_files(self, settings: WorkerSettings) -> bool:
        """Those of a closed issue may have been evicted."""
        return not all(BlobStore(settings).has(file.blob) for file in self.case.files)


def bugs_of(name: str, case: Case, findings: Findings) -> list[StoredCase]:
    """One for each bug of a report."""
    parts = [StoredCase(f"{name} ({part.what})", case, part.findings) for part in findings.parts]
    return parts or [StoredCase(name, case, findings)]


def stored_cases(issues: Iterable[Stored]) -> list[StoredCase]:
    return [bug for each in issues for bug in bugs_of(each.name, each.case, each.findings)]
