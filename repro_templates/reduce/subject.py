"""A model together with the values that it is fed."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

MODEL_FILE = "reduced.onnx"
INPUTS_FILE = "reduced.npz"

Array = Any


class Invalid(Exception):
    """The edit does not give a model that is as valid as the one it started from."""


@dataclass
class Subject:
    model: onnx.ModelProto
    inputs: dict[str, Array]

    @classmethod
    def load(cls, folder: Path) -> "Subject":
        with np.load(folder / INPUTS_FILE) as inputs:
            return cls(onnx.load(str(folder / MODEL_FILE)), dict(inputs))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_bytes(self.model.SerializeToString())
        # Not np.savez, which takes the names as keywords and so refuses one called `file`.
        with zipfile.ZipFile(folder / INPUTS_FILE, "w") as archive:
            for name, value in self.inputs.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                    np.lib.format.write_array(file, value, allow_pickle=False)

    def copy(self) -> "Subject":
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return Subject(model, dict(self.inputs))

    def free_inputs(self) -> list[onnx.ValueInfoProto]:
        """Older models list their initializers among the inputs too."""
        constants = {tensor.name for tensor in self.model.graph.initializer}
        return [value for value in self.model.graph.input if value.name not in constants]


def declare(name: str, value: Array) -> onnx.ValueInfoProto:
    element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_value_info(name, element, value.shape)


def invent(value: onnx.ValueInfoProto) -> Array:
    """Data for a value of which only the type is known."""
    tensor = value.type.tensor_type
    if not tensor.elem_type or tensor.elem_type == onnx.TensorProto.STRING:
        raise Invalid(f"{value.name} is not a tensor of numbers")
    shape = [d.dim_value if d.HasField("dim_value") else 1 for d in tensor.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    if dtype.kind == "f":
        return np.asarray(np.random.RandomState(0).randn(*shape)).astype(dtype)
    return np.ones(shape, dtype)
