import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.errors import BadInput
from workers.model.case import Program
from workers.porting import asks_for_the_api, diff, for_releases, port
from workers.tvm_api.renames import RENAMES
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
        (
            "import topi.nn\ntopi.nn.relu",
            "0.19.0",
            "import tvm.topi.nn\nfrom tvm import topi\ntopi.nn.relu",
        ),
        (
            "import tvm\ns = tvm.create_schedule(b.op)\ntvm.lower(s, [a, b], 'f')",
            "0.21.0",
            'import tvm\npass\ntvm.build(tvm.te.create_prim_func([a, b]), "llvm")',
        ),
        (
            "from tvm.script import tirx as T\nn = T.int64(is_size_var=True)",
            "0.26.0",
            "from tvm.script import tirx as T\nn = T.int64()",
        ),
        ("import tvm\nif (", "0.27.0", "import tvm\nif ("),
    ],
)
def test_single_rules(source, version, wanted):
    assert ported(source, version) == wanted


def test_the_diff_holds_only_changed_lines():
    before = Program(source="import tvm\ntvm.nd.array(x)")
    assert diff(before, port(before, "0.25.0")) == "-tvm.nd.array(x)\n+tvm.runtime.tensor(x)"


NAMES = st.sampled_from([n for r in RENAMES for n in (r.old, r.new) if n.startswith("tvm.")])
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


def test_operator_names_are_ported_only_on_their_way_to_tvm():
    script = """import tvm
def apply(name, x):
    return tvm.tir.call_intrin("float32", name, x)
LIMITS = {{"{0}.exp": 1}}
for label, name in [("tir.first", "{0}.exp"), ("tir.second", "{1}.ceil")]:
    apply(name, LIMITS["{0}.exp"])
apply(f"{0}.{{sys.argv[1]}}", 0)
print("tir.exp", "llvm -mcpu=x", open("tir.txt"), "tvm.nd.array")
"""
    wanted = script.format("tirx", "prim").replace("tvm.tir.", "tvm.tirx.")
    assert ported(script.format("tir", "tir"), "0.27.0") == wanted
    assert ported(wanted, "0.21.0") == script.format("tir", "tir")


@pytest.mark.parametrize(
    "use",
    [
        "s[b].vectorize(b.op.axis[0])\ntvm.build(s, [a, b])",
        "optimize(s)\ntvm.build(s, [a, b])",
        "assert 'if' not in str(tvm.lower(s, [a, b]))\ntvm.build(s, [a, b])",
    ],
)
def test_a_schedule_that_may_hold_the_bug_is_not_dropped(use):
    source = f"import tvm\ns = tvm.te.create_schedule(b.op)\n{use}"
    assert ported(source, "0.27.0") == source


def test_code_in_a_string_is_ported_only_where_it_is_run():
    script = """import subprocess, sys, textwrap, tvm
def kernel(n):
    return f'''
        @T.prim_func{0}
        def f(A: T.Buffer(({{n}},), "int32")):
            T.func_attr({{{{"{1}.noalias": True}}}})
            with T.{2}("b"):
                A[0] = 1
'''
tvm.script.from_source(textwrap.dedent(kernel(4)))
subprocess.run([sys.executable, "-c", 'import tvm\\n{3}([1])'])
print('''import tvm
tvm.nd.array''')
"""
    old = script.format("", "tir", "block", "tvm.nd.array")
    new = script.format("(s_tir=True)", "tirx", "sblock", "tvm.runtime.tensor")
    assert (ported(old, "0.27.0"), ported(new, "0.21.0")) == (new, old)


def test_the_scripts_own_names_stay():
    source = """import mxnet, tvm
class Mine:
    def get_block(self, ctx): ...
def run(ctx, struct_info): ...
run(ctx=1, struct_info=Mine().get_block(ctx=mxnet.nd.zeros(1, ctx=2)))
"""
    assert ported(source, "0.27.0") == source


def test_only_needless_imports_of_removed_modules_go():
    source = "from tvm import autotvm, relay, te\nrelay.var('x')"
    assert ported(source, "0.19.0") == source
    assert ported(source, "0.21.0") == "from tvm import relay\nfrom tvm import te\nrelay.var('x')"


def test_a_script_of_ours_suits_both_sides_of_a_boundary():
    source = "import tvm\nfrom tvm import relax\ntvm.compile(m)(tvm.runtime.tensor(x))"
    assert for_releases(source, "0.26.0", "0.25.0") == source
    both = for_releases(source, "0.25.0", "0.19.0")
    assert "tvm.relax.build(m)((getattr(tvm.runtime, 'tensor', None) or tvm.nd.array)(x))" in both
    assert asks_for_the_api(Program(source=both))
    assert not asks_for_the_api(Program(source=source))


def test_targets():
    assert target_options("cuda") == {"kind": "cuda", "arch": "sm_80"}
    assert target_options("cuda", ["cuda"]) == {"kind": "cuda"}
    assert target_options("aarch64") == {"kind": "llvm", "mtriple": "aarch64-linux-gnu"}
    with pytest.raises(BadInput, match="`tpu` is not a target"):
        target_options("tpu")
