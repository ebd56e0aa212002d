"""Hands back the ONNX models that some of TVM's tests import. It stops each before it compiles."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from repro_templates.batches import pytest_batch
from repro_templates.patching import wrap

MOST_MODELS = 30
_LARGEST = 1 << 18
"""Bytes of one model."""


def main(names: list[str]) -> None:
    out = Path(os.environ["TRIAL_OUT"])

    def save(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> None:
        if (number := len(list(out.glob("*.onnx")))) < MOST_MODELS and model.ByteSize() < _LARGEST:
            (out / f"{number:02}.onnx").write_bytes(model.SerializeToString())
        pytest.skip("Only its model is wanted.")

    wrap("tvm.relax.frontend.onnx:from_onnx", save)
    pytest_batch.main(names)
