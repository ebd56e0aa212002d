"""The table of renames, held against the releases themselves."""

import pytest

from workers.model.case import Case, Program
from workers.model.trial import Build, Trial
from workers.porting import port
from workers.trials.lab import Lab
from workers.tvm_api.rename import has
from workers.tvm_api.renames import RENAMES

VERSIONS = ["0.19.0", "0.21.0", "0.25.0", "0.26.0", "0.27.0.post1"]
CHECK = """
import pkgutil, tvm
from tvm import te
for script in SCRIPTS:
    try:
        exec(script, {})
    except (ImportError, AttributeError, NameError) as error:
        print(script.splitlines()[-1], error)
known = {*map(str, tvm.ir.Op.list_op_names()), *map(str, tvm.transform.PassContext.list_configs())}
for name in STRINGS:
    home, _, last = name.partition(".")
    if name not in known and not hasattr(pkgutil.resolve_name(f"tvm.{home}.transform"), last):
        print(name)
"""

FROM_2019 = """
import numpy as np
import topi
import tvm

n = tvm.var("n")
a = tvm.placeholder((n,), dtype=tvm.float32, name="a")
b = tvm.compute((n,), lambda i: tvm.call_pure_intrin("float32", "exp", a[i]), name="b")
c = topi.add(b, tvm.const(1, "float32"))
s = tvm.create_schedule(c.op)
print(tvm.lower(s, [a, c], simple_mode=True))
target = "llvm -mcpu=generic"
with tvm.build_config(auto_unroll_max_step=4, disable_vectorize=True):
    f = tvm.build(s, [a, c], target, target_host="llvm", name="f")
ctx = tvm.context(target, 0)
out = tvm.nd.empty((2,), ctx=ctx)
f(tvm.nd.array(np.zeros(2, "float32"), ctx=tvm.context("llvm")), out)
assert out.asnumpy().tolist() == [2, 2] and tvm.module.enabled("llvm") and f.get_source()
assert tvm.ir_pass.Equal(tvm.ir_pass.Simplify(n + 1 - 1), n)
"""
RELAY_FROM_2019 = """
import numpy as np
import tvm
from tvm import relay
from tvm.contrib import graph_runtime, util

x = relay.var("x", shape=(2,))
mod = relay.Module.from_expr(relay.Function([x], x + x))
mod = relay.transform.Sequential([relay.transform.InferType()])(mod)
with relay.build_config(opt_level=3):
    graph, lib, params = relay.build(mod, "llvm")
machine = graph_runtime.create(graph, lib, ctx=tvm.cpu())
machine.run(x=np.ones(2, "float32"))
run = relay.create_executor("graph", mod=mod, ctx=tvm.context("llvm", 0), target="llvm").evaluate()
assert run(np.ones(2, "float32")).asnumpy().tolist() == machine.get_output(0).asnumpy().tolist()
"""


def ported(source, version):
    return port(Program(source=source), version).source


def new_names(version):
    rows = [
        row
        for row in RENAMES
        if row.new and version == next(one for one in VERSIONS if has(one, row.since))
        if "tensor_intrin" not in row.new  # takes minutes to import
    ]
    names = [row.new if row.only == "backward" else row.old for row in rows if row.old[0] == "t"]
    scripts = [ported(f"import {name.partition('.')[0]}\n{name}", version) for name in names]
    strings = [row.new.strip('"') for row in rows if row.old[0] == '"' and "." in row.new]
    return f"SCRIPTS = {scripts!r}\nSTRINGS = {strings!r}\n{CHECK}"


@pytest.mark.parametrize("version", VERSIONS)
def test_every_new_name_exists_and_a_script_of_2019_runs(settings, version):
    scripts = [FROM_2019, RELAY_FROM_2019] if version == "0.19.0" else [FROM_2019]
    with Lab(Case(), settings) as lab:

        def run(source):
            seen = lab.warm(Build(version=version), Trial(program=Program(source=source)))
            assert seen.status == 0, f"{source}\n{seen.stderr}"
            return seen.stdout

        for script in scripts:
            run(ported(script, version))
        assert run(new_names(version)) == ""
