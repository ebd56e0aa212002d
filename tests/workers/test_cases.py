"""The corpus through the real command and its grader."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
# The suite must stay under 20 minutes. Other tests run most of these, and `make score` runs all.
TOO_SLOW = ("torch-", "lppool", "matmul-reorder", "topk", "batchnorm", "squeeze-opset", "prelu")
TOO_SLOW += ("constantofshape", "gridsample", "empty-tensor", "neg-missing", "mod-of", "modulo")
NAMES = sorted(path.parent.name for path in CASES.glob("*/expected.json"))


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith(TOO_SLOW)])
def test_verdict(name):
    command = Path(sys.executable).with_name("tvm-repro")
    score = [sys.executable, CASES.parent / "score", "verdict", name, "--command", command]
    short = {"TVM_REPRO_RUN_SECONDS": "5"} if "hangs" in name else {}
    done = subprocess.run(score, capture_output=True, text=True, env=os.environ | short)
    assert "1 of 1 right" in done.stdout, done.stdout + done.stderr
