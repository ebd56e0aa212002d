"""Generates calls for the code that a change edits, and finds what it breaks, fixes and leaves."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, zip_longest
from random import Random

from repro_templates.generator import values
from repro_templates.generator.sampling import features, most_varied
from workers.generate.generator import CallOutcome, Generator, Sample, case_for, sources
from workers.generate.importers import ONNX, TORCH, Importer, affected, changed_statements
from workers.judge.effects import may_be_a_misfit
from workers.model.builds import Pair
from workers.model.changes import Difference
from workers.model.trial import Build
from workers.reasons import quoted, series
from workers.reasons.generate import Generated
from workers.settings import WorkerSettings
from workers.trials.budget import Budget
from workers.trials.lab import Lab
from workers.trials.runner import Runner

Place = tuple[str, int]
"""A file, and the line on which a statement starts."""


@dataclass(frozen=True)
class Quota:
    """In calls and not in seconds, so that the same seed gives the same review."""

    calls: int
    for_one: int
    """The most calls of one operator."""
    operators: int
    runs: tuple[int, ...]
    """Calls that are compiled and run, batch by batch, until one breaks."""
    findings: int
    """Of each of the three kinds."""


QUOTAS = {
    ONNX: Quota(900, 420, 15, (12, 24, 40, 44), 4),
    TORCH: Quota(280, 120, 7, (12, 24, 44), 2),
}
_MOST_RELATIVES = 20
_OF_ANOTHER_BUG = {values.NAN, values.INF, values.EXTREME, values.LARGE, "an empty tensor"}
"""A wrong result that needs one of these, which the mended bug did not, has its own cause."""


@dataclass
class CallContrast:
    generated: int = 0
    breaks: list[Difference] = field(default_factory=list)
    fixes: list[Difference] = field(default_factory=list)
    still_fails: list[Difference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    changed: set[Place] = field(default_factory=set)
    reached: set[Place] = field(default_factory=set)
    """The changed statements, and those of them that some call ran."""
    operators: list[str] = field(default_factory=list)


def contrast(
    pair: Pair,
    settings: WorkerSettings,
    budget: Budget,
    models: Sequence[bytes] = (),
    progress: Callable[[str], None] = lambda text: None,
) -> CallContrast:
    """`models` are ONNX models, whose nodes are further calls to start from."""
    found = CallContrast()
    for frontend in (ONNX, TORCH):
        with Lab(case_for(frontend), settings, progress) as lab:
            importer = ChangedImporter(Generator(Runner(lab, budget), frontend), pair)
            # PyTorch is slow, and adds little on code that ONNX's calls have run.
            is_covered = importer.changed and importer.changed <= found.reached
            if not importer.operators or is_covered:
                continue
            if problems := lab.unavailable(pair.version):
                found.unchecked += problems
                continue
            progress(Generated.PROGRESS(operators=", ".join(importer.operators[:5])))
            importer.add_to(found, models if frontend == ONNX else ())
    if found.generated and not budget.used_up:
        for path, places in groupby(sorted(found.changed - found.reached), lambda place: place[0]):
            lines = ", ".join(str(line) for _, line in places)
            found.unchecked.append(
                Generated.NEVER_REACHED(file=f"python/{path}", lines=lines[:200])
            )
    return found


@dataclass(frozen=True)
class _Run:
    sample: Sample
    before: CallOutcome
    after: CallOutcome


class ChangedImporter:
    """One importer without a change and with it."""

    def __init__(self, generator: Generator, pair: Pair, seed: int = 0) -> None:
        self._generator, self._pair, self._seed = generator, pair, seed
        self._old, self._new = pair.without.build, pair.having.build
        frontend, lab = generator.frontend, generator.runner.lab
        self._quota = QUOTAS[frontend]
        paths = [*self._old.overlay, *self._new.overlay]
        old, new = (sources(lab, build, frontend, paths) for build in (self._old, self._new))
        self._statements = {
            path: changed_statements(old.get(path) or "", new.get(path) or "")
            for path in sorted({*old, *new})
            if old.get(path) != new.get(path)
        }
        self.changed = {(path, s.start) for path, spans in self._statements.items() for s in spans}
        was, self._importer = (Importer.read(frontend, s if old != new else {}) for s in (old, new))
        self.operators = affected(was, self._importer, lambda o: Random(f"{seed}{o}").random())
        """Those that the change may affect, the nearest first."""

    def add_to(self, found: CallContrast, models: Sequence[bytes] = ()) -> None:
        samples = self.explore(models)
        runs, left = self.run(samples)
        found.generated += len(samples)
        found.operators += self.operators[: self._quota.operators]
        found.unchecked += self._gaps(samples, left)
        found.changed |= self.changed
        found.reached.update(*map(self._reached, samples))
        broken = [run for run in runs if self.is_broken(run.before, run.after)]
        fixed = [run for run in runs if run.before.failed and run.after.passed]
        mended = self._minimal(fixed, self._old, self._new, lambda run: run.before)
        minimal = self._minimal(broken, self._new, self._old, lambda run: run.after)
        found.breaks += (confirmed := self._confirmed(minimal, self._new, self._old))
        found.fixes += self._confirmed(mended, self._old, self._new)
        found.still_fails += self._confirmed(self._remains(mended, runs), self._new)
        if broken and not confirmed:
            found.unchecked.append(Generated.UNCONFIRMED(name=quoted(broken[0].sample.name)))

    def explore(self, models: Sequence[bytes] = ()) -> list[Sample]:
        operators = self.operators[: self._quota.operators]
        count = min(self._quota.for_one, self._quota.calls // max(1, len(operators)))
        changed = {path: [*chain(*spans)] for path, spans in self._statements.items()}
        self._generator.runner.lab.prepare(self._old)
        counts = dict.fromkeys(operators, count)
        return self._generator.explore(self._new, counts, changed, self._seed, models)

    def run(self, samples: Sequence[Sample]) -> tuple[list[_Run], int]:
        """Run the calls that the builds import differently. Also returns how many were left."""
        before = self._generator.results(self._old, samples, list(self._statements))
        differing = [each for each in samples if before.get(each.call) != each.result]

        def respects(sample: Sample) -> list[object]:
            errors = [
                result for result in (before.get(sample.call, ""), sample.result) if ":" in result
            ]
            return [*features(sample.traits), sample.operator, sample.path, f"{errors}"]

        waiting, runs = most_varied(differing, respects, sum(self._quota.runs)), list[_Run]()
        for size in self._quota.runs:
            runs += self._on_both(waiting[len(runs) : len(runs) + size])
            if any(self.is_broken(run.before, run.after) for run in runs):
                break
        return runs, len(differing) - len(runs)

    def _on_both(self, samples: Sequence[Sample]) -> list[_Run]:
        # Before a fix most calls fail at once, and that core then takes the second half.
        half, runner = len(samples) // 2, self._generator.runner
        jobs = [(self._old, samples), (self._new, samples[:half]), (self._new, samples[half:])]
        before, first, second = runner.in_parallel(
            lambda job: self._generator.check(*job), jobs, min(2, runner.lab.parallelism)
        )
        return list(map(_Run, samples, before, [*first, *second]))

    def is_broken(self, before: CallOutcome, after: CallOutcome) -> bool:
        if not (before.passed and after.failed) or may_be_a_misfit(self._pair.fit, after.judgement):
            return False
        # One reference alone may accept what is invalid, which the change is right to refuse.
        return not after.is_refusal or after.witnesses > 1

    def _minimal(
        self,
        runs: list[_Run],
        failing: Build,
        passing: Build,
        failure: Callable[[_Run], CallOutcome],
    ) -> list[tuple[str, Sample]]:
        """For each cause, the plainest calls that fail on one build and pass on the other."""
        causes = [(self._cause(run.sample, failure(run)), run.sample) for run in runs]
        chosen = _representatives(causes, self._quota.findings)
        chains = self._generator.shrink(failing, [sample for _, sample in chosen])
        steps = [*chain(*chains)]
        outcomes = zip(steps, self._generator.check(passing, steps), strict=True)
        passes = {step.call for step, outcome in outcomes if outcome.passed}
        found = {}
        for (cause, _), steps in zip(chosen, chains, strict=True):
            for step in [step for step in steps if step.call in passes][-1:]:
                found[step.name] = cause, step
        return list(found.values())

    def _cause(self, sample: Sample, failure: CallOutcome) -> str:
        """A wrong result has no place, so the first changed line that it ran stands in."""
        if failure.raised and (error := failure.judgement.signature):
            return f"{error.type} {error.place}"
        return f"{failure.symptom} {self._reached(sample)[:1] or sample.operator}"

    def _remains(
        self, mended: list[tuple[str, Sample]], runs: list[_Run]
    ) -> list[tuple[str, Sample]]:
        """Calls that had the very bug of a mended one, and that still fail."""
        found: list[tuple[str, Sample]] = []
        for cause, fixed in list(dict(reversed(mended)).items())[::-1][:2]:
            siblings = self._importer.siblings(fixed.operator)
            relatives = self._generator.relatives(self._new, fixed, siblings)
            alike = [each for each in relatives if fixed.needs <= each.traits]
            own = [each for each in alike if each.operator == fixed.operator]
            own = most_varied(own, lambda each: features(each.traits), _MOST_RELATIVES)
            others = [each for each in alike if each.operator != fixed.operator]
            suspects = [
                (f"{cause} {run.after.symptom}", run.sample)
                for run in (*self._on_both([*others, *own]), *runs)
                if run.sample.operator in (fixed.operator, *siblings)
                if may_remain(fixed, run.sample, run.before, run.after)
            ]
            chosen = [sample for _, sample in _representatives(suspects, self._quota.findings + 2)]
            last = [steps[-1] for steps in self._generator.shrink(self._new, chosen) if steps]
            for sample, before in zip(last, self._generator.check(self._old, last), strict=True):
                if remains(fixed, sample, before):
                    found.append((cause, sample))
        return list({s.name: (cause, s) for cause, s in found}.values())[: self._quota.findings]

    def _confirmed(
        self, minimal: list[tuple[str, Sample]], failing: Build, passing: Build | None = None
    ) -> list[Difference]:
        generator, differences = self._generator, []
        for cause, sample in minimal:
            if generator.runner.budget.used_up:
                break
            sides = [
                (failing, sample.outcome),
                *[(passing, CallOutcome(status="passed"))] * bool(passing),
            ]
            jobs = [(build, sample.script, outcome) for build, outcome in sides if build]
            if all(generator.runner.in_parallel(lambda job: generator.confirms(*job), jobs)):
                summary = sample.outcome.judgement.summary
                differences.append(
                    Difference(name=sample.name, summary=summary, cause=cause, script=sample.script)
                )
        return differences

    def _gaps(self, samples: Sequence[Sample], not_run: int) -> list[str]:
        gaps, chosen = list[str](), self.operators[: self._quota.operators]
        if self._generator.runner.budget.used_up:
            return gaps
        if lacking := [o for o in chosen if not any(s.operator.startswith(o) for s in samples)]:
            gaps.append(Generated.NO_CALLS(operators=series(map(quoted, lacking), "or")))
        if len(chosen) < len(self.operators):
            gaps.append(Generated.FEWER_OPERATORS(chosen=len(chosen), count=len(self.operators)))
        if not_run:
            gaps.append(Generated.NOT_RUN(count=not_run))
        return gaps

    def _reached(self, sample: Sample) -> list[Place]:
        """The changed statements that importing the call ran."""
        return [
            (path, span.start)
            for path, spans in self._statements.items()
            for span in spans
            if not sample.lines.get(path, frozenset()).isdisjoint(span)
        ]


def may_remain(fixed: Sample, sample: Sample, before: CallOutcome, after: CallOutcome) -> bool:
    """True if the call failed as the mended one did, under its conditions, and fails still."""
    failed_alike = before.failed and before.symptom == fixed.outcome.symptom
    # An error that has become a clear refusal is mended.
    is_refused = after.is_refusal and after.symptom != before.symptom
    # So is one that the importer is rid of, even if the compiler then has an error of its own.
    is_past = _fails_in_importer(before) and after.raised and not _fails_in_importer(after)
    is_sure = after.failed and after.witnesses > 0
    is_mended = is_refused or is_past
    return failed_alike and is_sure and not is_mended and fixed.needs <= sample.traits


def _fails_in_importer(outcome: CallOutcome) -> bool:
    return bool(outcome.raised and any("/frontend/" in f.file for f in outcome.raised.frames))


def remains(fixed: Sample, sample: Sample, before: CallOutcome) -> bool:
    """True if a shrunk call that fails with the change has the bug of the `fixed` one."""
    if not may_remain(fixed, sample, before, sample.outcome):
        return False
    is_same = sample.outcome.symptom == fixed.outcome.symptom
    if is_same and sample.outcome.raised:
        return True
    # Any bug can give a wrong result, so this one must pass without the conditions of that one.
    further = sample.traits - fixed.traits
    has_own_cause = further & _OF_ANOTHER_BUG if is_same else further
    return bool(fixed.needs) and fixed.needs <= sample.needs and not has_own_cause


def _representatives(causes: Iterable[tuple[str, Sample]], most: int) -> list[tuple[str, Sample]]:
    """The plainest call of each cause, and then the plainest of each further operator of those."""
    groups: dict[str, dict[str, tuple[str, Sample]]] = defaultdict(dict)
    for cause, sample in sorted(causes, key=lambda each: each[1].weight):
        groups[cause].setdefault(sample.operator, (cause, sample))
    turns = zip_longest(*(group.values() for group in groups.values()))
    return [each for each in chain(*turns) if each][:most]
