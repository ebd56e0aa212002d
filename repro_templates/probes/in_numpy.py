"""Compares each result of a Relax function with NumPy's, for a module that came from no model.

It is a second witness beside a script's own check, and decides no outcome by itself.
"""

import contextlib
from typing import Any

from repro_templates.arrays import FINE, UNSTATED
from repro_templates.probes.recorder import Execution, Recorder
from repro_templates.probes.rounding import assess


def install(recorder: Recorder, options: Any) -> None:
    def compare(execution: Execution) -> None:
        from repro_templates.probes.interpreter import evaluate

        with contextlib.suppress(Exception):  # an operator that NumPy lacks
            function = execution.compiled.lineage.origin[execution.function]
            pairs = zip(execution.outputs, evaluate(function, execution.inputs), strict=True)
            if any(assess(recorder, got, want, UNSTATED)[0] not in FINE for got, want in pairs):
                recorder.report("in_numpy", "differs")

    recorder.on_execution.append(compare)
