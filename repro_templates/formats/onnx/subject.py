"""A model together with the values that it is fed."""

from dataclasses import dataclass
from pathlib import Path

import onnx

from repro_templates.formats.arrays import load_arrays, made_up, save_arrays
from repro_templates.formats.onnx import MODEL_FILE
from repro_templates.formats.protocol import Array, Invalid


@dataclass
class OnnxSubject:
    model: onnx.ModelProto
    inputs: dict[str, Array]
    is_excerpt: bool = False
    """Whether it computes only values that the model which it came from did."""
    format = "onnx"

    @classmethod
    def load(cls, folder: Path) -> "OnnxSubject":
        return cls(onnx.load(str(folder / MODEL_FILE)), load_arrays(folder))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_bytes(self.model.SerializeToString())
        save_arrays(folder, self.inputs)

    def copy(self) -> "OnnxSubject":
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        return OnnxSubject(model, dict(self.inputs))

    def free_inputs(self) -> list[onnx.ValueInfoProto]:
        """Older models list their initializers among the inputs too."""
        constants = {tensor.name for tensor in self.model.graph.initializer}
        return [value for value in self.model.graph.input if value.name not in constants]


def declare(name: str, value: Array) -> onnx.ValueInfoProto:
    element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    return onnx.helper.make_tensor_value_info(name, element, value.shape)


def invent(value: onnx.ValueInfoProto, open_extent: int = 1) -> Array:
    tensor = value.type.tensor_type
    if not tensor.elem_type or tensor.elem_type == onnx.TensorProto.STRING:
        raise Invalid(f"{value.name} is not a tensor of numbers")
    shape = [d.dim_value if d.HasField("dim_value") else open_extent for d in tensor.shape.dim]
    return made_up(shape, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
