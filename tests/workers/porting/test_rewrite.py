import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.errors import BadInput
from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.porting import diff, port
from workers.trials.lab import Lab
from workers.tvm_api import renames as rules
from workers.tvm_api.targets import target_options

OLD = """import tvm
from tvm import tir
from tvm.script import ir as I, tir as T

@T.prim_func(private=True)
def f(A: T.Buffer((4,), "int32")):
    with T.block("é"):  # T.block stays in a comment
        A[0] = 1

block = tir.Schedule(f).get_block("é")
target = tvm.target.Target("llvm -mcpu=skylake -mattr=+avx2,+fma")
data = tvm.nd.array([1])
"""
NEW = """import tvm
from tvm import tirx as tir
from tvm.script import ir as I
from tvm.script import tirx as T

@T.prim_func(private=True, s_tir=True)
def f(A: T.Buffer((4,), "int32")):
    with T.sblock("é"):  # T.block stays in a comment
        A[0] = 1

block = tvm.s_tir.Schedule(f).get_sblock("é")
target = tvm.target.Target({"kind": "llvm", "mcpu": "skylake", "mattr": ["+avx2", "+fma"]})
data = tvm.runtime.tensor([1])
"""


def ported(source, version):
    return port(Program(source=source), version).source


def test_forward():
    assert ported(OLD, "0.25.0") == NEW


def test_backward():
    back = ported(NEW, "0.21.0")
    for piece in ("import tir as T", "(private=True)\n", 'T.block("é")', "tvm.tir.Schedule(f)"):
        assert piece in back
    assert "tvm.nd.array([1])" in back


@pytest.mark.parametrize(
    ("source", "version", "wanted"),
    [
        ("from tvm.arith import Analyzer", "0.27.0", "from tvm.sym import Analyzer"),
        ("from tvm.arith import Analyzer", "1.0.0", "from tvm.sym import Analyzer"),
        ("from tvm.arith import Analyzer", "0.27.0rc0", "from tvm.sym import Analyzer"),
        ("import tvm\ntvm.compile(f)", "0.19.0", "import tvm\ntvm.build(f)"),
        ("import tvm.relax\ntvm.compile(m)", "0.19.0", "import tvm.relax\ntvm.relax.build(m)"),
        (
            "import tvm\ntvm.ir.structural_equal(a, b)",
            "0.26.0",
            "import tvm_ffi\nimport tvm\ntvm_ffi.structural_equal(a, b)",
        ),
        ("import tvm\nf(out_sinfo=x.struct_info)", "0.26.0", "import tvm\nf(out_ty=x.ty)"),
        ("import tvm\nmine.nd.array(1)", "0.27.0", "import tvm\nmine.nd.array(1)"),
        ("import tvm\nif (", "0.27.0", "import tvm\nif ("),
    ],
)
def test_single_rules(source, version, wanted):
    assert ported(source, version) == wanted


def test_the_diff_holds_only_changed_lines():
    before = Program(source="import tvm\ntvm.nd.array(x)")
    assert diff(before, port(before, "0.25.0")) == "-tvm.nd.array(x)\n+tvm.runtime.tensor(x)"


NAMES = st.sampled_from([n for r in rules.NAMES for n in (r.old, r.new) if n.startswith("tvm.")])
VERSIONS = st.sampled_from(["0.19.0", "0.21.0", "0.25.0", "0.26.0", "0.27.0.post1"])


@given(st.lists(NAMES, max_size=5), VERSIONS)
def test_a_port_is_python_and_needs_no_second_port(names, version):
    once = ported("import tvm\n" + "".join(f"{name}(1)\n" for name in names), version)
    ast.parse(once)
    assert ported(once, version) == once


@given(st.text(), VERSIONS)
def test_text_without_a_renamed_name_is_left_alone(text, version):
    source = f"import tvm\nnote = {text!r}[:]\n"
    assert ported(source, version) == source


@pytest.mark.parametrize(
    ("since", "version"), [("0.25", "0.25.0"), ("0.26", "0.26.0"), ("0.27", "0.27.0.post1")]
)
def test_every_new_name_exists_in_its_release(settings, since, version):
    names = [rule.new for rule in rules.NAMES if rule.since == since]
    names = [name for name in names if "tensor_intrin" not in name]  # takes minutes to import
    source = f"""
import pkgutil, tvm.relax, tvm.script.tirx
for name in {names!r}:
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        print(name)
"""
    with Lab(Case(), settings) as lab:
        seen = lab.cold(Build(version=version), Trial(program=Program(source=source)))
    assert (seen.status, seen.stdout) == (0, "")


def test_targets():
    assert target_options("cuda") == {"kind": "cuda", "arch": "sm_80"}
    assert target_options("cuda", ["cuda"]) == {"kind": "cuda"}
    assert target_options("aarch64") == {"kind": "llvm", "mtriple": "aarch64-linux-gnu"}
    with pytest.raises(BadInput, match="`tpu` is not a target"):
        target_options("tpu")
