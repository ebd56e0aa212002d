"""Runs the generator on one build for a given time, and keeps each distinct bug."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import count
from random import Random

from repro_templates.generator.sampling import features, most_varied
from workers.errors import BadInput
from workers.generate.generator import Generator, Sample, case_for, sources
from workers.generate.importers import ONNX, TORCH, Importer
from workers.judge.failures import is_unimplemented
from workers.model.builds import NamedBuild
from workers.model.case import Kind
from workers.model.findings import Findings, Verdict
from workers.reasons.generate import Generated
from workers.settings import WorkerSettings
from workers.trials.budget import Budget, Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner

Issue = tuple[str, str, Findings]
"""The name of a stored issue, its title, and what was found for it."""
_CALLS, _RUNS, _SHRUNK = 50, 12, 2
"""In one turn of an operator: those that are generated, those run, and those shrunk."""


@dataclass(frozen=True)
class FoundBug:
    frontend: str
    sample: Sample
    known_as: str | None = None
    """The stored issue that it matches."""


@dataclass
class Fuzzed:
    bugs: list[FoundBug] = field(default_factory=list)
    ran: int = 0
    tried: set[str] = field(default_factory=set)
    """The operators of which calls were generated."""
    operators: int = 0
    """How many were asked for."""


def fuzz(
    build: NamedBuild,
    patterns: Sequence[str],
    settings: WorkerSettings,
    *,
    seconds: float,
    keep: Callable[[FoundBug], None],
    seed: int = 0,
    stored: Sequence[Issue] = (),
    progress: Callable[[str], None] = lambda text: None,
) -> Fuzzed:
    """With no pattern, it takes all of ONNX's operators. `keep` gets each bug as it is found."""
    with (
        Lab(case_for(ONNX), settings, progress) as onnx,
        Lab(case_for(TORCH), settings, progress) as torch,
    ):
        labs = {ONNX: onnx, TORCH: torch}
        importers = {f: Importer.read(f, sources(lab, build.build, f)) for f, lab in labs.items()}
        chosen = _matching(importers, patterns)
        for frontend in {frontend for frontend, _ in chosen}:
            if problems := labs[frontend].unavailable(build.build.version):
                raise BadInput(problems[0])
        Random(seed).shuffle(chosen)
        fuzzer = _Fuzzer(build, importers, labs, Deadline(seconds), stored, keep)
        turns = fuzzer.turns(chosen, seed)
        Runner(onnx).in_parallel(lambda _: fuzzer.work(turns), range(onnx.parallelism))
    fuzzer.found.operators = len(chosen)
    return fuzzer.found


def _matching(importers: dict[str, Importer], patterns: Sequence[str]) -> list[tuple[str, str]]:
    every = [(name, operator) for name, each in importers.items() for operator in each.operators]
    for pattern in patterns:
        if not any(fnmatchcase(operator, pattern) for _, operator in every):
            raise BadInput(Generated.NO_SUCH_OPERATOR(pattern=pattern))
    if not (chosen := [each for each in every if patterns or each[0] == ONNX]):
        raise BadInput(Generated.NO_IMPORTER())
    return [each for each in chosen if any(fnmatchcase(each[1], p) for p in patterns or "*")]


class _Fuzzer:
    def __init__(
        self,
        build: NamedBuild,
        importers: dict[str, Importer],
        labs: dict[str, Lab],
        budget: Budget,
        stored: Sequence[Issue],
        keep: Callable[[FoundBug], None],
    ) -> None:
        self._build, self._importers, self._labs = build.build, importers, labs
        self._budget, self._stored, self._on_bug = budget, stored, keep
        self._barren: set[str] = set()
        """The operators that have no valid call."""
        self._lock, self._seen = threading.Lock(), set[object]()
        self.found = Fuzzed()

    def turns(self, chosen: list[tuple[str, str]], seed: int) -> Iterator[tuple[str, str, int]]:
        """Each operator again and again, each time with a new seed."""
        for turn in count(1000 * seed):
            if not (left := [each for each in chosen if each[1] not in self._barren]):
                return
            yield from ((frontend, operator, turn) for frontend, operator in left)

    def work(self, turns: Iterator[tuple[str, str, int]]) -> None:
        while not self._budget.used_up:
            with self._lock:
                turn = next(turns, None)
            if not turn:
                return
            frontend, operator, seed = turn
            generator = Generator(Runner(self._labs[frontend], self._budget), frontend)
            for steps in generator.shrink(self._build, self._failing(generator, operator, seed)):
                if (
                    steps
                    and is_bug(steps[-1])
                    and self._is_new(self._identity(frontend, steps[-1]))
                ):
                    self._keep(generator, steps[-1])

    def _failing(self, generator: Generator, operator: str, seed: int) -> list[Sample]:
        """The plainest calls that fail in a way that has not been looked into."""
        samples = generator.explore(self._build, {operator: _CALLS}, {}, seed)
        chosen = most_varied(samples, lambda each: [*features(each.traits), each.path], _RUNS)
        outcomes = generator.check(self._build, chosen)
        with self._lock:
            self.found.ran += sum(each.status != "undecided" for each in outcomes)
            (self.found.tried if samples else self._barren).add(operator)
        ran = (each.but(outcome=outcome) for each, outcome in zip(chosen, outcomes, strict=True))
        failing: list[Sample] = []
        for sample in sorted(filter(is_bug, ran), key=lambda each: each.weight):
            is_error = sample.outcome.raised is not None
            looks = (operator, sample.outcome.symptom, None if is_error else sample.traits)
            if len(failing) < _SHRUNK and not self._is_explained(sample) and self._is_new(looks):
                failing.append(sample)
        return failing

    def _is_explained(self, sample: Sample) -> bool:
        """True if a bug that was found has its symptom, and needs no trait that it lacks."""
        return any(
            bug.outcome.symptom == sample.outcome.symptom
            and (
                bug.outcome.raised
                or (bug.operator == sample.operator and bug.needs <= sample.traits)
            )
            for bug in (each.sample for each in self.found.bugs)
        )

    def _identity(self, frontend: str, sample: Sample) -> object:
        """An error is known by its place and text; a wrong result by its converter and needs."""
        if sample.outcome.raised:
            return sample.outcome.symptom
        family = min([sample.operator, *self._importers[frontend].siblings(sample.operator)])
        return family, sample.outcome.symptom, sample.needs

    def _is_new(self, key: object) -> bool:
        with self._lock:
            is_new = key not in self._seen
            self._seen.add(key)
        return is_new

    def _keep(self, generator: Generator, sample: Sample) -> None:
        if not self._is_explained(sample) and generator.confirms(
            self._build, sample.script, sample.outcome
        ):
            names = (name for name, title, found in self._stored if matches(sample, title, found))
            with self._lock:
                self.found.bugs.append(
                    bug := FoundBug(generator.frontend, sample, next(names, None))
                )
                self._on_bug(bug)
            generator.runner.lab.progress(Generated.FOUND(name=sample.name))


def is_bug(sample: Sample) -> bool:
    """With no passing build as a witness, two references must agree, and a refusal is no bug."""
    outcome = sample.outcome
    refuses = outcome.is_refusal or is_unimplemented(outcome.judgement.signature)
    return outcome.failed and outcome.witnesses > 1 and not refuses


def matches(sample: Sample, title: str, findings: Findings) -> bool:
    """True if an issue that is not fixed has the same operator and the same kind of failure."""
    ours = sample.outcome.judgement.signature
    if findings.verdict not in (Verdict.PRESENT, Verdict.REGRESSION):
        return False
    graph = findings.minimized.graph_after if findings.minimized else None
    words = " ".join(graph.operators) if graph and graph.operators else title
    theirs = findings.newest_failing.signature
    if not (ours and theirs) or sample.operator.partition(".")[0] not in re.findall(r"\w+", words):
        return False
    if ours.kind == Kind.EXCEPTION:
        return (ours.type, ours.message) == (theirs.type, theirs.message)
    return ours.kind == theirs.kind
