"""Compiles CUDA kernels with NVRTC, which needs no GPU. Without one, TVM only writes source."""

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from repro_templates import compat
from repro_templates.probes.recorder import Compiled, Recorder

_GUESSED_ARCH = "sm_50"
"""What TVM assumes when the script names none and there is no GPU to ask. It lacks float16."""
_REJECTED = re.compile(r"\.cu\(\d+\): error|ptxas .*error")


def _sources(module: Any) -> Iterator[str]:
    module = module.mod if "Executable" in type(module).__name__ else module
    if getattr(module, "kind", None) == "cuda":
        yield module.inspect_source()
    for inner in getattr(module, "imports", ()):
        yield from _sources(inner)


def _compiles(source: str, target: Any) -> bool:
    """Raises the compiler's complaint, as TVM does where there is a GPU. False if we cannot ask."""
    named = re.search(r"sm_\d+\w?", str(sys.modules["tvm"].target.Target(target)))
    arch = named[0] if named and named[0] != _GUESSED_ARCH else compat.DEFAULT_CUDA_ARCH
    try:
        with warnings.catch_warnings(action="ignore"):
            from tvm.support.nvcc import compile_cuda

            compile_cuda(source, target_format="ptx", arch=arch, compiler="nvrtc")
    except Exception as error:
        if _REJECTED.search(str(error)):
            raise
        return False
    return True


def install(recorder: Recorder, present: list[str]) -> None:
    def check(compiled: Compiled) -> None:
        if compat.kind_of(compiled.target) == "cuda":
            sources = []
            with contextlib.suppress(Exception):  # our own slip must not pass for TVM's
                sources = list(_sources(compiled.result))
            done = [_compiles(source, compiled.target) for source in sources]
            if not done or not all(done):
                recorder.emit("unchecked_kernel", True)

    for toolkit in filter(Path.is_dir, (Path(folder, "cuda_home") for folder in sys.path)):
        os.environ["CUDA_PATH"] = str(toolkit)
    if "cuda" not in present:
        os.environ["TVM_COMPILE_FORCE_FALLBACK"] = "1"
        recorder.on_compiled.append(check)
