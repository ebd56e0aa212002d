"""Edits of syntax trees, under cheap predicates in place of TVM."""

import ast
import re
import subprocess
import sys
from functools import partial
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.minimize.candidate import Candidate
from workers.minimize.graph.embedding import checks_follow_the_model, reading_our_model
from workers.minimize.orders import by_bisection, chunks
from workers.minimize.publish import writing
from workers.minimize.regression.location import locate
from workers.minimize.regression.text import pytest_file
from workers.minimize.script import inlining, operators, python, relay, schedules, tvmscript
from workers.minimize.script.branches import is_settled
from workers.minimize.script.children import in_one_process
from workers.minimize.script.frozen import inside_checks, what_is_computed
from workers.minimize.script.modules import parsed_text_as_code
from workers.minimize.script.passes import SHORTENING, Rules, script_pass
from workers.minimize.script.standalone import standalone
from workers.minimize.script.templates import without_compat
from workers.model.case import Program
from workers.model.observation import Frame, Observation, Raised, ResultCheck
from workers.source.names import undefined_names
from workers.source.tree import unparse

MODULE = """
from tvm.script import ir as I, relax as R

@I.ir_module
class Net:
    @R.function
    def unused(a: R.Tensor((4,), "float32")):
        return a

    @R.function
    def main(x: R.Tensor((8, 6), "float32"), y: R.Tensor((8, 6), "float32")):
        with R.dataflow():
            a = R.add(x, y)
            b = R.exp(a)
            c = R.tanh(b)
            d = R.negative(c)
            R.output(d)
        return d

build(Net)
"""


def reduce(source, edits, keeps=lambda source: True, rules=Rules()):  # noqa: B008
    best = Candidate(unparse(ast.parse(dedent(source))))
    passes = [script_pass(edit, rules) for edit in edits]
    while True:
        proposed = (way for one in passes for idea in one(best) for way in idea)
        smaller = next((c for c in proposed if c.size < best.size and keeps(c.source)), None)
        if not smaller:
            return best.source
        best = smaller


def run(source, *args):
    command = [sys.executable, "-c", source, *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_a_relax_function_is_cut_to_one_binding_and_its_operand_becomes_a_parameter():
    types = {f"main.{name}": "R.Tensor((8, 6), 'float32')" for name in "abcd"}
    edits = [
        tvmscript.drop_functions,
        tvmscript.return_earlier,
        partial(tvmscript.binding_to_parameter, types),
        tvmscript.drop_parameters,
        python.shrink_extents,
    ]
    assert reduce(MODULE, edits, lambda source: "R.tanh(b)" in source).splitlines()[5:11] == [
        "    @R.function",
        "    def main(b: R.Tensor((1, 1), 'float32')):",
        "        with R.dataflow():",
        "            c = R.tanh(b)",
        "            R.output(c)",
        "        return c",
    ]


def test_a_bypassed_binding_leaves_its_readers_and_the_outputs_in_order():
    result = reduce(MODULE, [tvmscript.bypass_binding], lambda source: "R.exp" in source)
    assert "b = R.exp(x)\n            R.output(b)\n        return b" in result


def test_a_block_and_its_loop_open_up():
    kernel = """
    @T.prim_func
    def f(A):
        for i, j in T.grid(4, 4):
            with T.sblock("b"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                A[vi, vj] = T.popcount(A[vj, vi])
    """
    opened = reduce(kernel, [tvmscript.open_blocks])
    assert opened.endswith("for i, j in T.grid(4, 4):\n        A[i, j] = T.popcount(A[j, i])\n")
    assert reduce(opened, [python.unwrap]).endswith("(A):\n    A[0, 0] = T.popcount(A[0, 0])\n")


def test_an_extent_never_becomes_zero_and_an_axis_is_no_extent():
    result = reduce("R.sum(R.Tensor((0, 2, 64)), axis=[2])", [python.shrink_extents])
    assert result == "R.sum(R.Tensor((0, 1, 1)), axis=[2])\n"


def test_large_extents_can_be_shrunk_by_themselves():
    large = partial(python.shrink_extents, above=1000)
    assert reduce("R.Tensor((5000, 64))", [large]) == "R.Tensor((1, 64))\n"


def test_a_list_of_passes_shrinks_to_the_one_that_matters():
    source = "Sequential([A(), B(), C(), D(), E()])(mod)"
    result = reduce(source, [python.drop_items, python.hoist], lambda s: "D()" in s and "mod" in s)
    assert result == "D()(mod)\n"


def test_no_edit_reaches_inside_a_check():
    source = "got = run(1)\nassert_allclose(got * 2, want(got), rtol=0.1)\n"
    edits = [python.hoist, python.drop_keywords]
    assert reduce(source, edits, rules=Rules(inside_checks)) == source


def test_relay_text_loses_bindings_parameters_and_attributes():
    source = '''
parse("""
def @main(%x: Tensor[(4, 6), float32], %y: Tensor[(6), float32]) -> Tensor[(4), float32] {
  %0 = add(%x, %y) /* ty=Tensor[(4, 6), float32] */;
  %1 = nn.softmax(%0, axis=1);
  %10 = nn.relu(%1);
  sum(%10, axis=[1])
}
""")'''
    result = reduce(source, [partial(relay.reduce_text, {})], lambda s: "nn.softmax(" in s)
    assert (
        result == 'parse("""\ndef @main(%x: Tensor[(1, 1), float32]) {\n  nn.softmax(%x)\n}\n""")\n'
    )


@pytest.mark.parametrize(
    "source",
    [
        "def f(a, b=2):\n    c = a * b\n    return c + 1\nprint(f(3))",
        "x = 1\ndef f():\n    x = 2\n    return x\nprint(f(), x)",
        "items = []\nsize = len(items)\nitems.append(1)\nprint(size)",
        "it = iter(range(9))\nfirst = next(it)\nprint([first for _ in range(3)])",
        "n = 1\nn = n + 1\nn = n * 5\nprint(n)",
        "total = 0\nfor i in range(3):\n    total = total + i\n    print(total)\nprint(total)",
        "a = 1\nb = a\na = 2\nprint(a, b)",
        "def f(x):\n    if x:\n        return 1\n    return 2\nprint(f(0))",
        "it = iter(range(9))\na = next(it)\nb = next(it)\nprint(b - a)",
        "n = 5\ndef f():\n    return n\nn = abs(-7)\nm = n\nprint(m, f(), f())",
    ],
)
def test_shortening_keeps_what_a_script_prints(source):
    assert run(reduce(source, SHORTENING)).stdout == run(source).stdout != ""


def test_a_function_that_is_called_once_is_inlined():
    source = "def main():\n    a = load()\n    fail(a)\nmain()"
    assert (
        reduce(source, [inlining.inline_functions, inlining.inline_variables]) == "fail(load())\n"
    )


@given(st.text(alphabet="\n\"'\\a {}\r\x00é", max_size=12))
def test_any_text_survives_being_written_out(text):
    tree = ast.parse(f"text = {text!r}")
    assert ast.dump(ast.parse(unparse(tree))) == ast.dump(tree)


@given(st.integers(0, 70))
def test_the_orders_leave_nothing_out(count):
    items = range(count)
    assert sorted(by_bisection(items)) == list(items)
    assert {chunk[0] for chunk in chunks(items) if len(chunk) == 1} == set(items)


def first_that_fails(program, **seen):
    ways = standalone(program, Observation(ending="exit", **seen))
    return next(done for done in map(run, ways) if done.returncode).stderr


def test_a_script_that_catches_its_error_comes_to_raise_it():
    source = "try:\n    1 / 0\nexcept Exception as error:\n    print(error)"
    caught = Raised(type="ZeroDivisionError", message="", caught=True)
    assert "ZeroDivisionError" in first_that_fails(Program(source=source), raised=(caught,))


def test_arguments_and_environment_are_written_in_and_tests_are_called():
    source = """
    import argparse, os
    parser = argparse.ArgumentParser()
    parser.add_argument("--word")

    @pytest.mark.parametrize("a, b", [(1, 1), (1, 2)])
    def test_equal(a, b):
        assert a == b, parser.parse_args().word + os.environ["MARK"]

    if __name__ == "__main__":
        tvm.testing.main()
    """
    program = Program(source=dedent(source), argv=("--word", "it's"), env={"MARK": "!"})
    assert "AssertionError: it's!" in first_that_fails(program)


@pytest.mark.parametrize(
    ("line", "against", "assertion"),
    [
        ("print(np.allclose(got, ref, atol=0.5))", "script", "(got, ref, rtol=1e-05, atol=0.5)"),
        ("if not np.array_equal(got, ref): exit(1)", "script", "assert_array_equal(got, ref)"),
        ("print(np.abs(got - ref).max())", "script", "assert_allclose(got, ref, "),
        ("print(got, ref)", "printed", "assert_allclose(got, ref, "),
    ],
)
def test_a_printed_mismatch_becomes_an_assertion(line, against, assertion):
    program = Program(source=f"got = out.numpy()\nref = np.ones(3)\n{line}")
    comparison = ResultCheck(against=against, result="values", line=3)
    ways = list(standalone(program, Observation(ending="exit", comparisons=(comparison,))))
    assert assertion in ways[1]


def test_values_that_are_only_printed_under_labels_become_an_assertion():
    source = "from net import f, run, x\nprint('input', x)\n"
    source += "print('got:', run(x).numpy(), 'torch:', f(x.asnumpy()))"
    seen = Observation(
        ending="exit", comparisons=(ResultCheck(against="printed", result="values"),)
    )
    ways = list(standalone(Program(source=source), seen))
    assert "assert_allclose(run(x).numpy(), f(x.asnumpy()), " in ways[1]


@pytest.mark.parametrize(
    ("reference", "follows"),
    [("InferenceSession('a.onnx').run(None, feeds)[0]", True), ("np.tanh(x)", False)],
)
def test_a_model_is_reduced_only_where_the_reference_changes_with_it(reference, follows):
    source = (
        f"got = run(from_onnx(onnx.load('a.onnx')))\nwant = {reference}\nassert_equal(got, want)"
    )
    assert checks_follow_the_model(reading_our_model(source)[0]) == follows


def test_a_hang_in_native_code_ends_in_a_timeout_under_python_and_pytest(tmp_path):
    source = "import re\nre.match('(a+)+$', 'a' * 64 + '!')\n"
    done = run(writing.script(writing.with_watchdog(source, 0.2)))
    assert (done.returncode, "Timeout" in done.stderr) == (1, True)

    test = pytest_file(source, "hang", 0.2).replace("import tvm.testing\n", "")
    (tmp_path / "test_hang.py").write_text(test)
    command = [sys.executable, "-m", "pytest", "-q", "test_hang.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "Timeout (" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("source", "target", "file"),
    [
        ("from_onnx(model)", "llvm", "relax/test_frontend_onnx.py"),
        (
            "relax.transform.FuseTIR()(relax.transform.FuseOps()(mod))",
            "llvm",
            "relax/test_transform_fuse_tir.py",
        ),
        ("relay.transform.DivToMul()(mod)", "llvm", "relay/test_pass_div_to_mul.py"),
        ("tvm.compile(kernel, target)", "webgpu", "codegen/test_target_codegen_webgpu.py"),
    ],
)
def test_the_regression_test_has_a_home(source, target, file):
    assert locate(source, target, None)[1] == f"tests/python/{file}"


SCHEDULE = """
def tile(sch):
    block = sch.get_sblock("C")
    i, j = sch.get_loops(block)
    outer, inner = sch.split(i, [None, 4])
    sch.reorder(outer, j, inner)
    sch.cache_write(block, 0, "local")
    sch.unroll(inner)
    log.append(block)
tile(tvm.s_tir.Schedule(f))
"""


def test_schedule_steps_go_with_those_that_need_them():
    small = reduce(SCHEDULE, [schedules.drop_steps], lambda s: "cache_write" in s)
    assert re.findall(r"sch\.(\w+)", small) == ["get_sblock", "cache_write"]
    assert "log.append" in small


def test_a_step_takes_the_loop_that_is_no_longer_split():
    small = reduce(SCHEDULE, [schedules.drop_steps], lambda s: "unroll" in s and "loops" in s)
    assert re.findall(r"sch\.(\w+)", small) == ["get_sblock", "get_loops", "unroll"]
    assert "sch.unroll(i)" in small


def test_an_operator_leaves_the_module_and_the_pattern_together():
    source = MODULE + 'fuse(is_op("relax.tanh")(is_op("relax.exp")(wildcard())))'

    def still_matches(text):
        return "R.tanh" in text and ("R.exp" in text) == ("relax.exp" in text)

    assert "exp" not in reduce(source, [operators.drop_operator], still_matches)


def test_with_only_expected_values_to_go_by_the_computation_stays():
    source = """
        def check(fill):
            x = relay.var("x")
            y = relay.where(relay.isnan(x), fill, x)
            y = relay.nn.avg_pool1d(y, ceil_mode=True)
            unused = relay.exp(y)
            mod = relay.transform.FoldConstant()(module_of(y))
            mod = relay.transform.SimplifyExpr()(mod)
            assert_allclose(run(mod), [1, fill])
        for fill in (first, second):
            check(fill)
    """
    edits = [python.drop_statements, python.unwrap, python.hoist, python.drop_keywords]
    small = reduce(
        source, edits, lambda s: "allclose" in s and s.count("check(") == 2, Rules(what_is_computed)
    )
    assert "relay.where(relay.isnan(x), fill, x)" in small and "ceil_mode=True" in small
    assert not re.search("unused|transform|for ", small)


def test_tvmscript_in_a_string_becomes_code():
    text = MODULE.partition("relax as R")[2].removesuffix("build(Net)\n")
    code = parsed_text_as_code(f"import tvm\ntext = {text!r}\nbuild(tvm.script.from_source(text))")
    assert "\nclass Net:" in code and code.endswith("build(Net)\n")
    assert undefined_names(code) == {"build"}


@pytest.mark.parametrize(
    ("source", "settled"),
    [
        ("options = parser.parse_args([])\nif options.file.endswith('.py'): ...", True),
        ("if not np.allclose(a, b): ...", False),
        ("error = abs(a - b).max()\nif error > 1: ...", False),
        ("ok = True\nok = False\nif not ok: ...", False),
        ("wrong = []\nwrong.append(1)\nif wrong: ...", False),
    ],
)
def test_a_branch_that_depends_on_a_result_is_never_folded(source, settled):
    tree = ast.parse(source)
    assert is_settled(tree.body[-1].test, tree) == settled


WORK = "import os, sys\ndef work(code):\n    if code:\n        os._exit(code)\n"


@pytest.mark.parametrize(
    "parent",
    [
        "from concurrent.futures import ProcessPoolExecutor\nfor code in (0, 7):\n"
        "    with ProcessPoolExecutor(1) as pool:\n        pool.submit(work, code).result()",
        "import multiprocessing as mp\nwith mp.Pool(1) as pool:\n    pool.map(work, [0, 7])",
        "import multiprocessing as mp\nfor code in (0, 7):\n"
        "    p = mp.Process(target=work, args=(code,))\n    p.start()\n    p.join()\n"
        "    if p.exitcode:\n        print('died')",
        "import subprocess\nif sys.argv[1:]:\n    work(int(sys.argv[1]))\nelse:\n"
        "    for code in ('0', '7'):\n        subprocess.run([sys.executable, __file__, code])",
        "import subprocess\nCHILD = 'import os; tvm = os._exit(7)'\n"
        "subprocess.run([sys.executable, '-c', CHILD])",
        "import subprocess\nfor code in range(8):\n    if code in (0, 7):\n"
        "        subprocess.run([sys.executable, '-c', f'import os; {code} and os._exit({code})'])",
    ],
)
def test_what_killed_a_child_kills_the_script(parent):
    programs = in_one_process(Program(source=WORK + parent))
    sources = (next(standalone(program, Observation(ending="exit"))) for program in programs)
    assert any(run(source).returncode == 7 for source in sources)


def test_what_follows_the_failure_may_be_left_out():
    source = "def main():\n    x = int('1')\n    save(x, my_folder)\nmain()\nopen('absent')\n"
    seen = Observation(ending="exit", raised=(Raised(type="E", message="", line=2),))
    ways = list(standalone(Program(source=source), seen))
    assert [run(way).returncode for way in ways] == [1, 1, 0]
    assert "int('1')" in ways[-1]


def test_a_template_is_published_without_our_own_code():
    template = (
        "from repro_templates import compat\n"
        "x = compat.find('tvm.runtime.tensor')(compat.member(plan, 'get_sblock')('C'))\n"
    )
    assert without_compat(template, "0.21.0", None).endswith("tvm.nd.array(plan.get_block('C'))\n")
    with_pass = template + "name = 'tir.LoopPartition'\ncompat.find_pass(name)\n"
    plain = without_compat(with_pass, "0.26.0", None)
    assert "compat" not in plain and plain.endswith("tvm.s_tir.transform.LoopPartition()\n")


@pytest.mark.parametrize(
    ("source", "guilty", "arose_in", "file"),
    [
        (SCHEDULE, "cache_write", "", "s_tir/schedule/test_tir_schedule_cache_read_write.py"),
        (SCHEDULE, None, "", "s_tir/schedule/test_tir_schedule_for_kind.py"),
        (
            "tvm.compile(relax.transform.LegalizeOps()(m))",
            None,
            "src/arith/rewrite_simplify.cc",
            "sym/test_sym_rewrite_simplify.py",
        ),
        (
            "relax.transform.FuseOps()(from_onnx(m))",
            None,
            "python/tvm/relax/frontend/onnx/onnx_frontend.py",
            "relax/test_frontend_onnx.py",
        ),
        (
            "relax.build(m)",
            None,
            "python/tvm/relax/transform/legalize_ops/statistical.py",
            "relax/test_transform_legalize_ops_search_statistical.py",
        ),
        ("torch.compile(m, backend=relax_dynamo())(x)", None, "", "relax/test_frontend_dynamo.py"),
    ],
)
def test_the_test_file_is_that_of_the_guilty_component(source, guilty, arose_in, file):
    frames = [Frame(file=arose_in, function="f")] if arose_in else []
    assert locate(source, "llvm", guilty, frames)[1] == f"tests/python/{file}"


def test_a_script_that_crashes_is_also_tried_without_what_follows_each_call():
    program = Program(source="first = 1\nprint(first)\nprint(2)")
    ways = list(standalone(program, Observation(ending="signal", signal="SIGSEGV")))
    assert [way.strip() for way in ways] == [program.source, "first = 1\nprint(first)"]
