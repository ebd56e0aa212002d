"""Every case from its recorded runs, and a few through the real command."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.replay import TESTS, replay

CASES = sorted(path.parent for path in TESTS.glob("cases/*/expected.json"))
# A recording cannot show that the probes still work. These need probes that no other test runs.
LIVE = ("cuda-half", "no-ort-kernel", "old-api-placeholder", "relay-segfault", "words-relu")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_recorded_answer_is_right_and_has_not_moved(case, settings):
    grade, detail, moved = replay(case, TESTS / "recordings" / f"{case.name}.json", settings)
    assert (grade, moved) == ("right", []), detail


@pytest.mark.parametrize("name", LIVE)
def test_verdict_from_new_runs(name):
    command = Path(sys.executable).with_name("tvm-repro")
    score = [sys.executable, TESTS / "score", "verdict", name, "--command", command]
    done = subprocess.run(score, capture_output=True, text=True)
    assert "1 of 1 right" in done.stdout, done.stdout + done.stderr
