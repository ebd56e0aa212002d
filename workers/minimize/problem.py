"""Holds the smallest case so far, and takes a candidate if it is smaller and the same bug."""

import ast
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from workers.judge import judge, strict
from workers.judge.attempts import Attempt
from workers.minimize.bug import Bug
from workers.minimize.candidate import Candidate, Pass
from workers.minimize.graph.model import Model
from workers.model.case import Kind, Program
from workers.model.findings import Run
from workers.model.judgement import Outcome, Signature
from workers.model.observation import Observation
from workers.model.trial import Build, Trial
from workers.source.nodes import stores
from workers.source.parsing import count_lines
from workers.trials.runner import Runner
from workers.trials.server import Server
from workers.tvm_api.suite import IMPORTER_FILES


@dataclass(frozen=True)
class Shown:
    """A candidate that showed the bug, with its edit made."""

    candidate: Candidate
    observation: Observation
    signature: Signature


class Problem:
    def __init__(self, runner: Runner, bug: Bug, pool: ThreadPoolExecutor, seconds: float) -> None:
        self.runner, self.lab, self.bug = runner, runner.lab, bug
        self.seconds = seconds
        """The time limit of a trial."""
        self.keeper: Server | None = None
        """The server that holds a model too large to carry."""
        self.history: list[Shown] = []
        self.ran_out = False
        self._pool = pool
        self._defers = True
        self._route: strict.Route | None = None
        self._rejected: set[tuple[str | bytes, ...]] = set()

    @property
    def best(self) -> Shown:
        return self.history[-1]

    def trial(self, source: str, **fields: Any) -> Trial:
        program = Program(source=source)
        # A candidate checks itself. Only a model's own runtime is asked as well.
        imports_a_model = any(importer in source for importer in IMPORTER_FILES)
        reference = self.bug.kind == Kind.WRONG_RESULT and imports_a_model
        return Trial(program=program, **{"seconds": self.seconds, "reference": reference} | fields)

    def calibrate(self, original: Observation) -> bool:
        """Learn from a run of the case as it came. False if that did not show the bug."""
        judgement = judge(original, self.bug.expectation)
        if judgement.outcome != Outcome.REPRODUCED or not judgement.signature:
            return False
        if not original.child_signal and strict.without_caught_errors(original, self.bug.kind):
            self._route = strict.route(original, judgement.signature)
        return True

    def adopt(self, candidates: Iterable[Candidate]) -> bool:
        """Go on from the first of these that shows the bug, whatever its size, and however late."""
        return self._first(enumerate(candidates), None) is not None

    def offer(self, candidate: Candidate) -> None:
        """Take this one if it is smaller, however late."""
        self._first(enumerate([candidate]), self.best)

    def improve(self, propose: Pass, *, restart: bool = False) -> bool:
        """Take what the pass proposes while that is smaller. Says whether anything was.

        After a success the pass goes on from the same place in its list, unless it is to restart.
        """
        best, before = self.best.candidate, list(self.history)
        # Such steps seldom fail on the other release too, so only the last of them is run there.
        is_safe = not best.model and (best.lifted or self.bug.kind != Kind.WRONG_RESULT)
        if is_safe and self._defers and (self.bug.passing or self.bug.refusing or self.bug.watched):
            if not self._walk(propose, restart, ask_other=False):
                return False
            last, self.history = self.best, before
            if self._still_passes(last.candidate):
                self.history.append(last)
                return True
            self._defers = False
        return self._walk(propose, restart, ask_other=True)

    def _walk(self, propose: Pass, restart: bool, ask_other: bool) -> bool:
        position, improved = 0, False
        while True:
            ideas = itertools.islice(enumerate(propose(self.best.candidate)), position, None)
            ways = ((i, way) for i, idea in ideas for way in idea)
            found = self._first(itertools.takewhile(self._has_time, ways), self.best, ask_other)
            if found is None:
                return improved
            position, improved = 0 if restart else found, True

    def _has_time(self, _: object) -> bool:
        self.ran_out = self.runner.budget.used_up
        return not self.ran_out

    def _first(
        self, numbered: Iterator[tuple[int, Candidate]], base: Shown | None, ask_other: bool = True
    ) -> int | None:
        """Tries several at once, yet accepts them in order, so the result does not vary."""
        waiting = self._worth_trying(numbered, base)
        running: deque[tuple[int, Future[Shown | None]]] = deque()
        ahead = 2 * self.lab.parallelism - 1  # so that no core waits for a slow first one
        while True:
            for position, candidate in waiting:
                running.append((position, self._pool.submit(self.show, candidate, base)))
                if candidate.is_kept or len(running) >= ahead:
                    break
            if not running:
                return None
            position, future = running.popleft()
            if (shown := future.result()) and (
                not ask_other or self._still_passes(shown.candidate)
            ):
                for _, abandoned in running:
                    abandoned.cancel()
                self._accept(shown)
                return position

    def _worth_trying(
        self, numbered: Iterator[tuple[int, Candidate]], base: Shown | None
    ) -> Iterator[tuple[int, Candidate]]:
        offered = set()
        for position, candidate in numbered:
            if candidate.content in offered or (base and candidate.content in self._rejected):
                continue
            offered.add(candidate.content)
            if not base or candidate.edit or candidate.size < base.candidate.size:
                yield position, candidate

    def show(self, candidate: Candidate, base: Shown | None = None) -> Shown | None:
        """None unless it shows the bug, and is an honest step from the base."""
        bug = self.bug
        for seed in range(bug.repeats):
            observation = self.run(candidate, seed)
            settled = replace(candidate, edit=None, same_meaning=False)
            if candidate.edit:
                settled = replace(settled, model=Model.received(observation.files, "step"))
                if not settled.model or (base and settled.size >= base.candidate.size):
                    break
            if signature := strict.ending_failure(
                observation, bug.expectation, bug.kind, self._route
            ):
                shown = Shown(settled, observation.but(files={}), signature)
                if not base or self._is_honest(candidate, shown, base):
                    return shown
        self._rejected.add(candidate.content)
        return None

    def run(self, candidate: Candidate, seed: int = 0, **fields: Any) -> Observation:
        trial = self.trial(
            candidate.trial_source, files=self._files(candidate), seed=seed, **fields
        )
        server = self.keeper if candidate.is_kept else None
        return self.runner.observe(self.bug.failing, trial, server=server)

    def _files(self, candidate: Candidate) -> dict[str, bytes]:
        hidden = self.lab.case.files if candidate.lifted else ()
        return {file.name: b"" for file in hidden} | candidate.trial_files

    def _is_honest(self, candidate: Candidate, shown: Shown, base: Shown) -> bool:
        has_reference = candidate.lifted and self.bug.kind == Kind.WRONG_RESULT
        if self.bug.passing or has_reference or candidate.edit:
            return True
        names = set(stores(ast.parse(base.candidate.source)))
        before, after = ((one.observation, one.signature) for one in (base, shown))
        return strict.keeps_the_failure(before, after, names, same_meaning=candidate.same_meaning)

    def differences(self, candidate: Candidate, runs: Iterable[Run]) -> list[Run]:
        """The runs of the reported case whose outcome the candidate does not have."""
        return [
            run
            for run in runs
            if strict.contradicts(self.run_on(Build(version=run.version), candidate), run.outcome)
        ]

    def run_on(self, build: Build, candidate: Candidate, **options: Any) -> Attempt:
        """Run it on another release than the failing one. `options` are `Runner.attempt`'s."""
        trial = self.trial(candidate.source, files=self._files(candidate))
        seconds = self.seconds if self.bug.kind == Kind.HANG else self.lab.settings.run_seconds
        options |= {"files": trial.files, "reference": trial.reference, "seconds": seconds}
        return self.runner.attempt(build, trial.program, self.bug.expectation, **options)

    def _still_passes(self, candidate: Candidate) -> bool:
        """A model that is kept on one server is checked later, once it is small enough to move."""
        bug = self.bug
        if candidate.is_kept:
            return True
        if self.differences(candidate, bug.watched):
            return False
        if not (other := bug.passing or bug.refusing):
            return True
        run = self.run_on(other, candidate, porting=not bug.same_api)
        if bug.refusing:
            return run.judgement.refused
        return run.judgement.outcome == Outcome.PASSED and run.observation.status == 0

    def _accept(self, shown: Shown) -> None:
        self._route = self._route or strict.route(shown.observation, shown.signature)
        if self.history and self.best.candidate.model:  # only scripts are fallen back on
            self.history.pop()
        self.history.append(shown)
        model, lines = shown.candidate.model, count_lines(shown.candidate.source)
        size = f"{len(model.outline.operators)} nodes" if model else f"{lines} lines"
        self.lab.progress(f"Minimizing: {size} after {self.runner.runs} trials")
