"""The stage as a whole: lift the case, reduce it, and publish what cold runs confirm."""

import ast
import contextlib
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from workers.judge import strict
from workers.minimize import lifting
from workers.minimize.bug import MOST_REPEATS, Bug
from workers.minimize.candidate import Candidate
from workers.minimize.graph.model import Model
from workers.minimize.problem import Problem, Shown
from workers.minimize.publish.leaks import asserting_growth
from workers.minimize.publish.reproduction import ROUNDS, Publication, confirmed, model_file
from workers.minimize.recording import recordings
from workers.minimize.regression import with_regression_test
from workers.minimize.script.reduction import lift_module, reduce_own_script
from workers.minimize.script.standalone import standalone
from workers.minimize.script.templates import without_compat
from workers.model.case import Kind
from workers.model.findings import Findings, Run
from workers.model.minimized import Minimized
from workers.model.observation import Observation
from workers.model.trial import Build
from workers.reasons import Reason
from workers.reasons.minimize import Minimizing
from workers.source.nodes import dotted, walk
from workers.source.parsing import count_lines, parse
from workers.trials.budget import Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner
from workers.trials.server import Server

SEARCH_SHARE = 0.8
"""Of the time budget. The rest is for the cold runs."""
SHORTEST_HANG = 2.0


def minimize(lab: Lab, findings: Findings) -> Minimized:
    runner = Runner(lab, Deadline(SEARCH_SHARE * lab.settings.minimize_seconds))
    lab.prepare(Build(version=findings.newest_failing.version), lab.parallelism)
    bug = Bug.of(runner, findings)
    result = Minimized(version=bug.failing.version, lines_before=count_lines(bug.program.source))
    if bug.kind == Kind.SLOW:
        return result.because(Minimizing.SLOWDOWN())
    if (tree := parse(bug.program.source)) is None:
        return result.because(Minimizing.TOO_DEEP())
    if any(dotted(call).endswith("setrlimit") for call in walk(tree, ast.Call)):
        return result.because(Minimizing.OWN_LIMIT())
    if bug.passing:
        lab.prepare(bug.passing)
    with ThreadPoolExecutor(lab.parallelism) as pool:
        problem = Problem(runner, bug, pool, runner.time_limit(findings))
        result = (_check_leak if bug.is_leak else _minimize)(problem, findings, pool, result)
    return result.but(trials=runner.runs, seconds=runner.budget.spent)


def _minimize(
    problem: Problem, findings: Findings, pool: ThreadPoolExecutor, result: Minimized
) -> Minimized:
    lab, bug = problem.lab, problem.bug
    with contextlib.ExitStack() as held:
        problem.keeper = held.enter_context(lab.server(bug.failing))
        original = _observe(problem, problem.keeper)
        if not original:
            return result.because(Minimizing.NOT_AGAIN())
        models = [
            Model.received(original.files, recording.name) for recording in recordings(original)
        ]
        if not any(model and model.outline.kept for model in models):
            problem.keeper = None
            held.close()
        model = next(filter(None, models), None)
        result = result.but(graph_before=model.outline.drawing() if model else None)
        reduce = partial(_reduce, problem, findings, pool, result, original, model)
        first, differing = reduce()
        if not differing:
            return first
        # It has drifted to another bug. Start again, and ask those releases at every step.
        problem.bug, problem.history = replace(bug, watched=tuple(differing)), []
        second, differing = reduce()
        return second if second.script and not differing else first


def _reduce(
    problem: Problem,
    findings: Findings,
    pool: ThreadPoolExecutor,
    result: Minimized,
    original: Observation,
    model: Model | None,
) -> tuple[Minimized, list[Run]]:
    """The published case, and the report's runs with whose outcomes it disagrees."""
    reason = Minimizing.NOT_PLAIN()
    for steps in _reductions(problem, original, model):
        problem.history = steps
        if found := confirmed(problem, pool, has_model=bool(model)):
            # One run of a flaky case proves nothing.
            others = problem.bug.others if problem.bug.repeats == 1 else ()
            differing = problem.differences(found.shown.candidate, others)
            result = _published(problem, findings, pool, found, result)
            reasons = _reasons(problem, findings, found, result)
            if differing:
                reasons.append(Minimizing.DIFFERS(versions=", ".join(r.version for r in differing)))
            return result.because(*reasons), differing
        reason = Minimizing.UNCONFIRMED()
    return result.because(reason), []


def _check_leak(
    problem: Problem, findings: Findings, pool: ThreadPoolExecutor, result: Minimized
) -> Minimized:
    """A leak is not shrunk: nearly any script grows once it keeps its results."""
    bug, unseen = problem.bug, Observation(ending="exit")
    source = without_compat(next(standalone(bug.program, unseen)), *bug.releases)
    if not (checked := asserting_growth(source, problem.lab.settings.memory_mb)):
        return result.because(Minimizing.RUNAWAY())
    assert findings.newest_failing.signature
    problem.history = [Shown(Candidate(checked), unseen, findings.newest_failing.signature)]
    if not (found := confirmed(problem, pool, has_model=False)):
        return result.because(Minimizing.RUNAWAY())
    return _published(problem, findings, pool, found, result).because(Minimizing.LEAK())


def _reductions(
    problem: Problem, original: Observation, model: Model | None
) -> Iterator[list[Shown]]:
    """The steps of each way to reduce the case, the better first: lifted, and as its own script."""
    bug = problem.bug
    lifted = (
        problem.history if problem.bug.repeats <= MOST_REPEATS and _lift(problem, original) else []
    )
    lines = count_lines(problem.bug.program.source)
    # A module that TVM printed can be longer than the code that built it.
    if lifted and (model or 2 * count_lines(lifted[-1].candidate.source) <= lines):
        yield lifted
        lifted = []
    # Each way ends in a check of its own, by which its steps must be judged.
    ways = [(lifted, problem.bug)]
    problem.bug, problem.history = bug, []
    _reduce_own_script(problem, original, model)
    ways = [way for way in (*ways, (problem.history, problem.bug)) if way[0]]
    for steps, its_bug in sorted(ways, key=lambda way: way[0][-1].candidate.size):
        problem.bug = its_bug
        yield steps


def _observe(problem: Problem, server: Server) -> Observation | None:
    """Run the case with the probe that lifts it. A hang gets the shortest limit that shows it."""
    bug, runner = problem.bug, problem.runner
    options = {
        "eager": bug.kind in (Kind.CRASH, Kind.HANG),
        "compared": bug.kind == Kind.WRONG_RESULT,
    }
    limits, times = [runner.lab.settings.run_seconds], bug.repeats + 1
    if bug.kind == Kind.HANG:
        shorter = (SHORTEST_HANG, 3 * SHORTEST_HANG)
        limits = [*(limit for limit in shorter if limit < problem.seconds), problem.seconds]
        times = 1
    for seconds, seed in itertools.product(limits, range(times)):
        fields = {"probes": {"lift": options}, "seed": seed, "seconds": seconds}
        trial = runner.trial(bug.program, bug.expectation, **fields)
        observation = runner.observe(bug.failing, trial, server=server)
        if problem.calibrate(observation):
            problem.seconds = min(problem.seconds, seconds)
            return observation
    return None


def _lift(problem: Problem, original: Observation) -> bool:
    for recording in recordings(original):
        if model := Model.received(original.files, recording.name):
            bug = problem.bug
            if bug.kind == Kind.WRONG_RESULT:
                problem.bug = replace(bug, expectation=strict.against_reference(bug.expectation))
            if lifting.lift_model(problem, recording, model):
                return True
            problem.bug = bug
        elif lift_module(problem, recording):
            return True
    return False


def _reduce_own_script(problem: Problem, original: Observation, model: Model | None) -> None:
    if reduce_own_script(problem, original) and model and model.outline.format == "onnx":
        lifting.reduce_model_in_place(problem, model)


def _published(
    problem: Problem,
    findings: Findings,
    pool: ThreadPoolExecutor,
    found: Publication,
    result: Minimized,
) -> Minimized:
    bug, blobs, model = problem.bug, problem.lab.blobs, found.model
    name, content = model_file(model) if model else ("", b"")
    result = result.but(
        passes_on=bug.passing.version if bug.passing and bug.same_api else None,
        script=found.script,
        model=blobs.put(content) if content else None,
        model_name=name or result.model_name,
        files={name: blobs.put(content) for name, content in found.files.items()},
        graph_after=model.outline.drawing() if model else None,
        lines_after=count_lines(found.script),
    )
    return with_regression_test(problem, findings, pool, found, result)


def _reasons(
    problem: Problem, findings: Findings, found: Publication, result: Minimized
) -> list[Reason]:
    run, reasons = findings.newest_failing, []
    fewer_nodes = (
        result.graph_after
        and result.graph_before
        and result.graph_after.size < result.graph_before.size
    )
    if problem.bug.repeats > MOST_REPEATS:
        reasons.append(Minimizing.TOO_FLAKY(failures=run.failures, attempts=run.attempts))
    elif problem.ran_out:
        reasons.append(Minimizing.OUT_OF_TIME())
    elif found.shown is not problem.best:
        reasons.append(Minimizing.SMALLER_UNCONFIRMED())
    elif len(problem.history) == 1 and not (found.shown.candidate.lifted or fewer_nodes):
        reasons.append(Minimizing.NO_SMALLER())
    if found.is_repeated:
        varying = Minimizing.OUTCOME_VARIES if found.outcome_varies else Minimizing.VALUES_VARY
        reasons.append(varying(rounds=ROUNDS))
    if not result.regression_test:
        reasons.append(Minimizing.NO_TEST())
    return reasons
