"""A sample of the corpus through the real command. `make score` runs all of it."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "name",
    ["neg-float32", "neg-wrong-only", "old-api-inplace", "relay-divtomul", "shape-gather"],
)
def test_verdict(cases, name):
    command = Path(sys.executable).with_name("tvm-repro")
    score = [sys.executable, cases.parent / "score", "verdict", name, "--command", command]
    done = subprocess.run(score, capture_output=True, text=True)
    assert "1 of 1 right" in done.stdout, done.stdout + done.stderr
