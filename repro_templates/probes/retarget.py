"""Runs the same script for another target, wherever and however it names its own."""

import sys
from collections.abc import Callable
from typing import Any

from repro_templates.compat import COMPILERS, DEVICE_KINDS, find, kind_of
from repro_templates.patching import wrap
from repro_templates.probes.activity import split_compile_call
from repro_templates.probes.recorder import Recorder


def _bind_threads(module: Any, target: Any) -> Any:
    """Code written for a CPU binds no threads, and no GPU target accepts that."""
    tvm = sys.modules["tvm"]
    if not isinstance(module, tvm.IRModule):
        if type(module).__name__ != "PrimFunc":
            return module
        module = tvm.IRModule.from_expr(module)
    with target:
        if any(isinstance(f, tvm.relax.Function) for f in module.functions.values()):
            module = tvm.relax.transform.LegalizeOps()(module)
        return find("tvm.s_tir").transform.DefaultGPUSchedule()(module)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    old, new = options["from"], options["to"]
    recorder.retargeted = True

    def construct(original: Callable[..., Any], self: Any, *args: Any, **kwargs: Any) -> Any:
        if args and kind_of(args[0]) == old and recorder.called_by_script():
            args = (dict(new), *args[1:])
        return original(self, *args, **kwargs)

    def compile_for_new(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if recorder.depth or not args:
            return original(*args, **kwargs)
        target, call = split_compile_call(args, kwargs)
        module = args[0]
        with recorder.inside():
            if kind_of(target) == old or (target is None and new["kind"] != "llvm"):
                target = sys.modules["tvm"].target.Target(dict(new))
            if old not in DEVICE_KINDS and kind_of(target) == new["kind"] in DEVICE_KINDS:
                module = _bind_threads(module, target)
        return call(original, module, target)

    wrap("tvm.target:Target.__init__", construct)
    for place in COMPILERS:
        wrap(place, compile_for_new)
