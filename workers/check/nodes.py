"""Runs the pieces of a model on the releases, and gathers their faults into problems."""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from workers.check.blame import fails_alike, not_checked, result_of, statuses
from workers.check.splitting import SplitModel
from workers.model.case import Program
from workers.model.check import Checked, CheckedOperator, Health, ModelProblem
from workers.model.judgement import Expectation
from workers.model.trial import Build
from workers.reasons import count
from workers.reasons.check import CheckStep, NodeSays
from workers.trials.runner import Runner

SECONDS_BETWEEN_NEWS = 2


@dataclass
class SharedFault:
    """A problem, and the pieces that have it, the smallest first."""

    problem: ModelProblem
    pieces: list[int] = field(default_factory=list)


class NodeChecker:
    def __init__(self, runner: Runner, model: SplitModel) -> None:
        self.runner, self.model, self.pieces = runner, model, model.index.pieces
        self.results: dict[str, dict[int, Checked]] = {}
        """By release, then by piece."""
        self._runs: dict[tuple[str, int], Checked] = {}
        self._cores = threading.Semaphore(runner.lab.parallelism)
        self._last_news = time.monotonic()

    def check(self, version: str, among: Iterable[int] | None = None) -> None:
        if among is None:
            nodes = count(sum(piece.nodes for piece in self.pieces), "node")
            runs = sum(piece.nodes > 0 and not piece.is_helper_only for piece in self.pieces)
            runs_said = count(runs, "distinct case")
            self.runner.lab.progress(
                CheckStep.NODES(nodes=nodes, version=version, pieces=runs_said)
            )
        self.results[version] = statuses(self.pieces, partial(self._run_all, version), among)

    def run(self, version: str, program: Program, **fields: Any) -> Checked:
        with self._cores:  # One more run at a time would start one more server.
            if self.runner.budget.used_up:
                return not_checked(NodeSays.OUT_OF_TIME())
            run = self.runner.attempt(Build(version=version), program, Expectation(), **fields)
        return result_of(run.judgement)

    def _run_all(self, version: str, numbers: Iterable[int]) -> Mapping[int, Checked]:
        wanted = list(dict.fromkeys(numbers))
        new, done = [n for n in wanted if (version, n) not in self._runs], itertools.count(1)

        def run_one(number: int) -> None:
            if obstacle := self.pieces[number].obstacle:
                result = not_checked(NodeSays.NOT_CUT_OUT(cause=obstacle))
            else:
                result = self.run(version, self.model.program, files=self.model.files(number))
            self._runs[version, number] = result
            self._tell(CheckStep.DONE(done=next(done), pieces=len(new), version=version))

        self.runner.in_parallel(run_one, new, self.runner.lab.parallelism)
        return {number: self._runs[version, number] for number in wanted}

    def _tell(self, news: str) -> None:
        if time.monotonic() - self._last_news > SECONDS_BETWEEN_NEWS:
            self._last_news = time.monotonic()
            self.runner.lab.progress(news)

    def faulty(self, version: str) -> list[int]:
        return [n for n, result in self.results[version].items() if result.status.is_fault]

    def shown_by(self, version: str, number: int) -> int:
        """The piece whose run gave this one its status: itself, or its fixed form."""
        fixed = self.pieces[number].fixed
        is_own = self._runs.get((version, number)) is self.results[version][number]
        return number if is_own or fixed is None else fixed

    def operators(self, version: str) -> tuple[CheckedOperator, ...]:
        """The worst first."""
        by_operator = defaultdict(list)
        for number, result in self.results[version].items():
            by_operator[self.pieces[number].operator].append((result, self.pieces[number].nodes))
        rows = []
        for operator, results in sorted(by_operator.items()):
            worst = min((result for result, _ in results), key=lambda result: result.status.rank)
            rows.append(
                CheckedOperator(
                    operator=operator,
                    status=worst.status,
                    summary=worst.summary,
                    nodes=sum(nodes for _, nodes in results),
                    affected=sum(nodes for each, nodes in results if each.status == worst.status),
                )
            )
        return tuple(sorted(rows, key=lambda row: row.status.rank))

    def faults(self, versions: Sequence[str]) -> list[SharedFault]:
        """Each as the newest of these releases that has it shows it. They come oldest first."""
        newest = {number: version for version in versions for number in self.faulty(version)}
        found: list[SharedFault] = []
        for number in sorted(newest, key=self.model.size):
            piece, version = self.pieces[number], newest[number]
            result = self.results[version][number]
            own = ModelProblem(
                **dict(result), operator=piece.operator, node=piece.node, version=version
            )
            fault = next((each for each in found if _is_one_fault(each.problem, own)), None)
            if not fault:
                found.append(fault := SharedFault(own))
            fault.pieces.append(number)
            fault.problem = fault.problem.but(nodes=fault.problem.nodes + piece.nodes)
        return found

    def is_right(self, version: str, numbers: Iterable[int]) -> bool:
        results = self.results[version]
        return all(n in results and results[n].status == Health.OK for n in numbers)


def _is_one_fault(first: ModelProblem, second: ModelProblem) -> bool:
    same = all(getattr(first, k) == getattr(second, k) for k in ("operator", "version", "status"))
    return same and fails_alike(first.signature, second.signature)
