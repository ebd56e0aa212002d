"""Checks that a model and its inputs are valid, and each Relax result against a reference.

The reference is the model format's own, or else the module before the script's passes.
"""

import contextlib
import sys
from collections.abc import Iterator
from itertools import tee
from typing import Any

from repro_templates import compat
from repro_templates.arrays import FINE, UNSTATED, flatten
from repro_templates.formats import Arrays, InvalidInput, Reference, Unspecified, oracle
from repro_templates.formats.protocol import Imported
from repro_templates.probes import bounds
from repro_templates.probes.recorder import Compiled, Execution, Recorder
from repro_templates.probes.rounding import assess

# Passes that are meant to change the numbers.
INEXACT_PASSES = ("MixedPrecision", "Gradient", "Quantiz", "FastMath", "ForTraining")

Opinion = tuple[str, Arrays]


def run_module(compiled: Compiled, module: Any, function: str, inputs: Arrays) -> Arrays:
    tvm = sys.modules["tvm"]
    machine = tvm.relax.VirtualMachine(compiled.again(module), tvm.cpu())
    return flatten(machine[function](*map(compat.find("tvm.runtime.tensor"), inputs)))


def _signs_of_zero_differ(got: Any, want: Any) -> bool:
    import numpy as np

    return got.dtype.kind == "f" and bool(
        ((want == 0) & (np.signbit(got) != np.signbit(want))).any()
    )


class _Checker:
    def __init__(self, recorder: Recorder, second_opinion: bool) -> None:
        self.recorder, self.second_opinion = recorder, second_opinion
        self.loaded: dict[int, Iterator[Reference]] = {}
        self.checked: Imported | None = None
        self.opinions: Iterator[Opinion] = iter(())

    def check_model(self) -> None:
        """The newest, once, and only when something rests on it."""
        imports = self.recorder.imports
        if imports and self.checked is not imports[-1]:
            self.checked, flaw = imports[-1], None
            with self.recorder.inside(), contextlib.suppress(Exception):  # too large to check
                flaw = oracle(self.checked.format).flaw(self.checked.model)
            self.recorder.set_flaw("model", flaw)

    def consult(self, imported: Imported, inputs: Arrays) -> Iterator[Opinion]:
        """Lazily, since a second opinion is needed only where the first objects."""
        fresh = oracle(imported.format).references(imported.model)
        self.loaded[id(imported)], references = tee(self.loaded.get(id(imported), fresh))
        for name, run in references:
            try:
                yield name, run(inputs)
            except InvalidInput as error:
                self.recorder.set_flaw("values", str(error))
                return
            except Unspecified as error:
                self.recorder.set_flaw("chance", str(error))
                return
            except Exception as error:
                self.recorder.emit("packages", {f"no result from {name}": str(error)[:300]})

    def before(self, compiled: Compiled, inputs: Arrays) -> None:
        """The reference goes first, since TVM may crash on values that it refuses."""
        self.check_model()
        for what in ("values", "chance"):
            self.recorder.set_flaw(what, None)
        if imported := compiled.lineage.imported:
            if len(self.recorder.executions) == 0:
                shapes = (
                    "x".join(map(str, a.shape)) or "scalar" for a in inputs[:8] if a is not None
                )
                self.recorder.emit("packages", {"input shapes": ", ".join(shapes)})
            self.opinions, ahead = tee(self.consult(imported, inputs))
            next(ahead, None)

    def after(self, execution: Execution) -> None:
        compiled, lineage = execution.compiled, execution.compiled.lineage
        if any(word in str(step) for step in lineage.passes for word in INEXACT_PASSES):
            return
        if imported := lineage.imported:
            self.against_references(execution, imported)
        elif lineage.passes:
            with contextlib.suppress(Exception):  # it may need those passes to compile at all
                wanted = run_module(compiled, lineage.origin, execution.function, execution.inputs)
                for result in self.compare(execution.outputs, wanted, UNSTATED, ""):
                    self.recorder.compared("unoptimized", *result)

    def against_references(self, execution: Execution, imported: Imported) -> None:
        format, outputs = oracle(imported.format), execution.outputs
        usable = (each for each in self.opinions if len(each[1]) == len(outputs))
        if not (first := next(usable, None)):
            return
        allowance = format.allowance(imported.model)
        results = self.compare(outputs, first[1], *allowance)
        if any(result == "values" for result, _ in results) and execution.replay:
            execution.replay.only_rounding = self.only_rounding(execution, imported)
            results = self.compare(outputs, first[1], *allowance)
        objects = any(result not in (*FINE, "signed-zero") for result, _ in results)
        second = next(usable, None) if objects and self.second_opinion else None
        sides = second and all(r in FINE for r, _ in self.compare(outputs, second[1], *allowance))
        for result in results:
            self.recorder.compared(
                first[0], *result, disputed_by=second[0] if second and sides else ""
            )

    def only_rounding(self, execution: Execution, imported: Imported) -> bool | None:
        def run_in_tvm(model: Any) -> Arrays:
            module = imported.again(model)
            for step in execution.compiled.lineage.passes:
                module = step(module)
            return run_module(execution.compiled, module, execution.function, execution.inputs)

        with contextlib.suppress(Exception):
            return oracle(imported.format).only_rounding(
                imported.model, execution.inputs, execution.outputs, run_in_tvm
            )
        return None

    def compare(
        self, outputs: Arrays, wanted: Arrays, slack: float, precision: str
    ) -> list[tuple[str, str]]:
        results = []
        for got, want in zip(outputs, wanted, strict=True):
            if got is None or want is None:
                continue
            result = assess(self.recorder, got, want, slack, precision)
            if got.shape != want.shape:
                result = "shape", f"shape {got.shape}, expected {want.shape}"
            elif result[0] in FINE and got.dtype != want.dtype:
                result = "dtype", f"dtype {got.dtype}, expected {want.dtype}"
            elif result[0] in FINE and _signs_of_zero_differ(got, want):
                result = "signed-zero", ""
            results.append(result)
        return results


def install(recorder: Recorder, options: bool | None) -> None:
    checker = _Checker(recorder, second_opinion=bool(options))
    recorder.on_import.append(lambda _: recorder.set_flaw("model", None))
    recorder.before_blame.append(checker.check_model)
    recorder.on_finish.append(checker.check_model)
    recorder.before_execution.append(checker.before)
    recorder.on_execution.append(checker.after)
    bounds.install(recorder)
