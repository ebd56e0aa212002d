"""On real TVM, with an edit that is made here to the installed wheel's importer."""

from dataclasses import replace

from benchmarks.planted_edits import ONNX, Edit
from benchmarks.planted_faults import RELEASE, planted
from workers.builds.overlays import InstalledRelease
from workers.generate.contrast import QUOTAS, contrast
from workers.trials.budget import Budget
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
    pair = planted(release, Edit("", ONNX, "MultiInputBase", "output =", HALF_A_FIX))
    found = contrast(pair, settings, Budget())

    assert found.breaks == []
    ((fixed,), (left,)) = found.fixes, found.still_fails
    assert fixed.name.startswith("Min(constant")
    assert left.name.startswith(("Max(constant", "Sum(constant", "Mean(constant"))
    assert len(found.changed - found.reached) == 1
    assert any("No generated case reached" in sentence for sentence in found.unchecked)
