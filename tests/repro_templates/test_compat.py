import pytest

from repro_templates import compat
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.porting import port
from workers.trials.lab import Lab

USES_EVERYTHING = """
import numpy as np, tvm
from tvm import relax, te
from repro_templates import compat
for name in compat.SPELLINGS:
    assert "." not in name or compat.find(name)
assert compat.find("tvm.runtime.tensor")(np.arange(3)).numpy().tolist() == [0, 1, 2]
a = te.placeholder((4,))
function = te.create_prim_func([a, te.compute((4,), lambda i: a[i], name="b")])
compat.member(compat.find("tvm.s_tir").Schedule(function), "get_sblock")("b")
assert len(compat.member(relax.const([1, 2]), "ty").shape) == 1
assert compat.member(relax.Var("x"), "name") == "x"
for name in ("tir.LoopPartition", "tir.RemoveNoOp", "relax.FuseOps"):
    compat.find_pass(name)
"""


@pytest.mark.parametrize("version", ["0.19.0", "0.27.0.post1"])
def test_every_name_is_found(settings, version):
    with Lab(Case(), settings) as lab:
        seen = lab.cold(Build(version=version), Trial(program=Program(source=USES_EVERYTHING)))
    assert seen.status == 0, seen.stderr


@pytest.mark.parametrize("name", compat.SPELLINGS)
def test_the_spellings_follow_the_table_of_renames(name):
    use = name if "." in name else f"x.{name}"
    newest = port(Program(source=f"import tvm, tvm_ffi\n{use}"), "999").source
    assert newest.endswith(f"\n{use}")
