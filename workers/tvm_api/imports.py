"""The imports that code for TVM takes for granted, in any release."""

import re

MEMBERS = {
    "tvm": "relax relay te tir tirx s_tir topi arith autotvm auto_scheduler IRModule",
    "tvm.contrib": "graph_executor",
    "tvm.relax.frontend.onnx": "from_onnx",
    "tvm.relax.frontend.torch": "from_exported_program from_fx relax_dynamo",
    "tvm.relax.frontend.tflite": "from_tflite",
    "tvm.target": "Target",
}


def tvmscript_imports(text: str, *, likely_old: bool) -> dict[str, str]:
    """By name. `likely_old` decides the home of `T` where the text does not show its age."""
    other_age = r"\bsblock|s_tir|tirx" if likely_old else r"import tir as T|\bT\.block\("
    is_old = likely_old != bool(re.search(other_age, text))
    homes = {"I": "ir", "R": "relax", "T": "tir" if is_old else "tirx"}
    return {name: f"from tvm.script import {home} as {name}" for name, home in homes.items()}
