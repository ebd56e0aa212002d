"""On real TVM, with an edit that is made here to the installed wheel's importer."""

from dataclasses import replace

from benchmarks.planted_edits import ONNX, Edit
from benchmarks.planted_faults import RELEASE, planted
from workers.builds.overlays import InstalledRelease
from workers.generate.contrast import QUOTAS, contrast
from workers.model.builds import Fit
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.trials.budget import Budget
from workers.trials.lab import Lab
from workers.versions.catalog import Catalog
from workers.versions.environments import Environments

HALF_A_FIX = """if len(np_inputs) > 99:
                raise ValueError
            if cls is Min:
                np_inputs = [_np.stack(_np.broadcast_arrays(*np_inputs)), 0]
            output ="""


def test_a_fix_for_one_operator_is_said_to_leave_its_siblings(settings, monkeypatch):
    small = replace(QUOTAS["onnx"], calls=120, runs=(8,), findings=1)
    monkeypatch.setitem(QUOTAS, "onnx", small)
    release = InstalledRelease(Environments(settings, Catalog(settings)).ensure(RELEASE))
    text = planted(release.read(ONNX), Edit("", ONNX, "MultiInputBase", "output =", HALF_A_FIX))
    pair = replace(release.applied("the edit", {ONNX: text}), fit=Fit.UNKNOWN)
    found = contrast(pair, settings, Budget())

    assert found.breaks == []
    ((fixed,), (left,)) = found.fixes, found.still_fails
    assert fixed.name.startswith("Min(constant")
    assert left.name.startswith(("Max(constant", "Sum(constant", "Mean(constant"))
    assert len(found.changed - found.reached) == 1
    assert any("No generated case reached" in sentence for sentence in found.unchecked)


VALIDITY = """
from repro_templates.generator.calls import Call, Tensor
from repro_templates.generator.checking import is_valid

def x(*shape):
    return Tensor("float32", shape, (1.0, -2.0))

def axis(number):
    return Tensor("int64", (), (number,), "constant", True)

PADS = Tensor("int64", (2,), (1,), "constant", True)
for operator, wrong, right in [
    ("CumSum", {"x": x(0), "axis": axis(1)}, {"axis": axis(-1)}),
    ("PRelu", {"X": x(2), "slope": x(2, 1, 1)}, {"slope": x(1)}),
    ("MaxPool", {"X": x(1, 1, 2), "kernel_shape": [2], "dilations": [2]}, {"dilations": [1]}),
    ("Pad", {"data": x(2), "pads": PADS, "mode": "wrap"}, {"mode": "edge"}),
]:
    print(*(is_valid(Call("onnx", operator, 18, each)) for each in (wrong, wrong | right)))
"""


def test_what_onnx_forbids_is_invalid_though_onnxruntime_runs_it(settings):
    with Lab(Case(), settings) as lab:
        seen = lab.cold(Build(version=RELEASE), Trial(program=Program(source=VALIDITY)))
    assert seen.stdout == "False True\n" * 4
