"""Changes that leave the reporter's meaning as it is, each tried on their own program."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from workers.judge import strict
from workers.locate import scripts
from workers.locate.conditions import LLVM_LEVEL, UNOPTIMIZED_LLVM, VariationResult
from workers.locate.failing_case import FailingCase, JudgedProgram
from workers.reasons import Reason, quoted
from workers.reasons.locate import Workaround

MOST_TRIED = 2
_EQUIVALENT_OPTIONS = ("opt_level", "keep_params_in_input", "keep_params_as_input")


def workarounds(
    case: FailingCase, step: str | None, results: list[VariationResult]
) -> tuple[Reason, ...]:
    """`step` is the pass that is to blame, if there is one."""
    if case.rate.flaky or case.is_costly:
        return ()
    for advice, subject, probes in islice(_ideas(case, step, results), MOST_TRIED):
        run = case.run(subject, probes, reference=True)
        # Leaving a pass out is no help to one whose script does nothing but apply it.
        is_of_use = run.observation.compiled or "passes" not in probes
        if strict.passes_cleanly(run) and is_of_use:
            return (advice,)
    return ()


def _ideas(
    case: FailingCase, step: str | None, results: list[VariationResult]
) -> Iterator[tuple[Reason, JudgedProgram, dict[str, Any]]]:
    original = case.original
    if step:
        skipping = {"passes": {"skip": [f"script {step}"]}}
        yield Workaround.WITHOUT_STEP(name=quoted(step)), original, skipping
    for change in (result.change for result in results if not result.fails):
        if change.what == "opset" and change.new.isdecimal():
            converting = {"variants": {"opset": int(change.new)}}
            yield Workaround.OPSET(opset=change.new), original, converting
        elif change.what == LLVM_LEVEL:
            yield Workaround.UNOPTIMIZED_LLVM(), original, UNOPTIMIZED_LLVM
        elif change.what in _EQUIVALENT_OPTIONS:
            for variant in scripts.options(original.program.source, of_operators=False):
                if (variant.what, variant.new) == (change.what, change.new):
                    changed = replace(original, program=original.program.but(source=variant.source))
                    yield Workaround.OPTION(option=f"`{change.what}={change.new}`"), changed, {}
