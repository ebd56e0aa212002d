"""Changes that leave the reporter's meaning as it is, each tried on their own program."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from workers.locate import scripts
from workers.locate.bench import Bench, Subject
from workers.locate.conditions import LLVM_LEVEL, UNOPTIMIZED_LLVM, Result
from workers.model.case import Kind
from workers.model.judgement import Outcome
from workers.reasons import Reason, quoted
from workers.reasons.locate import Workaround

MOST_TRIED = 2
_EQUIVALENT_OPTIONS = ("opt_level", "keep_params_in_input", "keep_params_as_input")
_WRONG = ("values", "shape", "dtype", "structure")


def workarounds(bench: Bench, step: str | None, results: list[Result]) -> tuple[Reason, ...]:
    """`step` is the pass that is to blame, if there is one."""
    if bench.is_flaky or bench.kind == Kind.HANG:
        return ()
    for advice, subject, probes in islice(_ideas(bench, step, results), MOST_TRIED):
        run = bench.run(subject, probes, reference=True)
        seen = run.observation
        is_right = not any(c.firm and c.result in _WRONG for c in seen.comparisons)
        # Leaving a pass out is no help to one whose script does nothing but apply it.
        is_of_use = seen.compiled or not Workaround.WITHOUT_STEP.matches(advice)
        if run.judgement.outcome == Outcome.PASSED and is_right and is_of_use and not seen.status:
            return (advice,)
    return ()


def _ideas(
    bench: Bench, step: str | None, results: list[Result]
) -> Iterator[tuple[Reason, Subject, dict[str, Any]]]:
    original = bench.original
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
