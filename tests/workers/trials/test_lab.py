import psutil
import pytest

from tests.harness.reports import FIXED_IN_0_26
from tests.harness.stack import is_running, wait_for
from workers.errors import Fault
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.settings import WorkerSettings
from workers.trials.lab import Lab

BUILD = Build(version="0.26.0")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(Case(), WorkerSettings(home=tmp_path_factory.mktemp("home"), tvm_git="")) as lab:
        yield lab


def trial(source, **fields):
    return Trial(program=Program(source=source), **fields)


def test_a_trial_leaves_nothing_for_the_next(lab):
    lab.warm(BUILD, trial("import tvm\ntvm.mark = 1\nopen('left', 'w')"))
    seen = lab.warm(BUILD, trial("import os, tvm\nprint(hasattr(tvm, 'mark'), os.listdir())"))
    assert seen.stdout == "False ['repro.py']\n"


def test_links_and_special_files_in_the_output_are_not_followed(lab):
    source = """
import os
os.chdir(os.environ["TRIAL_OUT"])
open("plain", "w").write("kept")
os.symlink("plain", "link")
os.mkfifo("pipe")
"""
    assert lab.warm(BUILD, trial(source)).files == {"plain": b"kept"}


def test_a_program_that_kills_its_runner_costs_only_that_trial(lab):
    seen = lab.warm(BUILD, trial("import os\nos.kill(os.getppid(), 9)"))
    assert seen.ending == "limit"
    assert lab.warm(BUILD, trial("print(1)")).stdout == "1\n"


def test_a_sandbox_killed_from_outside_says_nothing_about_the_program(lab):
    lab.warm(BUILD, trial("print(1)"))
    sandboxes = [child for child in psutil.Process().children() if child.name() == "bwrap"]
    assert sandboxes
    for sandbox in sandboxes:
        inside = sandbox.children(recursive=True)
        sandbox.kill()
        wait_for(lambda inside=inside: not any(map(is_running, inside)))
    assert lab.warm(BUILD, trial("print(2)")).stdout == "2\n"


def test_tracebacks_do_not_show_where_the_operator_keeps_things(lab):
    seen = lab.warm(BUILD, trial("import tvm\ntvm.target.Target('nothing')"))
    assert "site-packages/tvm/target" in seen.stderr
    assert str(lab.settings.cache) not in seen.stderr


def test_native_frames_keep_their_function(lab):
    seen = lab.warm(BUILD, trial("from tvm import tirx\ntirx.floormod(tirx.const(1), 0)"))
    innermost = seen.raised[0].frames[-1]
    assert (innermost.file, innermost.function) == ("src/arith/const_fold.h", "TryConstFold")


def test_a_model_is_recorded_with_both_packages_though_it_uses_one(lab):
    versions = "import onnx, onnxruntime\nprint(onnx.__version__, onnxruntime.__version__)"
    packages = lab.cold(BUILD, trial(FIXED_IN_0_26)).packages
    assert list(packages.values()) == [*lab.warm(BUILD, trial(versions)).stdout.split(), "8", "17"]


def test_an_overlay_adds_files_for_that_build_alone(lab):
    build = BUILD.but(overlay={"tvm/laid_over.py": "VALUE = 7"})
    reader = trial("from tvm.laid_over import VALUE\nprint(VALUE)")
    assert lab.cold(build, reader).stdout == "7\n"
    assert lab.warm(BUILD, reader).raised[0].type == "ModuleNotFoundError"


def test_an_overlay_that_does_not_load_is_no_fault_of_ours(lab):
    seen = lab.cold(BUILD.but(overlay={"tvm/error.py": None}), trial("import tvm"))
    assert seen.raised[0].message.startswith("this build does not load")
    assert f"{lab.settings.cache}/environments" not in seen.raised[0].message + seen.stderr


def test_a_closed_lab_answers_nothing(settings):
    lab = Lab(Case(), settings)
    lab.close()
    with pytest.raises(Fault, match="stopped"):
        lab.warm(BUILD, trial("print(1)"))


def test_an_importer_that_is_laid_over_in_a_trial_replaces_the_loaded_one_there_alone(lab):
    path = "tvm/relax/frontend/onnx/onnx_frontend.py"
    source = "from tvm.relax.frontend.onnx import from_onnx\nprint(from_onnx.__doc__[:7])"
    with lab.server(BUILD) as server:
        before = server.run(trial(source)).stdout
        laid = trial(source, importers={path: "def from_onnx(model):\n    'Edited.'"})
        assert server.run(laid).stdout == "Edited.\n" != before
        assert server.run(trial(source)).stdout == before
