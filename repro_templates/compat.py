"""Hides how TVM's releases differ from the code that runs in a sandbox, and lists the targets.

Importing this needs only the standard library, so code outside a sandbox may read its tables.
"""

import pkgutil
import re
from contextlib import suppress
from typing import Any

CPU_KINDS = ("llvm", "c")
DEVICE_KINDS = ("cuda", "opencl", "metal", "webgpu", "vulkan", "rocm", "hexagon")
TARGET_KINDS = (*CPU_KINDS, *DEVICE_KINDS)
KIND_ALIASES = {"gpu": "cuda", "nvptx": "cuda", "nvidia": "cuda", "cl": "opencl", "apple": "metal"}
"""Older names of devices, and the vendors that begin a tag such as `nvidia/nvidia-a100`."""

DEFAULT_CUDA_ARCH = "sm_80"
"""For a worker with no GPU to ask."""

TIR_HOMES = ("s_tir", "tirx", "tir")
PASS_HOMES = ("relax", "relay", *TIR_HOMES)
"""The packages of `tvm` that have a `transform`, in any release."""

SPELLINGS = {
    "tvm.runtime.tensor": ("tvm.nd.array",),
    "tvm.compile": ("tvm.relax.build",),
    "tvm.s_tir": ("tvm.tir",),
    "tvm.sym": ("tvm.arith",),
    "tvm_ffi.structural_equal": ("tvm.ir.structural_equal",),
    "tvm_ffi.structural_hash": ("tvm.ir.structural_hash",),
    "get_sblock": ("get_block",),
    "ty": ("struct_info",),
    "value": ("data",),
    "name": ("name_hint",),
}
"""Today's name of each thing that we use, and its earlier names."""

COMPILERS = (
    "tvm:compile",
    "tvm:build",
    "tvm.driver:compile",
    "tvm.driver:build",
    "tvm.tir:build",
    "tvm.tirx:build",
    "tvm.relax:build",
    "tvm.relay:build",
    "tvm.relay.build_module:build",
    "tvm.relay.backend.vm:compile",
)
STRUCTURAL_EQUAL = ("tvm.ir:structural_equal", "tvm_ffi:structural_equal")


def find(name: str) -> Any:
    """What the installed TVM has for one of `SPELLINGS`: `find("tvm.runtime.tensor")(array)`."""
    for spelling in (name, *SPELLINGS[name]):
        with suppress(ImportError, AttributeError):
            return pkgutil.resolve_name(spelling)
    raise ImportError(f"This TVM has no {name}")


def member(owner: Any, name: str) -> Any:
    """An attribute or a method among `SPELLINGS`: `member(schedule, "get_sblock")("C")`."""
    return getattr(owner, next((old for old in SPELLINGS[name] if hasattr(owner, old)), name))


def find_pass(name: str) -> Any:
    """By dialect and name, such as `relax.FuseOps`. TIR passes have moved between releases."""
    dialect, _, name = name.rpartition(".")
    for home in TIR_HOMES if dialect in TIR_HOMES else (dialect,):
        with suppress(ImportError, AttributeError):
            return pkgutil.resolve_name(f"tvm.{home}.transform:{name}")()
    raise ImportError(f"This TVM has no pass {dialect}.{name}")


def kind_of(target: Any) -> str:
    """Of a string, a tag, a dict or a Target."""
    if isinstance(target, dict):
        name = target.get("kind") or target.get("tag") or ""
    else:
        name = target.kind.name if hasattr(target, "kind") else target or "llvm"
    found = re.search(r'"kind":\s*"(\w+)', str(name)) or re.match(r"(\w*)", str(name))
    return KIND_ALIASES.get(found[1], found[1]) if found else ""
