import runpy
from importlib import import_module
from pathlib import Path
from typing import Any

import onnx


def load(path: str, frontend: str) -> Any:
    """An ONNX model, Relay text, or a Python file that leaves a module in `mod`."""
    if path.endswith(".py"):
        return runpy.run_path(path)["mod"]
    if path.endswith(".onnx") and frontend == "relax":
        return import_module("tvm.relax.frontend.onnx").from_onnx(onnx.load(path))
    relay = import_module("tvm.relay")
    if path.endswith(".onnx"):
        mod, _ = relay.frontend.from_onnx(onnx.load(path), freeze_params=True)
    else:
        mod = relay.parse(Path(path).read_text())
    return relay.transform.InferType()(mod)
