"""ONNX's own node tests, with the same data on every build."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

from repro_templates.batches.results import RESULTS
from workers.builds.coverage import COVERAGE
from workers.changes.batches import Batches, Ran, program
from workers.changes.reach import Reach, executed
from workers.errors import Fault
from workers.judge.effects import compare_builds
from workers.model.builds import NamedBuild, Pair
from workers.model.case import Case, CaseFile
from workers.model.changes import Difference, Effect, Status
from workers.model.judgement import Expectation, Outcome
from workers.model.trial import Build, Trial
from workers.reasons.changes import Tests, Unchecked
from workers.trials.cache import ResultCache
from workers.trials.runner import Runner, met_a_limit
from workers.tvm_api.suite import DATA_RELEASE

BATCH = 20
SLOW_RATIO, SLOW_SECONDS = 10, 5
_TEMPLATE = "onnx_node_tests"
_PLAINEST = "test_add"


def _timed(old: Ran, new: Ran) -> tuple[Ran, Ran]:
    """Where both pass, one that takes far longer than the other counts as failed."""

    def beside(one: Ran, other: Ran) -> Ran:
        both_pass = one.status == other.status == Status.PASSED and other.seconds
        if not both_pass or one.seconds < max(SLOW_SECONDS, SLOW_RATIO * other.seconds):
            return one
        summary = Tests.SLOW(slow=one.seconds, fast=other.seconds)
        return one.but(outcome=Outcome.REPRODUCED, summary=summary)

    return beside(old, new), beside(new, old)


@dataclass
class Differences:
    broken: list[Difference] = field(default_factory=list)
    fixed: list[Difference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    undecided: int = 0
    telling: bool = False
    """Some test passed on some side. A build that does not even load differs in nothing."""
    out_of_time: int = 0
    """How many tests the budget did not allow to run, or to be confirmed."""


class NodeTests:
    """Its Lab must be one that holds no report."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._lab = runner, runner.lab
        seconds = runner.lab.settings.run_seconds
        self._batches = Batches(
            runner, _TEMPLATE, self._files, lambda tests: seconds + 2 * tests, quick=True
        )

    @cached_property
    def data(self) -> Path:
        return (
            self._lab.environments.ensure(DATA_RELEASE).site_packages
            / "onnx/backend/test/data/node"
        )

    @cached_property
    def operators(self) -> dict[str, list[str]]:
        """By test, for those with plain tensor types."""
        kept = ResultCache(self._lab.settings, "onnx-operators")
        if not kept.values:
            models = {
                f"{f.parent.name}/{f.name}": f.read_bytes() for f in self.data.glob("*/*.onnx")
            }
            trial = Trial(program=program(_TEMPLATE, "list_operators()"), files=models)
            seen = self._runner.observe(Build(version=DATA_RELEASE), trial)
            if not models or RESULTS not in seen.files:
                raise Fault(f"ONNX's node tests could not be listed: {seen.stderr[-500:]}")
            kept.add(json.loads(seen.files[RESULTS]))
        return dict(sorted(kept.values.items()))

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.operators if fnmatchcase(name, pattern)]

    def reaching(self, reach: Reach, version: str) -> list[str] | None:
        """The tests that reach a change, or None if there was no time to find out.

        Those of the operators that the change names come first, then the others' in turn.
        """
        if reach.scopes is not None and not reach.scopes:
            return []
        by_operator = defaultdict(list)
        for name, operators in sorted(self.operators.items(), key=lambda test: len(test[1])):
            for operator in operators:
                by_operator[operator].append(name)
        named = [operator for operator in by_operator if operator in reach.words]
        traces = {} if reach.scopes is None else self._traces(by_operator, version)
        if traces is None:
            return None
        reached = [o for o in by_operator if reach.by([*traces.get(o, ()), *traces.get("", ())])]
        turns = (zip_longest(*map(by_operator.__getitem__, group)) for group in (named, reached))
        return list(dict.fromkeys(filter(None, chain.from_iterable(chain(*turns)))))

    def _traces(
        self, by_operator: dict[str, list[str]], version: str
    ) -> dict[str, list[str]] | None:
        """What each operator runs of a release's Python; under "", what compiling anything runs."""
        build = Build(version=version)
        kept = ResultCache(self._lab.settings, "onnx-reach", build)

        def trace(operator: str) -> bool:
            if self._runner.budget.used_up:
                return False
            names = by_operator.get(operator, [_PLAINEST])
            # One of several operators would make this one seem to reach the others' code.
            alone = [name for name in names if len(self.operators[name]) == 1] or names[:1]
            names = list(dict.fromkeys([alone[0], alone[-1]]))
            call = program(_TEMPLATE, f"{'lower' if operator else 'main'}({names!r})")
            trial = Trial(program=call, files=self._files(names), probes=COVERAGE)
            seen = self._runner.observe(build, trial)
            traces[operator] = executed(seen)
            if not met_a_limit(seen):
                kept.add({operator: traces[operator]})
            return True

        traces = dict(kept.values)
        if lacking := [operator for operator in ("", *by_operator) if operator not in traces]:
            self._lab.progress(f"Finding the code that each operator runs on {version}, once")
        finished = self._runner.in_parallel(trace, lacking, self._lab.parallelism)
        return traces if all(finished) else None

    def differences(self, pair: Pair, names: Sequence[str]) -> Differences:
        """Each is confirmed by a second run on both builds, in a process of its own."""
        before, after = (self._screen(side, names) for side in pair.sides)
        first = {n: _timed(before[n], after[n]) for n in names if n in before and n in after}
        odd = [name for name, (old, new) in first.items() if old.status != new.status]
        if odd:
            self._lab.progress(f"Running the {len(odd)} tests that differ again")
        second = self.alone(pair, odd)
        found = Differences(out_of_time=len(names) - len(first) + len(odd) - len(second))
        found.telling = any(r.status == Status.PASSED for r in (*before.values(), *after.values()))
        undecided = defaultdict(list)
        for name, (old, new) in first.items():
            if old.status == new.status == Status.NOT_RUN:
                undecided[Unchecked.UNFINISHED].append(name)
        for name, (old, new) in second.items():
            once, again = (
                compare_builds(pair, *runs[name], Expectation()) for runs in (first, second)
            )
            if any(ran.status == Status.NOT_RUN for ran in (*first[name], old, new)):
                undecided[Unchecked.UNFINISHED].append(name)
            elif once.apparent != again.apparent:
                undecided[Unchecked.UNSTEADY].append(name)
            elif again.effect == Effect.FIXES:
                found.fixed.append(self._difference(name, old))
            elif again.effect == Effect.BREAKS:
                found.broken.append(self._difference(name, new))
            else:
                undecided[Unchecked.DOUBTFUL].append(name)
        for why, tests in undecided.items():
            found.undecided += len(tests)
            found.unchecked.append(why(count=len(tests), name=tests[0], having=pair.having.label))
        return found

    def alone(self, pair: Pair, names: Sequence[str]) -> dict[str, tuple[Ran, Ran]]:
        """Run each test by itself on both builds, as far as the budget goes."""

        def run(name: str) -> tuple[Ran, Ran] | None:
            old, new = (self._batches.run(side.build, [name]).get(name) for side in pair.sides)
            return _timed(old, new) if old and new else None

        results = self._runner.in_parallel(run, names, self._lab.parallelism)
        return {name: both for name, both in zip(names, results, strict=True) if both}

    def case(self, name: str) -> Case:
        """The test as a report, for the commit search and the minimizer."""
        put = self._lab.blobs.put
        files = (CaseFile(name=path, blob=put(data)) for path, data in self._files([name]).items())
        check = program(_TEMPLATE, f"check({name!r})").but(origin="template")
        return Case(title=" ".join(self.operators[name]), programs=(check,), files=tuple(files))

    def _difference(self, name: str, failed: Ran) -> Difference:
        """A wrong result has no place in TVM, so its operators stand for one."""
        seen = failed.signature
        placed = seen and seen.place and seen.type != "AssertionError"
        cause = f"{seen.type} {seen.place} {seen.message}" if seen and placed else ""
        return Difference(
            name=name, summary=failed.summary, cause=cause or str(self.operators[name])
        )

    def _screen(self, side: NamedBuild, names: Sequence[str]) -> dict[str, Ran]:
        kept = ResultCache(self._lab.settings, "onnx-results", side.build)
        results = {
            name: Ran.model_validate(kept.values[name]) for name in names if name in kept.values
        }
        lacking = [name for name in names if name not in results]

        def run(batch: list[str]) -> None:
            ran = self._batches.run(side.build, batch)
            results.update(ran)
            kept.add(
                {n: each.model_dump(mode="json") for n, each in ran.items() if each.is_lasting}
            )
            self._lab.progress(f"ONNX's tests with {side.label}: {len(results)} of {len(names)}")

        batches = [lacking[n : n + BATCH] for n in range(0, len(lacking), BATCH)]
        self._runner.in_parallel(run, batches, self._lab.parallelism)
        return results

    def _files(self, names: Iterable[str]) -> dict[str, bytes]:
        found = (file for name in names for file in (self.data / name).rglob("*.*"))
        return {str(file.relative_to(self.data)): file.read_bytes() for file in found}
