"""The reproductions that the bot has stored, as a suite of tests."""

from dataclasses import dataclass

from workers.bisect import explain
from workers.bisect.builds.runner import OutOfTime
from workers.blobs import BlobStore
from workers.changes.cache import ResultCache, identity
from workers.changes.effects import Answer, Experiment
from workers.changes.pairs import Pair
from workers.changes.reach import COVERAGE, Reach, executed
from workers.model.case import Case, Kind
from workers.model.changes import Effect
from workers.model.findings import Findings
from workers.model.trial import Build
from workers.reasons.changes import Unchecked
from workers.settings import WorkerSettings
from workers.stages import Stage
from workers.trials.attempt import attempt
from workers.trials.lab import Lab


@dataclass(frozen=True)
class Reproduction:
    """Each gets a Lab of its own, since a report's program can tamper with its sandbox."""

    repository: str
    number: int
    case: Case
    findings: Findings

    @property
    def name(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def runnable(self) -> bool:
        findings = self.findings
        timed = findings.expectation.kind == Kind.SLOW
        return findings.verdict.reproduced and findings.program is not None and not timed

    @property
    def key(self) -> str:
        return self.case.fingerprint()

    def reaches(self, reach: Reach, version: str, settings: WorkerSettings) -> bool:
        if not reach.scopes or self._lost_files(settings):
            return reach.scopes != frozenset()
        build = Build(version=version)
        kept = ResultCache(settings, "stored-reach", identity(build), self.key)
        if not kept.values:
            assert self.findings.program
            with Lab(self.case, settings) as lab:
                program, expectation = self.findings.program, self.findings.expectation
                done = attempt(lab, build, program, expectation, probes=COVERAGE)
            kept.add({"executed": executed(done.observation)})
        return reach.by(kept.values["executed"])

    def on(self, pair: Pair, settings: WorkerSettings) -> Answer:
        if self._lost_files(settings):
            return Answer(Effect.CANNOT_TELL, Unchecked.LOST_FILES())
        with Lab(self.case, settings) as lab:
            try:
                return Experiment(lab, self.findings).on(pair, twice=True)
            except OutOfTime:
                return Answer(Effect.CANNOT_TELL, explain.out_of_time(Stage.TRY.seconds(settings)))

    def _lost_files(self, settings: WorkerSettings) -> bool:
        """Those of a closed issue may have been evicted."""
        return not all(BlobStore(settings).has(file.blob) for file in self.case.files)
