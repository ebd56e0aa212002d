"""Watches the script import models, apply passes, compile and run."""

import contextlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from repro_templates.probes.arrays import flatten
from repro_templates.probes.devices import needed_device
from repro_templates.probes.frames import is_probe
from repro_templates.probes.patching import wrap
from repro_templates.probes.recorder import Compiled, Execution, Imported, Lineage, Recorder

Call = Callable[..., Any]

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
KEPT = 64
"""Executions and arrays, so that a timing loop does not fill the memory."""


@contextlib.contextmanager
def inside(recorder: Recorder) -> Iterator[None]:
    recorder.depth += 1
    try:
        yield
    finally:
        recorder.depth -= 1


def split_compile_call(
    args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Callable[[Call, Any, Any], Any]]:
    """The target of a compiler's call, and a way to make it with another module and target."""
    # The old `tvm.build(schedule, tensors, target)` has the target third.
    position = 2 if len(args) > 1 and isinstance(args[1], list | tuple) else 1
    by_position = len(args) > position
    target = args[position] if by_position else kwargs.get("target")

    def call(compiler: Call, module: Any, new: Any) -> Any:
        if by_position:
            return compiler(module, *args[1:position], new, *args[position + 1 :], **kwargs)
        return compiler(module, *args[1:], **kwargs | ({} if new is None else {"target": new}))

    return target, call


def run_kernel(function: Call, *args: Any) -> Any:
    """Compiled code has no Python frame, so a crash in it is known by this one."""
    return function(*args)


class _Watch:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.machines: dict[int, Compiled] = {}
        self.pending_inputs: dict[int, list[Any]] = {}

    def lineage(self, module: Any) -> Lineage:
        known = (lineage for seen, lineage in reversed(self.recorder.lineages) if seen is module)
        # `detach_params` and the like make a new module out of the one just imported.
        imports = self.recorder.imports
        return next(known, Lineage(module, imports[-1] if imports else None))

    def import_model(self, frontend: str, original: Call, *args: Any, **kwargs: Any) -> Any:
        options = {name: value for name, value in kwargs.items() if name != "model"}
        imported = Imported(frontend, args[0] if args else kwargs.get("model"), args[1:], options)
        self.recorder.imports.append(imported)
        self.recorder.emit("frontend", frontend)
        self.recorder.emit("packages", _formats(imported.model))
        with inside(self.recorder):
            result = original(*args, **kwargs)
        module = result[0] if isinstance(result, tuple) else result
        self.recorder.lineages.append((module, Lineage(module, imported)))
        return result

    def apply_pass(self, original: Call, step: Any, mod: Any) -> Any:
        if self.recorder.depth:
            return original(step, mod)
        before = self.lineage(mod)
        with inside(self.recorder):
            result = original(step, mod)
        after = Lineage(before.origin, before.imported, (*before.passes, step))
        self.recorder.lineages.append((result, after))
        return result

    def compile(self, original: Call, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(*args, **kwargs)
        args = args or (kwargs.pop("mod"),)
        tvm = sys.modules["tvm"]
        target, call = split_compile_call(args, kwargs)
        compiled = Compiled(
            self.lineage(args[0]),
            target or tvm.target.Target.current(allow_none=True),
            lambda module: call(original, module, target),
            int(tvm.transform.PassContext.current().opt_level),
        )
        self.recorder.compiles.append(compiled)
        with inside(self.recorder):
            compiled.result = original(*args, **kwargs)
        self.recorder.emit("compiled", True)
        if needed_device(compiled.target):
            self.recorder.emit("compiled_for_device", True)
        return compiled.result

    def about_to_run(self, holder: Any) -> Compiled | None:
        done = [compiled for compiled in self.recorder.compiles if compiled.result is not None]
        own = (compiled for compiled in done if compiled.result is holder)
        compiled = self.machines.get(id(holder)) or next(own, done[-1] if done else None)
        if compiled:
            for check in self.recorder.before_running:
                check(compiled)
        self.recorder.ran_code = True
        return compiled

    def start_machine(self, original: Call, machine: Any, *args: Any, **kwargs: Any) -> None:
        self.machines.pop(id(machine), None)
        if not self.recorder.depth and (compiled := self.about_to_run(args[0] if args else None)):
            self.machines[id(machine)] = compiled
        with inside(self.recorder):
            original(machine, *args, **kwargs)

    def run(self, original: Call, holder: Any, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(holder, *args, **kwargs)
        compiled = self.about_to_run(holder)
        shapes = (getattr(argument, "shape", ()) for argument in args)
        self.recorder.input_shapes |= {tuple(map(int, shape)) for shape in shapes}
        start = time.perf_counter()
        with inside(self.recorder):
            result = run_kernel(partial(original, **kwargs) if kwargs else original, holder, *args)
        if compiled:
            compiled.timings.append(time.perf_counter() - start)
        self.recorder.emit("executed", True)
        return result

    def look_up(self, original: Call, holder: Any, name: str) -> Any:
        if not self.recorder.called_by_script():
            return original(holder, name)
        self.about_to_run(holder)
        with inside(self.recorder):
            function = original(holder, name)
        if id(holder) not in self.machines and name == "default":  # a Relay executor's factory
            return function

        def call(*args: Any) -> Any:
            inputs = self.snapshot(holder, args)
            result = self.run(lambda _, *given: run_kernel(function, *given), holder, *args)
            self.finished(holder, name, inputs, result)
            return result

        return call

    def set_input(self, original: Call, machine: Any, name: str, *args: Any, **named: Any) -> Any:
        self.pending_inputs[id(machine)] = self.snapshot(machine, args)
        return original(machine, name, *args, **named)

    def get_outputs(self, original: Call, machine: Any, name: str) -> Any:
        result = original(machine, name)
        self.finished(machine, name, self.pending_inputs.get(id(machine), []), result)
        return result

    def wanted(self, machine: Any) -> bool:
        return id(machine) in self.machines and len(self.recorder.executions) < KEPT

    def snapshot(self, machine: Any, values: Any) -> list[Any]:
        with inside(self.recorder):
            return flatten(values) if self.wanted(machine) else []

    def finished(self, machine: Any, name: str, inputs: list[Any], result: Any) -> None:
        if self.wanted(machine):
            outputs = self.snapshot(machine, result)
            execution = Execution(self.machines[id(machine)], name, inputs, outputs)
            self.recorder.executions.append(execution)
            with inside(self.recorder):
                for listener in self.recorder.on_execution:
                    listener(execution)

    def time_evaluator(self, original: Call, holder: Any, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(holder, *args, **kwargs)
        compiled = self.about_to_run(holder)
        with inside(self.recorder):
            evaluator = original(holder, *args, **kwargs)

        def evaluate(*given: Any) -> Any:
            result = run_kernel(evaluator, *given)
            self.recorder.emit("executed", True)
            if compiled:
                compiled.timings += result.results
            return result

        return evaluate

    def to_array(self, original: Call, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        array = original(tensor, *args, **kwargs)
        if not self.recorder.depth:
            self.recorder.produced[:] = [*self.recorder.produced[-KEPT:], array]
        return array

    def report_timings(self) -> None:
        timed = [compiled.timings for compiled in self.recorder.compiles if compiled.timings]
        self.recorder.emit("timings", [statistics.median(timings) for timings in timed])


def _formats(model: Any) -> dict[str, str]:
    """By their folders, since onnxruntime may be imported only later, as the reference."""
    packages = Path(str(sys.modules["tvm"].__file__)).parents[1]
    found = {
        name: folder.stem.partition("-")[2]
        for name in ("onnx", "onnxruntime")
        for folder in packages.glob(f"{name}-*.dist-info")
    }
    if opsets := getattr(model, "opset_import", None):
        found["ONNX IR"] = str(model.ir_version)
        found["opsets"] = ", ".join(f"{o.domain} {o.version}".strip() for o in opsets)
    return found


def _notice_first_use(recorder: Recorder) -> None:
    """A script that only defines things proves nothing by ending well."""

    def on_call(frame: Any, event: str, _: Any) -> None:
        if event == "call" and "-packages/tvm/" in frame.f_code.co_filename:
            caller = frame.f_back
            while is_probe(caller.f_code.co_filename) and caller.f_back:
                caller = caller.f_back
            if recorder.is_reporters(caller.f_code.co_filename):
                sys.setprofile(None)
                recorder.emit("used_tvm", True)

    sys.setprofile(on_call)


def install(recorder: Recorder) -> None:
    watch = _Watch(recorder)
    wrap("tvm.relax.frontend.onnx:from_onnx", partial(watch.import_model, "relax"))
    wrap("tvm.relay.frontend:from_onnx", partial(watch.import_model, "relay"))
    wrap("tvm.ir.transform:Pass.__call__", watch.apply_pass)
    for place in COMPILERS:
        wrap(place, watch.compile)
    machine = "tvm.relax:VirtualMachine"
    wrap(f"{machine}.__init__", watch.start_machine)
    wrap(f"{machine}.set_input", watch.set_input)
    wrap(f"{machine}.invoke_stateful", watch.run)
    wrap(f"{machine}.get_outputs", watch.get_outputs)
    for holder in (machine, "tvm.runtime:Executable", "tvm.runtime:Module"):
        wrap(f"{holder}.__getitem__", watch.look_up)
        wrap(f"{holder}.time_evaluator", watch.time_evaluator)
    for place in (
        "tvm.runtime:Executable.__call__",
        "tvm.runtime:Module.__call__",
        "tvm.contrib.graph_executor:GraphModule.run",
        "tvm.runtime.vm:VirtualMachine.invoke",
    ):
        wrap(place, watch.run)
    wrap("tvm.runtime:Tensor.numpy", watch.to_array)
    wrap("tvm.runtime:NDArray.numpy", watch.to_array)
    recorder.on_finish.append(watch.report_timings)
    _notice_first_use(recorder)
