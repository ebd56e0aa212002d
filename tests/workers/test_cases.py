"""The corpus through the real command and its grader."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
# The suite must stay under 20 minutes, so it takes the reports that tempt a false claim, and one
# for each kind of failure that no other test runs. `make score` runs all.
CHOSEN = ("neg-", "innocent", "caught-error", "printed-ir", "squeeze-of-wide", "no-ort-kernel")
CHOSEN += ("crash-in", "cuda-half", "old-api-int-set", "old-api-placeholder", "relay-segfault")
CHOSEN += ("slow-", "words-relu")
NAMES = sorted(path.parent.name for path in CASES.glob("*/expected.json"))


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith(CHOSEN)])
def test_verdict(name):
    command = Path(sys.executable).with_name("tvm-repro")
    score = [sys.executable, CASES.parent / "score", "verdict", name, "--command", command]
    short = {"TVM_REPRO_RUN_SECONDS": "5"} if "hangs" in name else {}
    done = subprocess.run(score, capture_output=True, text=True, env=os.environ | short)
    assert "1 of 1 right" in done.stdout, done.stdout + done.stderr
