"""ONNX's own node tests, with the same data on every build."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

import repro_templates
from repro_templates.batches.results import RESULTS
from workers.bisect.builds.runner import Setup
from workers.changes.batches import program, run_batch
from workers.changes.cache import ResultCache, identity
from workers.changes.effects import MISFITS
from workers.changes.pairs import Pair
from workers.changes.reach import COVERAGE, Reach, executed
from workers.errors import Fault
from workers.model.case import Case, CaseFile
from workers.model.changes import Difference, Ran, Status
from workers.model.trial import Build, Trial
from workers.reasons.changes import Tests, Unchecked
from workers.trials.lab import Lab
from workers.trials.runner import Runner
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
        return one.but(status=Status.FAILED, summary=summary)

    return beside(old, new), beside(new, old)


@dataclass
class Differences:
    broken: list[Difference] = field(default_factory=list)
    fixed: list[Difference] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    undecided: int = 0
    telling: bool = False
    """Some test passed on some side. A build that does not even load differs in nothing."""


class NodeTests:
    """Its Lab must be one that holds no report."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._cores = threading.Semaphore(lab.parallelism)
        templates = Path(repro_templates.__file__).parent
        names = (f"batches/{_TEMPLATE}", "templates/onnx_model")
        code = [(templates / f"{name}.py").read_text() for name in names]
        self._recipe = (DATA_RELEASE, code)

    @cached_property
    def data(self) -> Path:
        return (
            self._lab.environments.ensure(DATA_RELEASE).site_packages
            / "onnx/backend/test/data/node"
        )

    @cached_property
    def operators(self) -> dict[str, list[str]]:
        """By test, for those with plain tensor types."""
        kept = ResultCache(self._lab.settings, "onnx-operators", self._recipe)
        if not kept.values:
            models = {
                f"{f.parent.name}/{f.name}": f.read_bytes() for f in self.data.glob("*/*.onnx")
            }
            trial = Trial(program=program(_TEMPLATE, "list_operators()"), files=models)
            seen = self._lab.warm(Build(version=DATA_RELEASE), trial)
            if not models or RESULTS not in seen.files:
                raise Fault(f"ONNX's node tests could not be listed: {seen.stderr[-500:]}")
            kept.add(json.loads(seen.files[RESULTS]))
        return dict(sorted(kept.values.items()))

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.operators if fnmatchcase(name, pattern)]

    def reaching(self, reach: Reach, version: str) -> list[str]:
        """Those of the operators that the change names first, then of the others in turn."""
        if reach.scopes is not None and not reach.scopes:
            return []
        by_operator = defaultdict(list)
        for name, operators in sorted(self.operators.items(), key=lambda test: len(test[1])):
            for operator in operators:
                by_operator[operator].append(name)
        named = [operator for operator in by_operator if operator in reach.words]
        traces = {} if reach.scopes is None else self._traces(by_operator, version)
        reached = [o for o in by_operator if reach.by([*traces.get(o, ()), *traces.get("", ())])]
        turns = (zip_longest(*map(by_operator.__getitem__, group)) for group in (named, reached))
        return list(dict.fromkeys(filter(None, chain.from_iterable(chain(*turns)))))

    def _traces(self, by_operator: dict[str, list[str]], version: str) -> dict[str, list[str]]:
        """What each operator runs of a release's Python; under "", what compiling anything runs."""
        build = Build(version=version)
        kept = ResultCache(self._lab.settings, "onnx-reach", self._recipe, identity(build))

        def trace(operator: str) -> None:
            names = by_operator.get(operator, [_PLAINEST])
            # One of several operators would make this one seem to reach the others' code.
            alone = [name for name in names if len(self.operators[name]) == 1] or names[:1]
            names = list(dict.fromkeys([alone[0], alone[-1]]))
            call = program(_TEMPLATE, f"{'lower' if operator else 'main'}({names!r})")
            trial = Trial(program=call, files=self._files(names), probes=COVERAGE)
            with self._cores:
                kept.add({operator: executed(self._lab.warm(build, trial))})

        if lacking := [operator for operator in ("", *by_operator) if operator not in kept.values]:
            self._lab.progress(f"Finding the code that each operator runs on {version}, once")
            Runner(self._lab).in_parallel(trace, lacking)
        return kept.values

    def differences(self, pair: Pair, names: Sequence[str]) -> Differences:
        """Each is confirmed by a second run on both builds, in a process of its own."""
        before, after = (self._screen(side, names) for side in (pair.without, pair.having))
        for name in names:
            before[name], after[name] = _timed(before[name], after[name])
        odd = [name for name in names if before[name].status != after[name].status]
        if odd:
            self._lab.progress(f"Running the {len(odd)} tests that differ again")
        found, unsteady, doubtful = Differences(), [], []
        unfinished = [n for n in names if before[n].status == after[n].status == Status.NOT_RUN]
        found.telling = any(r.status == Status.PASSED for r in (*before.values(), *after.values()))
        for name, (old, new) in self.alone(pair, odd).items():
            misfit = pair.having.build.overlay and new.signature and new.signature.type in MISFITS
            if Status.NOT_RUN in (old.status, new.status, before[name].status, after[name].status):
                unfinished.append(name)
            elif (old.status, new.status) != (before[name].status, after[name].status):
                unsteady.append(name)
            elif new.status == Status.PASSED:
                found.fixed.append(self._difference(name, old))
            elif pair.partial or (misfit and not pair.exact):
                doubtful.append(name)
            else:
                found.broken.append(self._difference(name, new))
        kinds = (Unchecked.UNFINISHED, Unchecked.UNSTEADY, Unchecked.DOUBTFUL)
        for kind, tests in zip(kinds, (unfinished, unsteady, doubtful), strict=True):
            found.undecided += len(tests)
            if tests:
                found.unchecked.append(
                    kind(count=len(tests), name=tests[0], having=pair.having.label)
                )
        return found

    def alone(self, pair: Pair, names: Sequence[str]) -> dict[str, tuple[Ran, Ran]]:
        results = {}

        def run(name: str) -> None:
            old, new = (self._run(side.build, [name])[name] for side in (pair.without, pair.having))
            results[name] = _timed(old, new)

        Runner(self._lab).in_parallel(run, names)
        return {name: results[name] for name in names}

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

    def _screen(self, side: Setup, names: Sequence[str]) -> dict[str, Ran]:
        kept = ResultCache(self._lab.settings, "onnx-results", self._recipe, identity(side.build))
        results = {
            name: Ran.model_validate(kept.values[name]) for name in names if name in kept.values
        }
        lacking = [name for name in names if name not in results]

        def run(batch: list[str]) -> None:
            ran = self._run(side.build, batch)
            results.update(ran)
            decided = (name for name in batch if ran[name].status != Status.NOT_RUN)
            kept.add({name: ran[name].model_dump(mode="json") for name in decided})
            self._lab.progress(f"ONNX's tests with {side.label}: {len(results)} of {len(names)}")

        Runner(self._lab).in_parallel(
            run, [lacking[n : n + BATCH] for n in range(0, len(lacking), BATCH)]
        )
        return results

    def _run(self, build: Build, names: list[str]) -> dict[str, Ran]:
        seconds = self._lab.settings.run_seconds + 2 * len(names)
        with self._cores:
            ran = run_batch(self._lab, build, _TEMPLATE, names, self._files, seconds, quick=True)
        for name in names if names[1:] else ():
            if ran[name].status == Status.NOT_RUN:  # only alone can it show a hang
                ran |= self._run(build, [name])
        return ran

    def _files(self, names: Iterable[str]) -> dict[str, bytes]:
        found = (file for name in names for file in (self.data / name).rglob("*.*"))
        return {str(file.relative_to(self.data)): file.read_bytes() for file in found}
