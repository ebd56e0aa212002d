"""However a script is written into a report, the same script comes out."""
# ruff: noqa: E501  (each row of a table stays on one line)

import ast
import html
import json
import textwrap

import pytest

HEAD = "import tvm\nfrom tvm import te\n"
BODY = """\
def double(a):
    # twice each element

    return te.compute(
        a.shape, lambda i: a[i] * 2, name="out"
    )

a = te.placeholder((4,), name="a")
"""
TAIL = 'tvm.build(te.create_prim_func([a, double(a)]), target="llvm")\n'
SCRIPT = f"{HEAD}\n{BODY}{TAIL}"
LOG = 'Traceback (most recent call last):\n  File "t.py", line 9, in <module>\n    f(a)\nValueError: no such loop\n'
MODULE = """\
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((2,), "float32")):
        return R.abs(x)
"""
FILES = "https://github.com/user-attachments/files/1"


def fence(text, tag="python"):
    return f"```{tag}\n{text}```\n"


def indent(text, margin):
    return textwrap.indent(text, margin, lambda line: True)


def typed(text, prompt, more):
    starts = [more if line[:1] in (" ", "") else prompt for line in text.splitlines()]
    return "".join(f"{a}{b}\n" for a, b in zip(starts, text.splitlines(), strict=True))


def same_code(first, second):
    return ast.dump(ast.parse(first)) == ast.dump(ast.parse(second))


FORMS = {
    "tagged": fence(SCRIPT),
    "untagged": fence(SCRIPT, ""),
    "tagged as shell": fence(SCRIPT, "shell"),
    "tagged as c++": fence(SCRIPT, "cpp"),
    "tagged with a file name": fence(SCRIPT, "repro.py"),
    "tildes": f"~~~python\n{SCRIPT}~~~",
    "never closed": f"Run:\n```python\n{SCRIPT}",
    "never closed, then an indented heading": f"```python\n{SCRIPT}\n  ### Triage\n\n* needs-triage\n",
    "never closed, then a heading": f"```python\n{SCRIPT}\n### Triage\n\n* needs-triage\n",
    "opened after words": f"Run this: ```python\n{SCRIPT}```",
    "opened on the first line of code": f"```{SCRIPT}```",
    "closed on the last line of code": f"```python\n{SCRIPT.rstrip()}```\nThanks",
    "in a list": f"1. Run\n\n{indent(fence(SCRIPT), '   ')}2. See it fail",
    "fence in a list, code outside it": f"1. Run\n   ```python\n{SCRIPT}   ```\n2. See",
    "in a quote": indent(fence(SCRIPT), "> "),
    "quoted, unfenced": f"From the forum:\n\n{indent(SCRIPT, '> ')}\nStill so.",
    "in details": f"<details><summary>code</summary>\n{fence(SCRIPT)}</details>",
    "in pre": f"<pre><code>{html.escape(SCRIPT)}</code></pre>",
    "indented": f"Code:\n\n{indent(SCRIPT, '    ')}\nThat is all.",
    "indented by tabs": f"Code:\n\n{indent(SCRIPT, chr(9))}\nThat is all.",
    "indented in its fence": fence(indent(SCRIPT, "  ")),
    "first line lost its indent": fence(indent(SCRIPT, "    ").lstrip()),
    "unfenced": f"My code is\n{SCRIPT}It fails in build (the last line).",
    "unfenced, then its traceback": f"{SCRIPT}\n{LOG}",
    "unfenced, then a heading": f"### Steps\n{SCRIPT}\n### Triage\n* te",
    "single backticks": f"Code:\n\n`{SCRIPT.rstrip()}`\n\nThanks",
    "three quotes for a fence": f"Code:\n'''\n{SCRIPT}'''\nThanks",
    "with its traceback in the fence": fence(f"{SCRIPT}\n{LOG}"),
    "with its output in the fence": fence(f"{SCRIPT}\nOutput:\n[2. 4.] is not [2. 5.]\n"),
    "after its traceback in the fence": fence(f"{LOG}\n{SCRIPT}", ""),
    "in pieces": f"{fence(HEAD)}then\n{fence(BODY)}and\n{fence(TAIL)}",
    "in pieces, unfenced": f"{HEAD}\nthen I define it\n\n{BODY}\nand build it\n\n{TAIL}\nNo luck.",
    "transcript": fence(f"$ python\nPython 3.11.2\n{typed(SCRIPT, '>>> ', '... ')}{LOG}", ""),
    "transcript, unfenced": f"See\n\n{typed(SCRIPT, '>>> ', '... ')}{LOG}",
    "ipython": fence(typed(SCRIPT, "In [1]: ", "   ...: ") + "Out[1]: Module(llvm)\n", ""),
    "notebook cell": fence(f"!pip install apache-tvm\n%load_ext autoreload\n{SCRIPT}"),
    "heredoc": fence(f"pip install apache-tvm\npython - <<EOF\n{SCRIPT}EOF\n", "bash"),
    "python -c": fence(f"$ python3 -c '\n{SCRIPT}'\n", "console"),
    "cat, then run": fence(f"$ cat t.py\n{SCRIPT}$ python t.py\n{LOG}", "console"),
    "line numbers": fence("".join(f"{n:3} {x}\n" for n, x in enumerate(SCRIPT.splitlines(), 1))),
    "a new file's diff": fence(
        f"--- /dev/null\n+++ b/t.py\n@@ -0,0 +1 @@\n{indent(SCRIPT, '+')}", "diff"
    ),
    "smart quotes": fence(SCRIPT.replace('="', "=“").replace('"', "”")),
    "no-break spaces": fence(SCRIPT.replace("    ", "\u00a0" * 4)),
    "CRLF": fence(SCRIPT).replace("\n", "\r\n"),
    "before a workaround": f"{fence(SCRIPT)}As a workaround:\n" + fence("tvm.lower(a)\n"),
    "before TVM's own source": fence(SCRIPT) + "See\n" + fence("out = self.visit(inputs[0])\n"),
    "before a proposed fix": fence(SCRIPT) + "### Proposed fix\n" + fence("n = f(attr, ...)\n"),
    "before the IR that it prints": f"{fence(SCRIPT)}This is the IR\n{fence(MODULE)}",
    "before the line that fails": f"{fence(SCRIPT)}It fails on this line:\n{fence(TAIL)}",
    "after the line that fails": f"This call fails:\n{fence(TAIL)}Whole script:\n{fence(SCRIPT)}",
    "before printed values": fence(SCRIPT) + fence("got = [1, 2]\nwant = array([1, 3])\n", ""),
    "before IR that an error underlines": fence(SCRIPT)
    + fence("@T.prim_func\n^^^^^^\ndef f():\n", ""),
    "before a C++ excerpt": fence(SCRIPT) + fence("auto n = Downcast<IntImm>(e);\nf(n);\n", ""),
    "after a version check": fence("import tvm\nprint(tvm.__version__)\n") + fence(SCRIPT),
    "after an unclosed comment": f"<!-- Paste a\n{fence(SCRIPT)}<!-- Thanks -->",
    "after an unclosed comment, with a diagnostic": f"<!-- a\n{fence(SCRIPT)}"
    + fence(" --> t.py:3:1\n", ""),
    "after a commented-out one": f"<!--\n{fence('import tvm; tvm.cpu()' + chr(10))}-->\n{fence(SCRIPT)}",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_script(read, form):
    case = read(FORMS[form])
    assert len(case.programs) == 1 + (form == "before a workaround")
    assert same_code(case.programs[0].source, SCRIPT)
    assert case.missing == ()


@pytest.mark.parametrize("form", [form for form, body in FORMS.items() if "ValueError" in body])
def test_output_beside_the_code_is_the_symptom(read, form):
    assert read(FORMS[form]).symptom.messages == ("no such loop",)


@pytest.mark.parametrize("name", ["repro.py", "repro.py.txt", "repro.txt"])
def test_an_attached_script(read, name):
    case = read(f"[{name}]({FILES}/{name})", links={f"{FILES}/{name}": SCRIPT})
    assert [program.source for program in case.programs] == [SCRIPT]


def test_an_attached_notebook_brings_its_code_and_its_error(read):
    error = {"ename": "ValueError", "evalue": "no such loop"}
    cells = [
        {"cell_type": "markdown", "source": ["# Demo"]},
        {"cell_type": "code", "source": ["%pip install x\n", HEAD], "outputs": []},
        {"cell_type": "code", "source": BODY + TAIL, "outputs": [error]},
    ]
    case = read(f"{FILES}/a.ipynb", links={f"{FILES}/a.ipynb": json.dumps({"cells": cells})})
    assert same_code(case.programs[0].source, SCRIPT)
    assert case.symptom.messages == ("no such loop",)


def test_an_attached_log_is_the_symptom(read):
    case = read(f"{fence(SCRIPT)}{FILES}/run.log", links={f"{FILES}/run.log": LOG})
    assert case.symptom.messages == ("no such loop",)


def test_a_script_in_a_later_comment(read):
    case = read(fence(LOG, ""), comments=("Sorry, forgot it:\n" + fence(SCRIPT),))
    assert [program.source for program in case.programs] == [SCRIPT]


def test_a_comment_that_adds_nothing_leaves_the_case_alone(read):
    assert read(fence(SCRIPT), comments=("Any news?",)) == read(fence(SCRIPT))


def test_a_replacement_keeps_the_symptom(read):
    case = read(fence("import tvm\ntvm.cpu()\n") + fence(LOG, ""), replacement=fence(SCRIPT))
    assert [program.source for program in case.programs] == [SCRIPT]
    assert case.symptom.messages == ("no such loop",)


def test_whole_scripts_are_alternatives_and_the_one_that_works_comes_last(read):
    good = SCRIPT.replace("* 2", "* 3")
    case = read(f"This one works:\n{fence(good)}This one does not:\n{fence(SCRIPT)}")
    assert [program.source for program in case.programs] == [SCRIPT, good]


def test_a_script_that_makes_the_model_runs_before_the_one_that_loads_it(read):
    make = 'import onnx\nonnx.save(onnx.ModelProto(), "m.onnx")\n'
    use = 'import onnx, tvm\ntvm.relax.frontend.from_onnx(onnx.load("m.onnx"))\n'
    case = read(fence(make) + fence(use))
    assert same_code(case.programs[0].source, make + use)
    assert case.missing == ()


def test_a_piece_that_is_imported_becomes_a_file(read, blobs):
    main = "import tvm\nfrom net import Module\ntvm.compile(Module)\n"
    case = read(f"`net.py`:\n{fence(MODULE)}`main.py`:\n{fence(main)}")
    assert [program.source for program in case.programs] == [main]
    (file,) = case.files
    assert file.name == "net.py"
    assert "import relax as R" in blobs.path(file.blob).read_text()


def test_a_module_shown_after_the_script_that_uses_it(read):
    case = read(fence("import tvm\ntvm.compile(Module)\n") + "where\n" + fence(MODULE))
    source = case.programs[0].source
    assert source.index("class Module") < source.index("tvm.compile")


def test_a_line_that_the_reader_is_told_to_change(read):
    script = "import tvm\nN = 1\ntvm.f(N)\n"
    case = read(fence(script) + "That works. Now change the size to\n" + fence("N = 2\n"))
    assert [program.source for program in case.programs] == [script, script.replace("1", "2")]


def test_a_one_liner_in_prose(read):
    case = read('It dies: `python -c "import tvm; tvm.tir.const(1) // 0"`')
    assert case.programs[0].source == "import tvm; tvm.tir.const(1) // 0\n"


def test_a_last_step_given_in_prose_is_not_lost(read):
    case = read(fence(f"import tvm\n{MODULE}mod = Module\nmod.show()\n") + "Then FuseOps crashes.")
    assert "FuseOps()(mod)" in case.programs[0].source


def test_tests_are_left_uncalled_and_a_lone_function_is_called(read):
    test = "import tvm\n\ndef test_it():\n    tvm.cpu()\n"
    assert read(fence(test)).programs[0].source == test
    assert read(fence(test.replace("test_it", "repro"))).programs[0].source.endswith("\nrepro()\n")


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("import tvm\nmod = ...\ntvm.build(mod)\n", "`mod = ...`"),
        ("import tvm\ntvm.build(<my module>)\n", "`<my module>`"),
        ("import tvm\ndef f():\nreturn tvm.cpu()\nf()\n", "not valid Python"),
        ("import tvm\ntvm.build(tvm.IRModule(\n", "not valid Python"),
        (MODULE.replace("abs(x)", 'add(x, metadata["c"][0])'), "show_meta=True"),
    ],
)
def test_code_that_cannot_run_is_no_program_and_says_why(read, code, named):
    case = read(fence(code))
    assert case.programs == ()
    assert named in " ".join(case.missing)


def test_each_function_is_tried_where_none_is_called(read):
    source = "import tvm\ndef part(n):\n    return tvm.cpu(n)\ndef good():\n    part(0)\ndef bad():\n    part(1)\n"
    assert [p.source.split()[-1] for p in read(fence(source)).programs] == ["good()", "bad()"]


def test_of_many_scripts_in_a_thread_the_latest_come_first(read):
    first, *later = (fence(f"import tvm\ntvm.cpu({n})\n") for n in range(6))
    programs = read(first, comments=tuple(later)).programs
    assert [p.source[-3] for p in programs] == ["5", "4", "3", "2"]


def test_a_script_with_an_undefined_name_runs_as_far_as_it_goes(read):
    case = read(fence(f"{SCRIPT}print(my_input)\n"))
    assert len(case.programs) == 1
    assert "`my_input`" in case.missing[0]


def test_a_step_that_fits_no_script_is_not_silently_dropped(read):
    case = read(fence(SCRIPT) + "and then\n" + fence("sch.compute_at(stage, outer)\n"))
    assert len(case.programs) == 1
    assert "`sch`" in case.missing[0]


def test_missing_imports_are_added_and_listed(read):
    (program,) = read(fence("x = np.ones(3)\ntvm.testing.assert_allclose(x, x)\n")).programs
    assert program.source.startswith("import numpy as np\nimport tvm\nimport tvm.testing\n")
    assert "`import numpy as np`" in program.changes[0]


def test_unfenced_code_keeps_statements_of_any_form(read):
    lines = "table = {}\ntable[0, -1] = 2\ntable[1, 1], n = 3, 4\nn //= 2\n"
    [program] = read(f"It fails:\n\n{indent(SCRIPT + lines, '    ')}\nThanks.").programs
    assert same_code(program.source, SCRIPT + lines)


def test_a_paste_that_begins_inside_a_mismatch_is_one(read):
    case = read(fence("Mismatched elements: 1 / 4 (25%)\n", "") + fence(SCRIPT))
    assert case.symptom.kind == "wrong-result"


def test_a_script_that_does_not_parse_runs_up_to_its_placeholder(read):
    case = read(fence(f"{SCRIPT}for x in <my inputs>:\n    run(x)\n"))
    assert case.programs[0].source == f"{SCRIPT}left_out_by_the_reporter\n"
    assert "`<my inputs>`" in case.missing[0]
