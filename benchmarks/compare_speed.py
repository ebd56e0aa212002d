"""`compare` beside a plain script that imports TVM once and forks for each of ONNX's node tests.

    python -m benchmarks.compare_speed [TESTS]

Both run the same random sample on two releases, with no result kept from before. The time of
`compare` includes its sandboxes and its second run of each difference.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import repro_templates
from workers.changes.node_tests import NodeTests
from workers.compare.suites import pair_of
from workers.model.case import Case
from workers.settings import WorkerSettings
from workers.trials.lab import Lab
from workers.trials.runner import Runner

RELEASES = ("0.25.0", "0.26.0")
FORKING = """
import os, sys
from repro_templates.batches.onnx_node_tests import check

for name in sys.argv[1:]:
    if not os.fork():
        try:
            check(name)
            os._exit(0)
        finally:
            os._exit(1)
    if not os.wait()[1]:
        print("passed", name, flush=True)
"""


def passing(python: Path, data: Path, names: list[str]) -> set[str]:
    env = {"PYTHONPATH": str(Path(repro_templates.__file__).parents[1])}
    command = [str(python), "-c", FORKING, *names]
    done = subprocess.run(command, cwd=data, env=env, capture_output=True, text=True, check=True)
    return {line.split()[1] for line in done.stdout.splitlines() if line.startswith("passed ")}


def main() -> None:
    settings, size = WorkerSettings(), int(sys.argv[1]) if sys.argv[1:] else 200
    with Lab(Case(), settings) as lab:
        suite = NodeTests(Runner(lab))
        names = sorted(random.Random(0).sample(list(suite.operators), size))
        pythons, data = [lab.environments.ensure(each).python for each in RELEASES], suite.data

    start = time.perf_counter()
    old, new = (passing(python, data, names) for python in pythons)
    plain = time.perf_counter() - start

    with tempfile.TemporaryDirectory() as cache:
        for name in ("environments", "catalog.json"):
            Path(cache, name).symlink_to(settings.cache / name)
        start = time.perf_counter()
        with Lab(Case(), settings.model_copy(update={"cache": Path(cache)})) as lab:
            found = NodeTests(Runner(lab)).differences(pair_of(lab, *RELEASES), names)
        ours = time.perf_counter() - start

    fixed, broken = ({each.name for each in side} for side in (found.fixed, found.broken))
    print(f"{size} tests: {len(fixed)} fixed and {len(broken)} regressed")
    print(f"Differences that only one of the two saw: {sorted(old ^ new ^ fixed ^ broken)}")
    print(f"Forking script {plain:.1f} s, compare {ours:.1f} s: {plain / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
