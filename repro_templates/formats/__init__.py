"""Model formats. Each is a folder here, a line in `FORMATS`, and follows `protocol.py`."""

from importlib import import_module
from typing import cast

from repro_templates.formats import onnx, tflite, torch
from repro_templates.formats.protocol import (
    Arrays,
    Format,
    InvalidInput,
    Oracle,
    Reducer,
    Reference,
    Unspecified,
)

__all__ = ["FORMATS", "Arrays", "Format", "InvalidInput", "Oracle", "Reference", "Unspecified"]

FORMATS = {
    "onnx": onnx.FORMAT,
    "torch": torch.FORMAT,
    "tflite": tflite.FORMAT,
}


def by_suffix(name: str) -> Format | None:
    return next((one for one in FORMATS.values() if name.lower().endswith(one.suffix)), None)


def by_content(head: bytes) -> Format | None:
    return next((one for one in FORMATS.values() if one.signature.match(head)), None)


def oracle(name: str) -> Oracle:
    return cast(Oracle, import_module(f"{__name__}.{name}.reference"))


def reducer(name: str) -> Reducer:
    return cast(Reducer, import_module(f"{__name__}.{name}.reducer").REDUCER)
