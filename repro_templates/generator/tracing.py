"""Imports a Call without compiling it, and notes the path that TVM's Python took.

That takes a fortieth of the time of a run. Two builds that make the same module of a call, or
raise the same error, need not run it at all.
"""

import re
import sys
import zlib
from collections.abc import Callable, Collection
from types import FrameType
from typing import Any

from repro_templates import compat
from repro_templates.generator.calls import Call
from repro_templates.generator.checking import FAILED, described, execute
from repro_templates.generator.frontend import frontend_named

_IMPORTERS = "/tvm/relax/frontend/"
_TABLES = ("_get_convert_map", "create_convert_map")
"""They list every operator, for every call."""
_LOWER = (
    "mod = tvm.relax.transform.DecomposeOpsForInference()(mod)\n"
    "mod = tvm.relax.transform.LegalizeOps()(mod)"
)


def trace(call: Call, files: Collection[str]) -> dict[str, Any]:
    """`files`, such as `tvm/topi/scan.py`, are watched beside the importers.

    `steps` has a number for each step from one line to the next, `lines` the lines of `files` that
    ran, and `result` a digest of the module or of the error.
    """
    code, names = frontend_named(call.frontend).code(call), dict[str, Any]()
    *export, convert = code.convert.split("\n")
    execute("\n".join([code.imports, code.model, *export]), names)
    lowers = any(_IMPORTERS not in f"/{file}" for file in files)
    steps: set[tuple[str, int, int]] = set()
    sys.settrace(_tracer(steps, tuple(files)))
    try:
        execute(f"{convert}\n{_LOWER}" if lowers else convert, names)
        result = str(compat.find("tvm_ffi.structural_hash")(names["mod"]))
    except Exception as error:
        if described(error)["status"] != FAILED:
            raise
        result = f"{type(error).__name__}: {re.sub(r'0x[0-9a-f]+|[0-9]+', '', str(error))[:80]}"
    finally:
        sys.settrace(None)
    return {
        "result": result,
        "steps": sorted(zlib.crc32(repr(step).encode()) for step in steps),
        "lines": {file: sorted({line for f, _, line in steps if f == file}) for file in files},
    }


def _tracer(steps: set[tuple[str, int, int]], files: tuple[str, ...]) -> Callable[..., Any]:
    def on_call(frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        path, previous = frame.f_code.co_filename, 0
        if not (_IMPORTERS in path or path.endswith(files)) or frame.f_code.co_name in _TABLES:
            return None
        file = path.rpartition("-packages/")[2]

        def on_line(frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
            nonlocal previous
            steps.add((file, previous, previous := frame.f_lineno))
            return on_line

        return on_line

    return on_call
