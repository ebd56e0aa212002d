"""Reports to file with the fake GitHub."""

import json
from pathlib import Path

CASES = Path(__file__).parents[1] / "cases"
TOPK = "topk-indices-int32-break-add"


def case_text(name):
    title, _, body = (CASES / name / "issue.md").read_text().partition("\n")
    return title.removeprefix("# "), body


def case_links(name):
    links = json.loads((CASES / name / "expected.json").read_text())["links"]
    return {url: CASES / name / file for url, file in links.items() if file}


def nothing_to_run(error="the build breaks"):
    """It goes the whole way to `needs-info` without starting TVM, so it is quick."""
    return "[Bug] It fails", f"### Actual behavior\n\n```\nInternalError: {error}\n```\n"


def script_report(script, error="ValueError: Cannot find global function no.such.function"):
    body = (
        f"### Actual behavior\n\n```\n{error}\n```\n\n"
        f"### Steps to reproduce\n\n```python\n{script}\n```\n"
    )
    return "[Bug] A script fails", body


FAILS = 'import tvm\n\ntvm.get_global_func("no.such.function")'
PASSES = 'import tvm\n\nprint(tvm.target.Target("llvm"))'
SLEEPS = "import time\n\nimport tvm\n\ntime.sleep(600)\nprint(tvm.cpu())"
FIXED_IN_0_26 = """\
import onnx
from tvm.relax.frontend.onnx import from_onnx

text = '''<ir_version: 8, opset_import: ["" : 17]>
g (float[2] x) => (int64[2] y) <int64[1] k = {2}> { v, i = TopK(x, k) y = Add(i, k) }'''
from_onnx(onnx.parser.parse_model(text))"""
