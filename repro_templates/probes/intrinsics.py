"""Lists the intrinsics that the compiled module calls, and whose rule lowers each.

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

_STAGES = ("FLowerIntrinsic", "FLegalize")
"""In the order in which LowerIntrin asks them, first for the target and then by default."""
_SUFFIXES = {"float32": "f", "float64": ""}


def _in_c_library(name: str) -> bool:
    return hasattr(ctypes.CDLL("libm.so.6"), f"{name}f")


def _rules(tvm: ModuleType, text: str, target: str) -> dict[str, str]:
    """By intrinsic, the target whose table lowers it. Empty where the code generator does."""
    found = {}
    tables = [f"{owner}.{stage}" for owner in (target, "default") for stage in _STAGES]
    for name in tvm.ir.Op.list_op_names():
        home, _, short = str(name).partition(".")
        if home in compat.TIR_HOMES and f"T.{short}(" in text:
            having = (table for table in tables if _has_rule(tvm.ir.Op.get(name), table))
            found[str(name)] = next(having, "").partition(".")[0]
    return found


def _has_rule(intrinsic: Any, table: str) -> bool:
    return bool(intrinsic.has_attr(table) and intrinsic.get_attr(table))


def _replace(name: str, tvm: ModuleType) -> None:
    home, _, short = name.partition(".")

    def call_library(call: Any) -> Any:
        dtype = str(call.dtype if hasattr(call, "dtype") else call.ty.dtype)
        if dtype not in _SUFFIXES:
            return call
        return getattr(tvm, home).call_pure_extern(dtype, short + _SUFFIXES[dtype], *call.args)

    tvm.ir.register_op_attr(name, f"llvm.{_STAGES[0]}", call_library, 99)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    seen: dict[str, str] = {}

    def list_rules(compiled: Compiled) -> None:
        tvm, module = sys.modules["tvm"], compiled.lineage.origin
        with contextlib.suppress(Exception):  # such as a lone PrimFunc, which needs none
            module = tvm.relax.transform.LegalizeOps()(module)
        with contextlib.suppress(Exception):
            seen.update(_rules(tvm, str(module), compat.kind_of(compiled.target)))
        replaceable = [name for name in seen if _in_c_library(name.partition(".")[2])]
        recorder.report("intrinsics", {"rules": seen, "replaceable": replaceable})

    if name := options.get("replace"):
        when_imported("tvm", lambda tvm: _replace(name, tvm))
    else:
        recorder.on_compiled.append(list_rules)
