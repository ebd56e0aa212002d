"""Varies the failing case one thing at a time, and notes what changes the outcome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from repro_templates.arrays import ROUNDING
from repro_templates.probes.variants import FOLDER
from workers.judge import strict
from workers.judge.attempts import Attempt
from workers.locate import scripts
from workers.locate.failing_case import FailingCase, JudgedProgram
from workers.locate.traces import Origins, Planned, Variants, read
from workers.model.case import Case, Kind
from workers.model.diagnosis import Condition
from workers.model.findings import Findings
from workers.model.judgement import Outcome

_WRITTEN_IN_PYTHON = ("torch",)
"""Formats whose model changes when the script's dtypes and sizes do."""
_TARGET_OPTION = re.compile("mcpu|mattr|mtriple|opt-level")
LLVM_LEVEL = "LLVM's opt-level"
UNOPTIMIZED_LLVM = {"retarget": {"from": "llvm", "to": {"kind": "llvm", "opt-level": 0}}}


@dataclass(frozen=True)
class Variation:
    change: Planned
    subject: JudgedProgram
    probes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class VariationResult:
    change: Planned
    fails: bool
    origins: Origins


def vary(case: FailingCase, subject: JudgedProgram, baseline: Attempt) -> list[VariationResult]:
    """A variant that is invalid, or that fails in another way, says nothing and is left out."""
    if case.rate.flaky or case.is_costly:
        return []
    traced: dict[str, Any] = {"origins": {}} if read(Origins, baseline).lines else {}
    results, waiting = [], _experiments(case, subject, baseline)

    def run(each: Variation) -> Attempt:
        finishing = {"variants": each.probes.get("variants", {}) | {"finish": True}}
        return case.run(each.subject, each.probes | traced | finishing, reference=True)

    while not case.runner.budget.used_up and (batch := list(islice(waiting, case.lab.parallelism))):
        for each, done in zip(batch, case.runner.in_parallel(run, batch), strict=True):
            outcome = strict.variant_outcome(done, baseline)
            fails = outcome == Outcome.REPRODUCED
            if fails or (outcome == Outcome.PASSED and _is_cured(case, each.change, done)):
                results.append(VariationResult(each.change, fails, read(Origins, done)))
    return results


def _is_cured(case: FailingCase, change: Planned, passed: Attempt) -> bool:
    """Whether a variant's pass shows that the bug is gone, and not just that it is hidden."""
    expected = case.original.expectation
    # Any change makes a script print something else than the reporter pasted.
    if strict.is_only_printed(expected) and not strict.has_reference(passed.observation):
        return False
    # A coarser dtype has more room for rounding, in which a small error passes.
    is_coarser = ROUNDING.get(change.new, 0) > ROUNDING.get(change.old, 1)
    if is_coarser and case.kind == Kind.WRONG_RESULT:
        return False
    return not read(Variants, passed).fails_later


def _experiments(
    case: FailingCase, subject: JudgedProgram, baseline: Attempt
) -> Iterator[Variation]:
    yield from of_script(subject, baseline, case.kind, case.lab.case)
    # The model unchanged must fail in this setting too.
    models = of_model(subject, baseline)
    if models[1:] and (control := case.failing_run(models[0].subject, models[0].probes)):
        yield from of_model(replace(control[0], files=subject.files), baseline)[1:]
    source, seen = subject.program.source, baseline.observation
    if seen.executed and case.findings.target == "llvm" and not _TARGET_OPTION.search(source):
        yield Variation(Planned(what=LLVM_LEVEL, old="default", new="0"), subject, UNOPTIMIZED_LLVM)


def of_script(
    subject: JudgedProgram, baseline: Attempt, kind: Kind | None, report: Case
) -> Iterator[Variation]:
    source, seen = subject.program.source, baseline.observation
    variants = [*scripts.options(source, of_operators=kind != Kind.WRONG_RESULT)]
    has_files = subject.files or (report.files and not subject.is_minimal)
    if not seen.format or (seen.format in _WRITTEN_IN_PYTHON and not has_files):
        variants += [*scripts.symbols(source), *scripts.dtypes(source), *scripts.sizes(source)]
    for variant in variants:
        change = Planned(what=variant.what[:200], old=variant.old, new=variant.new)
        yield Variation(
            change, replace(subject, program=subject.program.but(source=variant.source))
        )


def of_model(subject: JudgedProgram, baseline: Attempt) -> list[Variation]:
    """Those that the baseline planned. The first is the model unchanged."""
    left = baseline.observation.files

    def using(number: int) -> JudgedProgram:
        parts = (name.partition(".") for name in left)
        files = {
            f"{FOLDER}/{name}": left[f"{n}.{name}"] for n, _, name in parts if n == str(number)
        }
        return replace(subject, files=subject.files | files)

    planned = enumerate(read(Variants, baseline).planned)
    return [Variation(change, using(n), {"variants": {"use": True}}) for n, change in planned]


def conditions(results: list[VariationResult], findings: Findings) -> tuple[Condition, ...]:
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
