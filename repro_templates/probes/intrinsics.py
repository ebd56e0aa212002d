"""Lists the math intrinsics that reach LLVM lowering, and whose rule lowers each.

The option `replace` has that one call the C library instead, to see whether its rule is at fault.
"""

import contextlib
import ctypes
import sys
from types import ModuleType
from typing import Any

from repro_templates import compat
from repro_templates.patching import when_imported
from repro_templates.probes.recorder import Compiled, Recorder

_TABLES = ("llvm.FLowerIntrinsic", "llvm.FLegalize", "default.FLowerIntrinsic", "default.FLegalize")
"""In the order in which LowerIntrin asks them."""
_SUFFIXES = {"float32": "f", "float64": ""}


def _in_c_library(name: str) -> bool:
    return hasattr(ctypes.CDLL("libm.so.6"), f"{name}f")


def _rules(tvm: ModuleType, text: str) -> dict[str, str]:
    found = {}
    for name in tvm.ir.Op.list_op_names():
        home, _, short = str(name).partition(".")
        if home in compat.TIR_HOMES and f"T.{short}(" in text and _in_c_library(short):
            tables = (table for table in _TABLES if tvm.ir.Op.get(name).get_attr(table))
            found[str(name)] = next(tables, "").partition(".")[0]
    return {name: target for name, target in found.items() if target}


def _replace(name: str, tvm: ModuleType) -> None:
    home, _, short = name.partition(".")

    def call_library(call: Any) -> Any:
        dtype = str(call.dtype if hasattr(call, "dtype") else call.ty.dtype)
        if dtype not in _SUFFIXES:
            return call
        return getattr(tvm, home).call_pure_extern(dtype, short + _SUFFIXES[dtype], *call.args)

    tvm.ir.register_op_attr(name, _TABLES[0], call_library, 99)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    seen: dict[str, str] = {}

    def list_rules(compiled: Compiled) -> None:
        tvm, module = sys.modules["tvm"], compiled.lineage.origin
        with contextlib.suppress(Exception):  # such as a lone PrimFunc, which needs none
            module = tvm.relax.transform.LegalizeOps()(module)
        with contextlib.suppress(Exception):
            seen.update(_rules(tvm, str(module)))
        recorder.report("intrinsics", {"rules": seen})

    if name := options.get("replace"):
        when_imported("tvm", lambda tvm: _replace(name, tvm))
    else:
        recorder.on_compiled.append(list_rules)
