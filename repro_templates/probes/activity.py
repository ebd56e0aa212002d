"""Watches the script import models, apply passes, compile and run."""

import re
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from inspect import signature
from typing import Any

from repro_templates import compat
from repro_templates.arrays import flatten
from repro_templates.compat import COMPILERS
from repro_templates.formats import FORMATS, oracle
from repro_templates.formats.protocol import Imported
from repro_templates.patching import wrap
from repro_templates.probes.devices import needed_device
from repro_templates.probes.frames import is_probe
from repro_templates.probes.recorder import Compiled, Execution, Lineage, Recorder, RepeatableCall

Call = Callable[..., Any]

KEPT = 64
"""Executions and arrays, so that a timing loop does not fill the memory."""
_ALWAYS_KEPT, _KEPT_BYTES = 4, 16 << 20
"""Beyond these, our copies would look like a leak to a script that measures memory."""
_IN_TVM = re.compile("-packages/tvm(_ffi)?/")
"""Some of the `tvm` module's own functions are defined in tvm-ffi."""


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
        self.pending: dict[int, RepeatableCall] = {}
        self.calls = self.bytes = 0
        self.last_call: list[int] = []
        self.last_arguments: Any = None
        """Held, so that the ids in `last_call` stay their own."""

    def lineage(self, module: Any) -> Lineage:
        known = (lineage for seen, lineage in reversed(self.recorder.lineages) if seen is module)
        # `detach_params` and the like make a new module out of the one just imported.
        imports = self.recorder.imports
        return next(known, Lineage(module, imports[-1] if imports else None))

    def import_model(
        self, format: str, frontend: str, original: Call, *args: Any, **kwargs: Any
    ) -> Any:
        options = dict(kwargs)
        model = args[0] if args else options.pop(next(iter(signature(original).parameters)), None)
        imported = Imported(frontend, model, args[1:], options, format, original)
        self.recorder.imports.append(imported)
        self.recorder.emit("frontend", frontend)
        self.recorder.emit("format", format)
        self.recorder.emit("packages", oracle(format).versions(model))
        self.tell(self.recorder.on_import, imported)
        self.recorder.names = Lineage(None, imported).names
        with self.recorder.step():
            result = original(*args, **kwargs)
        module = result[0] if isinstance(result, tuple) else result
        self.recorder.lineages.append((module, Lineage(module, imported)))
        return result

    def tell(self, listeners: Sequence[Call], *news: Any) -> None:
        with self.recorder.inside():
            for listener in listeners:
                listener(*news)

    def apply_pass(self, original: Call, step: Any, mod: Any) -> Any:
        if self.recorder.depth:
            return original(step, mod)
        before = self.lineage(mod)
        after = Lineage(before.origin, before.imported, (*before.passes, step))
        self.recorder.names = after.names
        with self.recorder.step():
            result = original(step, mod)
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
        self.recorder.names = compiled.lineage.names
        with self.recorder.step():
            compiled.result = original(*args, **kwargs)
            self.tell(self.recorder.on_compiled, compiled)
        self.recorder.emit("compiled", True)
        if needed_device(compiled.target):
            self.recorder.emit("compiled_for_device", True)
        return compiled.result

    def about_to_run(self, holder: Any) -> Compiled | None:
        done = [compiled for compiled in self.recorder.compiles if compiled.result is not None]
        own = (compiled for compiled in done if compiled.result is holder)
        compiled = self.machines.get(id(holder)) or next(own, done[-1] if done else None)
        if compiled:
            self.recorder.names = compiled.lineage.names
            for check in self.recorder.before_running:
                check(compiled)
        self.recorder.ran_code = True
        return compiled

    def start_machine(self, original: Call, machine: Any, *args: Any, **kwargs: Any) -> None:
        self.machines.pop(id(machine), None)
        if not self.recorder.depth and (compiled := self.about_to_run(args[0] if args else None)):
            self.machines[id(machine)] = compiled
        with self.recorder.inside():
            original(machine, *args, **kwargs)

    def run(self, original: Call, holder: Any, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(holder, *args, **kwargs)
        compiled = self.about_to_run(holder)
        shapes = (getattr(argument, "shape", ()) for argument in args)
        self.recorder.input_shapes |= {tuple(map(int, shape)) for shape in shapes}
        start = time.perf_counter()
        with self.recorder.step():
            result = run_kernel(partial(original, **kwargs) if kwargs else original, holder, *args)
        if compiled:
            compiled.timings.append(time.perf_counter() - start)
        self.recorder.emit("executed", True)
        return result

    def call(self, function: Call, holder: Any, name: str, *args: Any) -> Any:
        """Of a Relax function or a kernel, with arguments that we can see."""
        is_relax = id(holder) in self.machines
        # A timing loop repeats one call, and would time our copies too.
        repeated = self.last_call == (this := [id(holder), *map(id, args)]) and not is_relax
        self.last_call, self.last_arguments = this, args
        if repeated or self.recorder.depth or not self.wanted():
            return self.run(lambda _, *given: run_kernel(function, *given), holder, *args)
        compiled = self.about_to_run(holder)
        inputs = self.snapshot(args)
        if is_relax:
            self.tell(self.recorder.before_execution, self.machines[id(holder)], inputs)
        else:
            self.tell(self.recorder.before_kernel, inputs)
        result = self.run(lambda _, *given: run_kernel(function, *given), holder, *args)
        outputs = self.snapshot(result if is_relax else args)
        self.finished(
            holder, name, RepeatableCall(inputs, outputs, _again(function, args), compiled)
        )
        return result

    def call_module(self, original: Call, holder: Any, *args: Any, **kwargs: Any) -> Any:
        return self.call(partial(original, holder, **kwargs), holder, "main", *args)

    def look_up(self, original: Call, holder: Any, name: str) -> Any:
        if not self.recorder.called_by_script():
            return original(holder, name)
        self.about_to_run(holder)
        with self.recorder.inside():
            function = original(holder, name)
        if id(holder) not in self.machines and name == "default":  # a Relay executor's factory
            return function
        return partial(self.call, function, holder, name)

    def set_input(self, original: Call, machine: Any, name: str, *args: Any, **named: Any) -> Any:
        if id(machine) in self.machines and self.wanted():
            inputs = self.snapshot(args)
            again = _again(lambda *given: machine[name](*given), args)
            self.pending[id(machine)] = RepeatableCall(
                inputs, [], again, self.machines[id(machine)]
            )
            self.tell(self.recorder.before_execution, self.machines[id(machine)], inputs)
        return original(machine, name, *args, **named)

    def get_outputs(self, original: Call, machine: Any, name: str) -> Any:
        result = original(machine, name)
        if replay := self.pending.pop(id(machine), None):
            replay.outputs = self.snapshot(result)
            self.finished(machine, name, replay)
        return result

    def wanted(self) -> bool:
        self.calls += 1
        return self.calls <= _ALWAYS_KEPT or (self.calls <= KEPT and self.bytes < _KEPT_BYTES)

    def snapshot(self, values: Any) -> list[Any]:
        with self.recorder.inside():
            arrays = flatten(values)
        self.bytes += sum(array.nbytes for array in arrays if array is not None)
        return arrays

    def finished(self, holder: Any, name: str, replay: RepeatableCall) -> None:
        self.recorder.replays.append(replay)
        if compiled := self.machines.get(id(holder)):
            execution = Execution(compiled, name, replay.inputs, replay.outputs, replay)
            self.recorder.executions.append(execution)
            self.tell(self.recorder.on_execution, execution)

    def time_evaluator(self, original: Call, holder: Any, *args: Any, **kwargs: Any) -> Any:
        if self.recorder.depth:
            return original(holder, *args, **kwargs)
        compiled = self.about_to_run(holder)
        with self.recorder.inside():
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
            kept = max(_ALWAYS_KEPT, min(KEPT, _KEPT_BYTES // max(array.nbytes, 1)))
            self.recorder.produced[:] = [*self.recorder.produced[-kept:], array]
        return array

    def report_timings(self) -> None:
        timed = [compiled.timings for compiled in self.recorder.compiles if compiled.timings]
        self.recorder.emit("timings", [statistics.median(timings) for timings in timed])


def _again(function: Call, args: Sequence[Any]) -> Callable[[list[Any]], list[Any]]:
    cpu = sys.modules["tvm"].cpu()
    # Arrays of numpy and torch have a `device` too, and TVM takes them on its own CPU.
    places = (getattr(a, "device", cpu) if hasattr(a, "dtype") else None for a in args)
    devices = [place and (place if isinstance(place, type(cpu)) else cpu) for place in places]
    others = [None if device else argument for argument, device in zip(args, devices, strict=True)]

    def again(inputs: list[Any]) -> list[Any]:
        tensor = compat.find("tvm.runtime.tensor")
        triples = zip(inputs, devices, others, strict=True)
        given = [tensor(array, device) if device else other for array, device, other in triples]
        result = run_kernel(function, *given)
        return flatten(given if result is None else result)

    return again


def _notice_first_use(recorder: Recorder) -> None:
    """A script that only defines things proves nothing by ending well."""

    def on_call(frame: Any, event: str, _: Any) -> None:
        if event == "call" and _IN_TVM.search(frame.f_code.co_filename):
            caller = frame.f_back
            while is_probe(caller.f_code.co_filename) and caller.f_back:
                caller = caller.f_back
            if recorder.is_reporters(caller.f_code.co_filename):
                sys.setprofile(None)
                recorder.emit("used_tvm", True)

    # Profiling would slow torch.export down, and there the importer's step says as much.
    if "tvm.relax.frontend.torch" not in sys.modules:
        sys.setprofile(on_call)


def install(recorder: Recorder) -> None:
    watch = _Watch(recorder)
    for format in FORMATS:
        oracle(format).install()
        for place, frontend in oracle(format).IMPORTERS.items():
            wrap(place, partial(watch.import_model, format, frontend))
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
    wrap("tvm.runtime:Executable.__call__", watch.call_module)
    wrap("tvm.runtime:Module.__call__", watch.call_module)
    wrap("tvm.contrib.graph_executor:GraphModule.run", watch.run)
    wrap("tvm.runtime.vm:VirtualMachine.invoke", watch.run)
    wrap("tvm.runtime:Tensor.numpy", watch.to_array)
    wrap("tvm.runtime:NDArray.numpy", watch.to_array)
    recorder.on_finish.append(watch.report_timings)
    _notice_first_use(recorder)
