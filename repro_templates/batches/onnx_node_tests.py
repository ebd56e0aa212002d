"""Runs ONNX's own node tests. Each is a folder with a model, its inputs and its right outputs."""

import json
import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

from repro_templates.batches.results import FAILED, PASSED, RESULTS, STARTED, tell
from repro_templates.templates.onnx_model import run_relax

_OPTIONS = Namespace(shape=None, keep_params=False, passes=[], target="llvm")
_PLAIN = ("BOOL", "FLOAT16", "FLOAT", "DOUBLE")
_PLAIN_TYPES = {
    getattr(onnx.TensorProto, name)
    for name in (*_PLAIN, *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)))
}


def check(folder: str) -> None:
    model = onnx.load(f"{folder}/model.onnx")
    inputs, expected = (_arrays(folder, kind) for kind in ("input", "output"))
    results = run_relax(model, dict(zip(_input_names(model), inputs, strict=True)), _OPTIONS)
    np.testing.assert_equal(len(results), len(expected), "The number of outputs differs")
    for got, want in zip(results, expected, strict=True):
        np.testing.assert_equal(got.shape, want.shape, "The shape differs")
        # ONNX's own relative tolerance, but for a type whose last bit is as large.
        rtol, atol = {"float16": (1e-2, 1e-3)}.get(want.dtype.name, (1e-3, 1e-5))
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got, want, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(got, want)
        np.testing.assert_equal(got.dtype, want.dtype, "The dtype differs")


def _input_names(model: Any) -> list[str]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value.name for value in model.graph.input if value.name not in weights]


def _arrays(folder: str, kind: str) -> list[Any]:
    files = Path(folder, "test_data_set_0").glob(f"{kind}_*.pb")
    ordered = sorted(files, key=lambda file: int(file.stem.rpartition("_")[2]))
    return [np.array(onnx.numpy_helper.to_array(onnx.load_tensor(str(file)))) for file in ordered]


def main(folders: list[str]) -> None:
    for folder in folders:
        tell(folder, STARTED)
        try:
            check(folder)
        except Exception as error:
            tell(folder, FAILED, error)
        else:
            tell(folder, PASSED)


def list_operators() -> None:
    """Of each test whose inputs and outputs are tensors of types that NumPy has."""
    operators = {}
    for file in Path().glob("*/model.onnx"):
        graph = onnx.load(file).graph
        if {v.type.tensor_type.elem_type for v in (*graph.input, *graph.output)} <= _PLAIN_TYPES:
            operators[file.parent.name] = sorted({node.op_type for node in graph.node})
    Path(os.environ["TRIAL_OUT"], RESULTS).write_text(json.dumps(operators))


def lower(folders: list[str]) -> None:
    """The steps whose Python differs from one operator to the next, for the coverage probe."""
    for folder in folders:
        with suppress(Exception):
            module = from_onnx(onnx.load(f"{folder}/model.onnx"))
            relax.transform.LegalizeOps()(relax.transform.DecomposeOpsForInference()(module))
