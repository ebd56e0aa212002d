"""Names the part of TVM that a stack is in."""

import re

from workers.model.observation import Frame

# The first that fits any frame: an importer calls much else, and is still what failed.
_STAGES = (
    (r"frontend/onnx", "the ONNX importer"),
    (r"frontend/(py)?torch", "the PyTorch importer"),
    (r"/frontend/", "the importer"),
    (r"script/parser|/parser/", "the parser"),
    (r"script/printer", "the printer"),
    (r"tir/schedule/", "a schedule primitive"),
    (r"codegen|src/target/(llvm|source|spirv)/", "the code generator"),
    (r"compiled code|runtime/(relax_)?vm", "the runtime"),
    (r"/(arith|sym)/", "the arithmetic analyzer"),
)


def stage_of(frames: tuple[Frame, ...]) -> str | None:
    places = "\n".join(f"{frame.file} {frame.function}" for frame in frames)
    return next((stage for pattern, stage in _STAGES if re.search(pattern, places)), None)
