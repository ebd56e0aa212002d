"""The variants around a stored reproduction, which a fix for that one case may break."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any

from pydantic import ValidationError

from repro_templates.batches.results import RESULTS
from repro_templates.formats.onnx import MODEL_FILE
from repro_templates.probes.variants import FOLDER
from workers.changes.batches import program
from workers.changes.stored import StoredCase
from workers.judge.attempts import Attempt
from workers.judge.effects import compare_builds
from workers.locate.conditions import Variation, of_model, of_script
from workers.locate.failing_case import JudgedProgram
from workers.model.builds import Pair
from workers.model.case import Kind, Program
from workers.model.changes import Difference, Effect
from workers.model.judgement import Expectation, Judgement, Rule
from workers.model.trial import Build, Trial
from workers.model.value import Value
from workers.settings import WorkerSettings
from workers.trials.budget import Budget
from workers.trials.lab import Lab
from workers.trials.runner import Runner

MOST_OPERATORS = 2
_ANY_FAILURE = Expectation()

_Variant = tuple[str, JudgedProgram, dict[str, Any]]
"""What was varied, the program, and the probes that it needs."""


@dataclass
class Varied:
    ran: int = 0
    broken: list[Difference] = field(default_factory=list)
    cut_short: bool = False


class _Script(Value):
    what: str
    source: str


def run_variants(
    stored: StoredCase, pair: Pair, settings: WorkerSettings, most: int, budget: Budget
) -> Varied:
    """One is broken if it passes without the change and fails with it, warm and then cold."""
    varied, findings, failing = Varied(), stored.findings, stored.findings.newest_failing
    if findings.expectation.kind == Kind.HANG or 0 < failing.failures < failing.attempts:
        return Varied(cut_short=True)
    with Lab(stored.case, settings) as lab:
        runner = Runner(lab, budget)
        for what, subject, probes in _variants(runner, stored, pair.without.build):
            if varied.ran == most or budget.used_up:
                varied.cut_short = True
                break
            varied.ran += 1
            # Variants that fail alike are one finding, so one cold run speaks for them.
            failure = _broken(runner, pair, subject, probes, cold=False)
            cause = f"{stored.name} {failure.judgement.signature}" if failure else ""
            known = any(each.cause == cause for each in varied.broken)
            if failure := failure and _broken(runner, pair, subject, probes, cold=not known):
                varied.broken.append(
                    Difference(
                        name=f"{stored.name} with {what[:200]}",
                        summary=failure.judgement.summary,
                        cause=cause,
                        script=None if subject.files else failure.program.source,
                    )
                )
    return varied


def _broken(
    runner: Runner, pair: Pair, subject: JudgedProgram, probes: dict[str, Any], cold: bool
) -> Attempt | None:
    having = _run(runner, pair.having.build, subject, probes, cold)

    def breaks(without: Judgement) -> bool:
        return compare_builds(pair, without, having.judgement, _ANY_FAILURE).effect == Effect.BREAKS

    # Most variants pass with the change, and then need no run without it.
    if having.observation.flaw or not breaks(Judgement.passed(Rule.CHECK_HOLDS, "")):
        return None
    without = _run(runner, pair.without.build, subject, probes, cold)
    return having if breaks(without.judgement) else None


def _run(
    runner: Runner, build: Build, subject: JudgedProgram, probes: dict[str, Any], cold: bool = False
) -> Attempt:
    fields: dict[str, Any] = {"cold": cold, "files": subject.files, "probes": probes}
    return runner.attempt(build, subject.program, _ANY_FAILURE, **fields)


def _variants(runner: Runner, stored: StoredCase, base: Build) -> Iterator[_Variant]:
    """Of the script, of its model and of its operators, one of each in turn."""
    subject, findings = _smallest(runner, stored), stored.findings
    # A model has the script's own inputs only if the script gets as far as running it.
    for moment in ("run", "import"):
        baseline = _run(runner, base, subject, {"variants": {"plan": moment}})
        if (models := of_model(subject, baseline)) or not baseline.observation.format:
            break
    scripts = of_script(subject, baseline, findings.expectation.kind, runner.lab.case)
    graph = findings.minimized and findings.minimized.graph_after
    operators = [*dict.fromkeys(graph.operators)] if graph else []
    is_onnx = baseline.observation.format == "onnx"
    if is_onnx and not baseline.observation.executed:
        models = [*map(_compiled_and_run, models)]
    kinds = (
        map(_described, scripts),
        map(_described, models[1:]),
        _of_operators(runner, base, operators[:MOST_OPERATORS] if is_onnx else []),
    )
    return filter(None, chain.from_iterable(zip_longest(*kinds)))


def _smallest(runner: Runner, stored: StoredCase) -> JudgedProgram:
    small = stored.findings.minimized
    if small and small.script and all(map(runner.lab.blobs.has, small.files.values())):
        files = {
            name: runner.lab.blobs.path(blob).read_bytes() for name, blob in small.files.items()
        }
        return JudgedProgram(Program(source=small.script), _ANY_FAILURE, files, is_minimal=True)
    assert stored.findings.program
    return JudgedProgram(stored.findings.program, _ANY_FAILURE)


def _compiled_and_run(model: Variation) -> Variation:
    """A script that stops at the import would not show a wrong result, so our template runs it."""
    template = program("onnx_model", "main()", "templates").but(argv=(f"{FOLDER}/{MODEL_FILE}",))
    return Variation(model.change, replace(model.subject, program=template))


def _described(each: Variation) -> _Variant:
    return f"{each.change.what} = {each.change.new}", each.subject, each.probes


def _of_operators(runner: Runner, base: Build, operators: list[str]) -> Iterator[_Variant]:
    if not operators:
        return
    seen = runner.observe(base, Trial(program=program("operator_scripts", f"main({operators!r})")))
    for line in seen.files.get(RESULTS, b"").splitlines():
        with suppress(ValidationError):
            script = _Script.model_validate_json(line)
            yield script.what, JudgedProgram(Program(source=script.source), _ANY_FAILURE), {}
