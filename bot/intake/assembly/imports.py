"""The imports that reporters leave out because everybody knows them."""

import ast
import re

from bot.intake.text.characters import listed
from bot.intake.text.code import Code
from workers.reasons.intake import Repair
from workers.tvm_api.imports import MEMBERS, tvmscript_imports

_MODULES = """argparse collections copy ctypes functools gc itertools json logging math numpy onnx
onnxruntime operator os pathlib pickle pytest random re scipy struct subprocess sys tempfile time
torch traceback typing unittest warnings tvm tvm_ffi"""
_ALIASES = {"np": "numpy", "ort": "onnxruntime", "F": "torch.nn.functional"}
_MEMBERS = MEMBERS | {
    "onnx": "helper numpy_helper TensorProto checker shape_inference",
    "onnx.helper": "make_node make_graph make_model make_tensor make_tensor_value_info",
    "onnxruntime": "InferenceSession",
    "numpy.testing": "assert_allclose assert_array_equal",
    "torch.export": "export",
    "dataclasses": "dataclass",
    "pathlib": "Path",
    "typing": "Any Callable Dict List Optional Tuple Union",
}
_IMPORTS = (
    {name: f"import {name}" for name in _MODULES.split()}
    | {alias: f"import {module} as {alias}" for alias, module in _ALIASES.items()}
    | {n: f"from {module} import {n}" for module, names in _MEMBERS.items() for n in names.split()}
)
_PRINTED_IMPORT = re.compile(r"^# (from tvm\S* import \w+ as (\w+))$", re.MULTILINE)


def import_for(name: str, source: str) -> str | None:
    if name in ("I", "R", "T"):
        return tvmscript_imports(source, likely_old=True)[name]
    if name == "nn" and "torch" in source:
        return "from torch import nn"
    return _IMPORTS.get(name)


def add_imports(code: Code) -> tuple[Code, tuple[str, ...]]:
    """The code with its standard imports, and the sentence that says so."""
    # TVMScript prints its imports as comments.
    printed = {name: line for line, name in _PRINTED_IMPORT.findall(code.source)}
    found = (printed.get(name) or import_for(name, code.source) for name in code.undefined)
    lines = sorted(filter(None, found), key=lambda line: (line.startswith("from"), line))
    if "tvm.testing." in code.source and not re.search(r"import .*\btesting", code.source):
        lines.append("import tvm.testing")
    if not lines:
        return code, ()
    futures = [
        n for n in code.tree.body if isinstance(n, ast.ImportFrom) and n.module == "__future__"
    ]
    split = max((node.end_lineno or 0 for node in futures), default=0)
    source = _PRINTED_IMPORT.sub(lambda m: "" if m[1] in lines else m[0], code.source).split("\n")
    rest = "\n".join(source[split:]).lstrip("\n")
    gap = [] if rest.startswith(("import ", "from ")) else [""]
    completed = Code("\n".join([*source[:split], *lines, *gap, rest]))
    return completed, (Repair.IMPORTS(imports=listed(lines)),)
