"""Writes a `ModelT` as the Python that builds it."""

from typing import Any

import numpy as np
from ai_edge_litert.tools import flatbuffer_utils as fb

from repro_templates.formats.arrays import array_code
from repro_templates.formats.protocol import Invalid

_ENUMS = {
    "type": "TensorType",
    "builtinCode": "BuiltinOperator",
    "deprecatedBuiltinCode": "BuiltinOperator",
    "builtinOptionsType": "BuiltinOptions",
    "builtinOptions2Type": "BuiltinOptions2",
    "fusedActivationFunction": "ActivationFunctionType",
    "padding": "Padding",
}
_LONGEST_LIST = 64


def enum_name(enum: type, value: int) -> str:
    return next((n for n, v in vars(enum).items() if v == value and n[0] != "_"), str(value))


def operator_code(code: Any) -> Any:
    """The older field holds a byte, and the newer is needed only beyond that."""
    number = max(code.builtinCode, code.deprecatedBuiltinCode)
    most = fb.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
    newer = number if number >= most else 0
    return fb.OperatorCodeT(min(number, most), code.customCode, code.version, newer)


def changed_fields(table: Any) -> dict[str, Any]:
    defaults = vars(type(table)())
    fields = {n: list(v) if isinstance(v, np.ndarray) else v for n, v in vars(table).items()}
    return {name: _plain(value) for name, value in fields.items() if value != defaults[name]}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, float | np.floating):
        return float(str(np.float32(value)))
    return value.item() if isinstance(value, np.generic) else value


def _home(name: str) -> str:
    return f"fb.{name}" if hasattr(fb, name) else f"fb.schema_fb.{name}"


def _spell(value: Any, field: str = "", **written: str) -> str:
    if isinstance(value, fb.BufferT) and value.data is not None:
        if not (code := array_code(value.data)):
            raise Invalid("a constant is too long to write")
        return f"fb.BufferT({code}.tobytes())"
    if hasattr(value, "Pack"):
        fields, texts = changed_fields(value), list[str]()
        is_options = "Options" in type(value).__name__
        for position, name in enumerate(vars(value)):
            if name in fields:
                text = written.get(name) or _spell(fields[name], name)
                texts.append(
                    text if position == len(texts) and not is_options else f"{name}={text}"
                )
        return f"{_home(type(value).__name__)}({', '.join(texts)})"
    if isinstance(value, list):
        if len(value) > _LONGEST_LIST and not hasattr(value[0], "Pack"):
            raise Invalid("a list is too long to write")
        return f"[{', '.join(map(_spell, value))}]"
    if field in _ENUMS:
        enum = _ENUMS[field]
        return f"{_home(enum)}.{enum_name(getattr(fb.schema_fb, enum), value)}"
    return repr(value.decode() if isinstance(value, bytes) else value)


def model_code(model: Any) -> str | None:
    """Statements that leave the file's bytes in `content`, or None if a constant is too long."""
    main = model.subgraphs[0]
    try:
        graphs = f"[{', '.join(['graph', *map(_spell, model.subgraphs[1:])])}]"
        lines = [
            "from ai_edge_litert.tools import flatbuffer_utils as fb",
            f"tensors = {_spell(main.tensors)}",
            f"operators = {_spell(main.operators)}",
            f"graph = {_spell(main, tensors='tensors', operators='operators')}",
            f"buffers = {_spell(model.buffers)}",
            f"model = {_spell(model, subgraphs=graphs, buffers='buffers')}",
            "content = bytes(fb.convert_object_to_bytearray(model))",
        ]
    except Invalid:
        return None
    return "\n".join(lines)
