"""The text of a regression test, of its patch and of a leak's script. Nothing here runs TVM."""

import subprocess
import sys

import pytest

from workers.minimize.publish.leaks import GROWTH_MESSAGE, asserting_growth
from workers.minimize.regression.patch import UpstreamTestFile
from workers.minimize.regression.text import expecting_refusal, pytest_file
from workers.model.observation import Raised

FILE = "tests/python/test_area.py"
BODY = "import os\n\n\ndef test_sum():\n    assert os.sep\n"
MAIN = '\n\nif __name__ == "__main__":\n    print()\n'


def repository_with(folder, path, text):
    (folder / path).parent.mkdir(parents=True)
    (folder / path).write_text(text)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init -q -b main", "add .", "commit -q -m Start"):
        subprocess.run([*git, *command.split()], check=True)
    return folder


def apply(repository, patch):
    subprocess.run(["git", "-C", repository, "apply"], input=patch, text=True, check=True)


@pytest.mark.parametrize("ending", ["", MAIN])
def test_the_patch_adds_a_test_with_a_free_name_and_the_imports_that_it_lacks(
    settings, tmp_path, ending
):
    clone = repository_with(tmp_path / "tvm", FILE, BODY + ending)
    settings = settings.model_copy(update={"tvm_git": str(clone)})
    file = UpstreamTestFile.read(settings, FILE)
    function = file.function_for(pytest_file("import os, math\nassert math.pi, os.sep", "sum"))
    assert function == "def test_sum_2():\n    import math\n\n    assert math.pi, os.sep\n"
    assert file.with_only(function) == f"import os\n{function}"
    apply(clone, file.patch(function))
    assert (clone / FILE).read_text() == f"{BODY}\n\n{function}{ending}"
    assert UpstreamTestFile.read(settings, "tests/python/test_other.py") is None


def test_a_refusal_is_expected_of_the_statement_that_raises_it():
    source = "import json, math\nx = -1\nmath.sqrt(x)\njson.dumps(x)\n"
    refusal = Raised(type="ValueError", message="math domain error: -1", line=3)
    test = expecting_refusal(source, refusal)
    assert test.rstrip().endswith("(ValueError, match='math domain error'):\n    math.sqrt(x)")
    assert "json" not in test


@pytest.mark.parametrize(("keeping", "status"), [("kept.append", 1), ("len", 0)])
def test_a_leak_ends_in_an_assertion_on_its_growth(keeping, status):
    source = f"kept = []\nfor _ in range(64):\n    {keeping}(b'x' * 2**20)\n"
    # A child starts with its parent's peak, so the script is given a small parent.
    launch = "import subprocess, sys; sys.exit(subprocess.call([sys.executable, *sys.argv[1:]]))"
    command = [sys.executable, "-c", launch, "-c", asserting_growth(source, memory_mb=64)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, f"Error: {GROWTH_MESSAGE}" in done.stderr) == (status, bool(status))
