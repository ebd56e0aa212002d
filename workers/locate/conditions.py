"""Varies the failing case one thing at a time, and notes what changes the outcome."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from repro_templates.probes.variants import FOLDER
from workers.locate import scripts
from workers.locate.bench import Bench, Subject
from workers.locate.traces import Origins, Planned, Variants, read
from workers.model.case import Case, Kind
from workers.model.diagnosis import Condition
from workers.model.findings import Findings
from workers.model.judgement import Outcome
from workers.trials.attempt import Attempt

_WRITTEN_IN_PYTHON = ("torch",)
"""Formats whose model changes when the script's dtypes and sizes do."""
_TARGET_OPTION = re.compile("mcpu|mattr|mtriple|opt-level")
LLVM_LEVEL = "LLVM's opt-level"
UNOPTIMIZED_LLVM = {"retarget": {"from": "llvm", "to": {"kind": "llvm", "opt-level": 0}}}


@dataclass(frozen=True)
class Experiment:
    change: Planned
    subject: Subject
    probes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Result:
    change: Planned
    fails: bool
    origins: Origins


def vary(bench: Bench, subject: Subject, baseline: Attempt) -> list[Result]:
    """A variant that is invalid, or that fails in another way, says nothing and is left out."""
    if bench.is_flaky or bench.kind == Kind.HANG:
        return []
    traced: dict[str, Any] = {"origins": {}} if read(Origins, baseline).lines else {}
    results, waiting = [], _experiments(bench, subject, baseline)

    def run(each: Experiment) -> Attempt:
        return bench.run(each.subject, each.probes | traced, reference=True)

    with ThreadPoolExecutor(width := bench.lab.parallelism) as pool:
        while bench.has_time and (batch := list(islice(waiting, width))):
            for each, done in zip(batch, pool.map(run, batch), strict=True):
                if _tells(done, baseline):
                    fails = done.judgement.outcome == Outcome.REPRODUCED
                    results.append(Result(each.change, fails, read(Origins, done)))
    return results


def _tells(variant: Attempt, baseline: Attempt) -> bool:
    """A pass against another reference may show no more than that the two references differ."""
    outcome = variant.judgement.outcome
    ours, first = ({c.against for c in run.observation.comparisons} for run in (variant, baseline))
    objected = any(c.result not in ("equal", "rounding") for c in baseline.observation.comparisons)
    if outcome == Outcome.PASSED and objected and ours - first:
        return False
    return outcome != Outcome.INCONCLUSIVE and not variant.observation.flaw


def _experiments(bench: Bench, subject: Subject, baseline: Attempt) -> Iterator[Experiment]:
    yield from of_script(subject, baseline, bench.kind, bench.lab.case)
    # The model unchanged must fail in this setting too.
    models = of_model(subject, baseline)
    if models[1:] and (control := bench.failing_run(models[0].subject, models[0].probes)):
        yield from of_model(replace(control[0], files=subject.files), baseline)[1:]
    source, seen = subject.program.source, baseline.observation
    if seen.executed and bench.findings.target == "llvm" and not _TARGET_OPTION.search(source):
        yield Experiment(
            Planned(what=LLVM_LEVEL, old="default", new="0"), subject, UNOPTIMIZED_LLVM
        )


def of_script(
    subject: Subject, baseline: Attempt, kind: Kind | None, case: Case
) -> Iterator[Experiment]:
    source, seen = subject.program.source, baseline.observation
    variants = [*scripts.options(source, of_operators=kind != Kind.WRONG_RESULT)]
    has_files = subject.files or (case.files and not subject.is_minimal)
    if not seen.format or (seen.format in _WRITTEN_IN_PYTHON and not has_files):
        variants += [*scripts.dtypes(source), *scripts.sizes(source)]
    for variant in variants:
        change = Planned(what=variant.what[:200], old=variant.old, new=variant.new)
        yield Experiment(
            change, replace(subject, program=subject.program.but(source=variant.source))
        )


def of_model(subject: Subject, baseline: Attempt) -> list[Experiment]:
    """Those that the baseline planned. The first is the model unchanged."""
    left = baseline.observation.files

    def using(number: int) -> Subject:
        parts = (name.partition(".") for name in left)
        files = {
            f"{FOLDER}/{name}": left[f"{n}.{name}"] for n, _, name in parts if n == str(number)
        }
        return replace(subject, files=subject.files | files)

    planned = enumerate(read(Variants, baseline).planned)
    return [Experiment(change, using(n), {"variants": {"use": True}}) for n, change in planned]


def conditions(results: list[Result], findings: Findings) -> tuple[Condition, ...]:
    """Those that change the outcome come first."""
    found: dict[tuple[str, str], Condition] = {}
    for result in results:
        what, old, new = result.change.what, result.change.old, (result.change.new,)
        so_far = found.get((what, old), Condition(what=what, fails=(old,)))
        side = "fails" if result.fails else "passes"
        found[what, old] = so_far.but(**{side: getattr(so_far, side) + new})
    return tuple(sorted([*found.values(), *_of_targets(findings)], key=lambda c: not c.passes))


def _of_targets(findings: Findings) -> list[Condition]:
    """From the grid, which has run them already."""
    runs = [run for run in findings.runs if run.version == findings.newest_failing.version]
    fails, passes = (
        [run.target for run in runs if run.outcome == outcome]
        for outcome in (Outcome.REPRODUCED, Outcome.PASSED)
    )
    fails.sort(key=lambda target: target != findings.target)
    target = Condition(what="target", fails=tuple(fails), passes=tuple(passes))
    return [target] if fails[1:] or passes else []
