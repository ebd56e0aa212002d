"""The generator's steps, as a worker asks for them. Each writes lines of JSON."""

import json
import os
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from random import Random
from typing import Any

from repro_templates.batches.results import REQUEST, RESULTS
from repro_templates.generator import search
from repro_templates.generator.calls import Call, traits, weight
from repro_templates.generator.checking import expected_of
from repro_templates.generator.frontend import as_test, frontend_named
from repro_templates.generator.isolation import Died, isolated

Lines = Iterator[dict[str, Any]]


def _about(call: Call) -> dict[str, Any]:
    about = {"call": call.dumps(), "operator": call.operator, "name": str(call)}
    return about | {"traits": sorted(traits(call)), "weight": weight(call)}


def explore(
    frontend: str, counts: dict[str, int], changed: dict[str, list[int]], seed: int
) -> Lines:
    known = _calls_in_models() if frontend == "onnx" else []
    for operator, count in counts.items():
        for call, seen in search.GuidedSearch(frontend, changed, f"{seed} {operator}").run(
            operator, count, known
        ):
            yield _about(call) | seen | {"steps": [], "path": hash(tuple(seen["steps"]))}


def _calls_in_models() -> list[Call]:
    import onnx

    from repro_templates.generator.onnx_calls import calls_in

    found: list[Call] = []
    for file in sorted(Path().glob("*.onnx")):
        with suppress(Exception):  # A stranger made the model.
            found += calls_in(onnx.shape_inference.infer_shapes(onnx.load(file)), {})
    return found


def relatives(frontend: str, call: str, operators: list[str]) -> Lines:
    return map(_about, search.relatives(Call.loads(call), operators, Random(0)))


def trace(frontend: str, calls: list[str], files: list[str]) -> Lines:
    for call, seen in zip(calls, search.traces([*map(Call.loads, calls)], files), strict=True):
        yield {"call": call, "result": seen["result"] if seen else ""}


def check(frontend: str, calls: list[str]) -> Lines:
    for call, outcome in zip(calls, search.outcomes([*map(Call.loads, calls)]), strict=True):
        yield {"call": call, "outcome": outcome}


def shrink(frontend: str, calls: list[str], most_runs: int) -> Lines:
    def test(call: Call) -> str:
        return as_test(call, frontend_named(frontend).code(call), expected_of(call))

    for start in calls:
        for call, outcome, needs in search.shrink(Call.loads(start), most_runs):
            if not isinstance(script := next(isolated(test, [call])), Died):
                found = {"start": start, "outcome": outcome, "needs": sorted(needs)}
                yield _about(call) | found | {"script": script}


def main(probe: Any = None) -> None:
    """`probe` is the script's `__probe__`. The probes would slow the search and learn nothing."""
    request = json.loads(Path(REQUEST).read_text())
    step = {each.__name__: each for each in (explore, relatives, trace, check, shrink)}[
        request.pop("step")
    ]
    with (
        probe.unwatched() if probe else nullcontext(),
        Path(os.environ["TRIAL_OUT"], RESULTS).open("w") as results,
    ):
        frontend_named(request["frontend"]).warm_up()
        for line in step(**request):
            print(json.dumps(line), file=results, flush=True)
