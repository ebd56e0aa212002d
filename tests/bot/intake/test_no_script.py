"""Drivers around pasted IR, and the choice of a template."""
# ruff: noqa: E501  (each row of a table stays on one line)

import pytest

from bot.downloads import Downloader
from bot.intake import read_file

RELAX = """```
@R.function
def main(x: R.Tensor((2,), "float32")):
    a = R.abs(x)
    b = R.abs(x)
    return R.add(a, b)
```
"""
TIR = '```\n@T.prim_func\ndef f(A: T.Buffer((2,), "int32")):\n    A[0] = 1\n```\n'
RELAY = "```\nfn (%x: Tensor[(2), float32]) {\n  abs(%x)\n}\n```\n"
URL = "https://example.org/net.onnx"
LINKS = {URL: b"\x08\x08\x12\x01x"}


def relax(*calls):
    return [f"mod = relax.transform.{call}(mod)" for call in calls]


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (RELAX + "FuseOps crashes on it.", relax("FuseOps()")),
        (RELAX + "FuseOps crashes after LegalizeOps.", relax("LegalizeOps()", "FuseOps()")),
        (RELAX + "After LegalizeOps, FuseOps crashes.", relax("LegalizeOps()", "FuseOps()")),
        (RELAX + "FuseTIR crashes. I ran FuseOps, then FuseTIR.", relax("FuseOps()", "FuseTIR()")),
        (RELAX + "FuseOps crashes. With FoldConstant first it works.", relax("FuseOps()")),
        (RELAX + "Only LegalizeOps works. FuseOps crashes.", relax("FuseOps()")),
        (RELAX + "`ToMixedPrecision(out_dtype='float16')` dies", relax("ToMixedPrecision(out_dtype='float16')")),
        (RELAX + "`FuseOps(os.system('x'))` dies", relax("FuseOps()")),
        (RELAX + "GitHub says that MyPass is Broken.", ['relax.build(mod, target="llvm")']),
        (RELAX + "```\nmod = relax.transform.FuseOps()(mod)\n```", relax("FuseOps()")),
        (RELAX + "FuseOps crashes when run twice.", relax("FuseOps()", "FuseOps()")),
        (TIR + "tir.transform.UnrollLoop fails.", ["mod = tvm.tir.transform.UnrollLoop()(mod)"]),
        (TIR + "It does not compile for cuda.", ['tvm.build(mod, target="cuda")']),
        (RELAY + "It cannot be built.", ['relay.build(mod, target="llvm")']),
    ],
)  # fmt: skip
def test_driver(read, body, steps):
    case = read(body)
    lines = case.programs[0].source.splitlines()
    assert [line for line in lines if ".transform." in line or "build(" in line] == steps


def test_an_error_may_come_of_compiling_after_the_passes(read):
    case = read(RELAX + "After FuseOps I get `InternalError: bad axis`.")
    assert ["build(" in program.source for program in case.programs] == [False, True]


@pytest.mark.parametrize(
    ("prose", "asked"),
    [
        ("ConvertLayout fails on it.", "arguments of `ConvertLayout`"),
        ("After DeadCodeElimination `a` is gone.", "no check of the result"),
        ("FuseOps gives wrong results.", "no check of the result"),
    ],
)
def test_a_driver_that_cannot_refute_the_report_says_so(read, prose, asked):
    assert asked in read(RELAX + prose, title="[Bug] Relax").missing[0]


@pytest.mark.parametrize(
    ("body", "template", "argv"),
    [
        (f"{URL} gives wrong values", "onnx_model", "net.onnx --frontend relax --target llvm"),
        (
            f"{URL} segfaults in Relay. The input `img` has shape (1, 3, 8, 8).",
            "onnx_model",
            "net.onnx --frontend relay --target llvm --shape img=1,3,8,8 --no-compare",
        ),
        (f"Relay's DivToMul differs when run twice on {URL}", "pass_twice", "net.onnx relay.DivToMul"),
        (f"{RELAX}FuseOps is not deterministic.", "pass_twice", "module.py relax.FuseOps"),
        (f"{RELAX}FuseOps modifies its input module.", "input_mutated", "relax.FuseOps module.py"),
        (f"{TIR}cache_read changes the original module.", "input_mutated", "cache_read module.py"),
        (f"The import of {URL} has duplicate nodes.", "duplicate_nodes", "net.onnx --frontend relax"),
    ],
)  # fmt: skip
def test_template(read, body, template, argv):
    programs = read(body, links=LINKS).programs
    (program,) = (p for p in programs if f"-m repro_templates.templates.{template} " in p.source)
    assert " ".join(program.argv) == argv
    assert (
        "repro_templates.templates.snippets" not in program.source
    )  # it may be published as it is


@pytest.mark.parametrize(
    "code",
    [
        '<ir_version: 8, opset_import: ["" : 18]>\nf (float[2] x) => (float[2] y) { y = Abs(x) }',
        'from onnx import helper\nnet = helper.make_model(helper.make_graph([], "g", [], []))',
    ],
)
def test_a_model_given_as_text_or_as_code_is_saved_for_the_template(read, code):
    (program,) = read(f"```\n{code}\n```").programs
    assert program.argv[0] == "model.onnx"
    assert program.source.index(', "model.onnx")') < program.source.index("def run_relax")


def test_steps_given_as_inline_code(read):
    case = read(TIR + "1. `sch = tvm.s_tir.Schedule(f)`\n2. `sch.unroll(0)`, unlike `R.abs(x)`")
    assert case.programs[0].source.endswith("\nsch = tvm.s_tir.Schedule(f)\nsch.unroll(0)\n")
    assert read(TIR + "`sch = tvm.s_tir.Schedule(f)`, `sch.unroll(row)`").missing


def test_a_claim_about_a_pass_is_checked_on_the_model_after_the_script(read):
    script = '```\nimport onnx, tvm\ntvm.f(onnx.load("net.onnx"))\n```\n'
    case = read(f"{script}FuseOps differs between runs on {URL}", links=LINKS)
    assert [program.argv for program in case.programs[:2]] == [(), ("net.onnx", "relax.FuseOps")]


def test_what_the_words_say_of_an_operator_is_tried(read):
    prose = "With `alpha=0.5` in fp16 and opset 14, NaN becomes 2.5. TVM 0.26"
    (program,) = read(prose, title="[ONNX] leaky relu gives wrong values").programs
    options = "--dtype=float16 --opset=14 --set=alpha=0.5 --number=0.5 --number=2.5 --values=nan"
    assert " ".join(program.argv) == f"LeakyRelu --frontend=relax {options}"


@pytest.mark.parametrize(
    ("words", "opset"),
    [
        ("With opset_version=11, though not with opset 13", "11"),
        ("In opsets <= 12", "12"),
        ("In any opset < 13", "12"),
        ("Before opset 13", "12"),
        ("In models of an older opset", "old"),
    ],
)
def test_the_opset_that_the_words_blame_is_tried(read, words, opset):
    (program,) = read(f"{words}, the result is wrong.", title="[ONNX] Softmax is wrong").programs
    assert [word for word in program.argv if "opset=" in word] == [f"--opset={opset}"]


def test_repeats_in_pasted_ir_are_told_only_where_the_report_is_about_them(read):
    assert "`b` repeats `a`" in read(RELAX + "There are duplicate nodes.").readings[0]
    assert read(RELAX + "It does not compile.").readings == ()


@pytest.fixture
def seed(shared, blobs):
    return lambda name: read_file(shared(f"seeds/{name}.txt"), Downloader(blobs, fetch=False))


def test_a_mailed_report_with_a_dead_link(seed):
    case = seed("issue-16819-divtomul")
    assert case.title.startswith("[Bug] ")
    assert case.title.endswith("Optimization")
    assert ["`1.onnx`" in sentence for sentence in case.missing] == [True]


def test_fragments_are_named(seed):
    case = seed("issue-11661-fragments")
    assert "lowered PrimFunc" not in case.programs[0].source
    assert "uses `transform` but" in case.missing[0]
    assert "`<lowered PrimFunc>`" in case.missing[1]


def test_texts_with_no_code(seed):
    assert seed("pr-10809-shared-block-mutated").programs[0].argv == ("decompose_reduction",)
    assert "`%16` repeats `%8`" in seed("pr-tf-duplicate-nodes").readings[0]
    assert {"Reciprocal", "--dtype=float16"} <= {
        *seed("commit-7519-reciprocal-dtype").programs[0].argv
    }
