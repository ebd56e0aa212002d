"""The one place that decides "the same bug, and smaller". Passes only propose."""

import ast
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from workers.judge import judge, strict
from workers.minimize.bug import Bug
from workers.minimize.candidate import Candidate, Pass
from workers.minimize.graph.model import Model
from workers.model.case import Kind, Program
from workers.model.judgement import Outcome, Signature
from workers.model.observation import Observation
from workers.model.trial import Trial
from workers.reasons.judge import Seen
from workers.source.nodes import stores
from workers.source.parsing import count_lines
from workers.trials.attempt import attempt
from workers.trials.lab import Lab
from workers.trials.server import Server
from workers.tvm_api.suite import IMPORTER_FILES

SHORTEST_LIMIT = 5.0
SLOWDOWN = 4
"""A candidate may take this many times as long as the case did."""


@dataclass(frozen=True)
class Shown:
    """A candidate that showed the bug, with its edit made."""

    candidate: Candidate
    observation: Observation
    signature: Signature


class Problem:
    def __init__(self, lab: Lab, bug: Bug, pool: ThreadPoolExecutor, deadline: float) -> None:
        self.lab, self.bug = lab, bug
        self.deadline = deadline
        self.seconds = lab.settings.run_seconds
        """The time limit of a trial."""
        self.keeper: Server | None = None
        """The server that holds a model too large to carry."""
        self.history: list[Shown] = []
        self.trials = 0
        self.ran_out = False
        self._pool = pool
        self._defers = True
        self._route: tuple[object, ...] | None = None
        self._rejected: set[bytes] = set()

    @property
    def best(self) -> Shown:
        return self.history[-1]

    def trial(self, source: str, **fields: Any) -> Trial:
        self.trials += 1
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
        if not original.child_signal and strict.loud_part(original, self.bug.kind):
            self._route = strict.route(original, judgement.signature)
        if self.bug.kind != Kind.HANG:
            self.seconds = min(self.seconds, max(SHORTEST_LIMIT, SLOWDOWN * original.seconds))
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
        if is_safe and self._defers and (self.bug.passing or self.bug.refusing):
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
        self.ran_out = time.monotonic() > self.deadline
        return not self.ran_out

    def _first(
        self, numbered: Iterator[tuple[int, Candidate]], base: Shown | None, ask_other: bool = True
    ) -> int | None:
        """Tries several at once, yet accepts them in order, so the result does not vary."""
        waiting = self._worth_trying(numbered, base)
        running: deque[tuple[int, Future[Shown | None]]] = deque()
        while True:
            for position, candidate in waiting:
                running.append((position, self._pool.submit(self.show, candidate, base)))
                if candidate.is_kept or len(running) >= self.lab.parallelism:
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
            if candidate.key in offered or (base and candidate.key in self._rejected):
                continue
            offered.add(candidate.key)
            if not base or candidate.edit or candidate.size < base.candidate.size:
                yield position, candidate

    def show(self, candidate: Candidate, base: Shown | None = None) -> Shown | None:
        """None unless it shows the bug, and is an honest step from the base."""
        for seed in range(self.bug.repeats):
            observation = self.run(candidate, seed)
            settled = replace(candidate, edit=None, same_meaning=False)
            if candidate.edit:
                settled = replace(settled, model=Model.received(observation.files, "step"))
                if not settled.model or (base and settled.size >= base.candidate.size):
                    break
            if signature := self._signature(observation):
                shown = Shown(settled, observation.but(files={}), signature)
                if not base or self._is_honest(candidate, shown, base):
                    return shown
        self._rejected.add(candidate.key)
        return None

    def run(self, candidate: Candidate, seed: int = 0, **fields: Any) -> Observation:
        trial = self.trial(
            candidate.trial_source, files=self._files(candidate), seed=seed, **fields
        )
        if candidate.is_kept and self.keeper:
            return self.keeper.run(trial)
        return self.lab.warm(self.bug.failing, trial)

    def _files(self, candidate: Candidate) -> dict[str, bytes]:
        hidden = self.lab.case.files if candidate.lifted else ()
        return {file.name: b"" for file in hidden} | candidate.trial_files

    def _signature(self, observation: Observation) -> Signature | None:
        """That of the bug, if the run ended in it."""
        if not (loud := strict.loud_part(observation, self.bug.kind)):
            return None
        judgement = judge(loud, self.bug.expectation)
        if judgement.outcome != Outcome.REPRODUCED or not (signature := judgement.signature):
            return None
        return signature if self._route in (None, strict.route(loud, signature)) else None

    def _is_honest(self, candidate: Candidate, shown: Shown, base: Shown) -> bool:
        has_reference = candidate.lifted and self.bug.kind == Kind.WRONG_RESULT
        if self.bug.passing or has_reference or candidate.edit:
            return True
        names = set(stores(ast.parse(base.candidate.source)))
        before, after = (
            strict.particulars(s.observation, s.signature, names) for s in (base, shown)
        )
        if before and before == after:
            return True
        # Values from stray memory change with any edit. The script must still do all that it did.
        does_as_much = shown.observation.steps == base.observation.steps
        return candidate.same_meaning and (self.bug.kind != Kind.WRONG_RESULT or does_as_much)

    def _still_passes(self, candidate: Candidate) -> bool:
        """A kept model cannot be asked. The first one that is small enough answers for it."""
        if candidate.is_kept or not (other := self.bug.passing or self.bug.refusing):
            return True
        trial = self.trial(candidate.source, files=self._files(candidate))
        trial = trial.but(
            seconds=self.lab.settings.run_seconds if self.bug.kind != Kind.HANG else self.seconds
        )
        if self.bug.same_api:
            observation = self.lab.warm(other, trial)
        else:
            fields: dict[str, Any] = {
                "files": trial.files,
                "seconds": trial.seconds,
                "reference": trial.reference,
            }
            ported = attempt(self.lab, other, trial.program, self.bug.expectation, **fields)
            observation = ported.observation
        judgement = judge(observation, self.bug.expectation)
        if self.bug.refusing:
            return Seen.REFUSES.matches(judgement.summary)
        return judgement.outcome == Outcome.PASSED and observation.status == 0

    def _accept(self, shown: Shown) -> None:
        self._route = self._route or strict.route(shown.observation, shown.signature)
        if self.history and self.best.candidate.model:  # only scripts are fallen back on
            self.history.pop()
        self.history.append(shown)
        model, lines = shown.candidate.model, count_lines(shown.candidate.source)
        size = f"{len(model.outline.operators)} nodes" if model else f"{lines} lines"
        self.lab.progress(f"Minimizing: {size} after {self.trials} trials")
