"""The stage as a whole: lift the case, reduce it, and publish what cold runs confirm."""

import contextlib
import copy
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from repro_templates.runner.wire import SHORTEST_HANG
from workers.judge import strict
from workers.minimize import lifting
from workers.minimize.bug import MOST_REPEATS, Bug
from workers.minimize.candidate import Candidate
from workers.minimize.graph.model import Model
from workers.minimize.problem import Problem, Shown
from workers.minimize.publish.leaks import asserting_growth
from workers.minimize.publish.reproduction import (
    ROUNDS,
    Publication,
    is_confirmed,
    model_file,
    publications,
)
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
from workers.source.nodes import sets_resource_limit
from workers.source.parsing import count_lines, parse
from workers.trials.budget import Deadline
from workers.trials.lab import Lab
from workers.trials.runner import Runner
from workers.trials.server import Server

SEARCH_SHARE = 0.8
"""Of the time budget. The rest is for the cold runs."""


@dataclass(frozen=True)
class _Result:
    minimized: Minimized
    with_test: Future[Minimized] | None = None
    differing: Sequence[Run] = ()
    """The report's runs with whose outcomes the published case disagrees."""


def minimize(
    lab: Lab, findings: Findings, on_script: Callable[[Minimized], None] = lambda early: None
) -> Minimized:
    """`on_script` is given a confirmed reproduction early, while its test is still being proved."""
    runner = Runner(lab, Deadline(SEARCH_SHARE * lab.settings.minimize_seconds))
    lab.prepare(Build(version=findings.newest_failing.version), lab.parallelism)
    bug = Bug.of(runner, findings)
    result = Minimized(version=bug.failing.version, lines_before=count_lines(bug.program.source))
    if bug.kind == Kind.SLOW:
        return result.because(Minimizing.SLOWDOWN())
    if (tree := parse(bug.program.source)) is None:
        return result.because(Minimizing.TOO_DEEP())
    if sets_resource_limit(tree):
        return result.because(Minimizing.OWN_LIMIT())
    if bug.passing:
        lab.prepare(bug.passing)
    with ThreadPoolExecutor(lab.parallelism) as pool:
        problem = Problem(runner, bug, pool, runner.time_limit(findings))
        done = (_check_leak if bug.is_leak else _minimize)(problem, findings, pool, result)
    result = done.minimized
    if done.with_test:
        on_script(result)
        tested = done.with_test.result()
        lacks = () if tested.regression_test else (Minimizing.NO_TEST(),)
        result = tested.but(reasons=(*result.reasons, *lacks))
    return result.but(trials=runner.runs, seconds=runner.budget.spent)


def _minimize(
    problem: Problem, findings: Findings, pool: ThreadPoolExecutor, result: Minimized
) -> _Result:
    lab, bug = problem.lab, problem.bug
    with contextlib.ExitStack() as held:
        problem.keeper = held.enter_context(lab.server(bug.failing))
        original = _observe(problem, problem.keeper)
        if not original:
            return _Result(result.because(Minimizing.NOT_AGAIN()))
        models = [
            Model.received(original.files, recording.name) for recording in recordings(original)
        ]
        if not any(model and model.outline.kept for model in models):
            problem.keeper = None
            held.close()
        model = next(filter(None, models), None)
        result = result.but(graph_before=model.outline.drawing() if model else None)
        reduce = partial(_reduce, problem, findings, pool, result, original, model)
        if not (first := reduce()).differing:
            return first
        # It has drifted to another bug. Start again, and ask those releases at every step.
        problem.bug, problem.history = replace(bug, watched=tuple(first.differing)), []
        second = reduce()
        return second if second.minimized.script and not second.differing else first


def _reduce(
    problem: Problem,
    findings: Findings,
    pool: ThreadPoolExecutor,
    result: Minimized,
    original: Observation,
    model: Model | None,
) -> _Result:
    reason = Minimizing.NOT_PLAIN()
    for steps in _reductions(problem, original, model):
        problem.history = steps
        for found in publications(problem, has_model=bool(model)):
            if not (published := _published(problem, findings, pool, found, result)):
                continue
            # One run of a flaky case proves nothing.
            others = problem.bug.others if problem.bug.repeats == 1 else ()
            differing = problem.differences(found.shown.candidate, others)
            reasons = _reasons(problem, findings, found, published.minimized)
            if differing:
                reasons.append(Minimizing.DIFFERS(versions=", ".join(r.version for r in differing)))
            return _Result(published.minimized.because(*reasons), published.with_test, differing)
        reason = Minimizing.UNCONFIRMED()
    return _Result(result.because(reason))


def _check_leak(
    problem: Problem, findings: Findings, pool: ThreadPoolExecutor, result: Minimized
) -> _Result:
    """A leak is not shrunk: nearly any script grows once it keeps its results."""
    bug, unseen = problem.bug, Observation(ending="exit")
    source = without_compat(next(standalone(bug.program, unseen)), *bug.releases)
    if checked := asserting_growth(source, problem.lab.settings.memory_mb):
        assert findings.newest_failing.signature
        problem.history = [Shown(Candidate(checked), unseen, findings.newest_failing.signature)]
        found = next(publications(problem, has_model=False))
        if published := _published(problem, findings, pool, found, result):
            return replace(published, minimized=published.minimized.because(Minimizing.LEAK()))
    return _Result(result.because(Minimizing.RUNAWAY()))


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
) -> _Result | None:
    """None if cold runs object to the script. That is rare, so its test is begun at once."""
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
    beside, unwanted = ThreadPoolExecutor(1), threading.Event()
    own = copy.copy(problem)  # The search may go on with another idea of the bug.
    with_test = beside.submit(with_regression_test, own, findings, found, result, unwanted)
    beside.shutdown(wait=False)
    if is_confirmed(problem, pool, found):
        return _Result(result, with_test)
    unwanted.set()
    return None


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
    return reasons
