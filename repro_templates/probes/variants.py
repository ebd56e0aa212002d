"""Has the script work on a variant of its model.

Options: `plan`, to hand back valid variants of the model at its `import` or when it is `run`, near
the node `focus`; `use`, to take the one in the folder `variant` in its place; `opset`, to convert
the model and change nothing else; `finish`, to compile and run a model that the script did not run.
"""

import contextlib
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

from repro_templates import compat
from repro_templates.arrays import FINE, difference, flatten
from repro_templates.formats import FORMATS, Arrays, oracle, reducer
from repro_templates.formats.protocol import Imported, ImporterCall
from repro_templates.patching import wrap
from repro_templates.probes.recorder import Compiled, Recorder

MOST_VARIANTS = 24
MOST_PLANS = 3
FOLDER = "variant"
_SHAPE_OPTIONS = ("shape_dict", "shape")

Call = Callable[..., Any]


def diagnoser(format: str) -> Any:
    """A format's `diagnosis` module. Raises ImportError if it has none."""
    return import_module(f"repro_templates.formats.{format}.diagnosis")


class _Planner:
    def __init__(self, recorder: Recorder, focus: str) -> None:
        self.recorder, self.focus, self.plans = recorder, focus, 0

    def before_running(self, compiled: Compiled, inputs: Arrays) -> None:
        if compiled.lineage.imported:
            self.plan(compiled.lineage.imported, inputs)

    def plan(self, imported: Imported, inputs: Arrays | None = None) -> None:
        self.plans += 1
        if self.plans > MOST_PLANS:
            return
        out, planned = Path(os.environ["TRIAL_OUT"]), []
        with contextlib.suppress(Exception):  # a model that cannot be taken apart has no variants
            generator = import_module(f"repro_templates.generator.{imported.format}_models")
            variants = generator.variants(imported, inputs or [], self.focus)
            for number, (what, old, new, subject) in enumerate(islice(variants, MOST_VARIANTS + 1)):
                subject.save(out / FOLDER)
                for file in (out / FOLDER).iterdir():
                    file.rename(out / f"{number}.{file.name}")
                planned.append({"what": what, "old": old, "new": new})
        self.recorder.report("variants", {"planned": planned})


class _Substitution:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.inputs: Arrays = []
        self.replaced = 0
        """How many inputs the script's own model has. What it passes after them is weights."""

    def import_model(self, format: str, original: Call, own: Any, *args: Any, **kwargs: Any) -> Any:
        model, self.inputs, self.replaced = diagnoser(format).substitute(own, Path(FOLDER))
        # The variant declares its shapes itself.
        options = {name: value for name, value in kwargs.items() if name not in _SHAPE_OPTIONS}
        return original(model, *args, **options)

    def look_up(self, original: Call, machine: Any, name: str) -> Any:
        function = original(machine, name)
        return partial(self.run, function) if self.recorder.called_by_script() else function

    def run(self, function: Call, *given: Any) -> None:
        """The script's own check is of its own model, so the reference has the last word."""
        function(*map(compat.find("tvm.runtime.tensor"), self.inputs), *given[self.replaced :])
        raise SystemExit(0)


def _finish(recorder: Recorder, substitution: _Substitution) -> None:
    """A model that gets past the step which failed may still fail in a later one."""
    if recorder.errors or recorder.ran_code or not recorder.imports or not recorder.lineages:
        return
    works = False
    with recorder.inside(), contextlib.suppress(Exception):
        works = _is_right(recorder.imports[-1], recorder.lineages[-1][0], substitution.inputs)
    recorder.report("variants", {"fails_later": not works})


def _is_right(imported: Imported, module: Any, inputs: Arrays) -> bool:
    tvm, format = sys.modules["tvm"], oracle(imported.format)
    if not inputs:
        known = (name for name in format.IMPORTERS if name.endswith(imported.importer.__name__))
        call = ImporterCall(next(known), imported.model, dict(imported.kwargs), [], {})
        inputs = list(reducer(imported.format).capture(call)[0].inputs.values())
    if imported.frontend == "relay":
        results = tvm.relay.create_executor("vm", module, tvm.cpu(), "llvm").evaluate()(*inputs)
    else:
        module, weights = tvm.relax.frontend.detach_params(module)
        machine = tvm.relax.VirtualMachine(compat.find("tvm.compile")(module, "llvm"), tvm.cpu())
        tensors = map(compat.find("tvm.runtime.tensor"), inputs)
        results = machine["main"](*tensors, *weights.get("main", []))
    if not (reference := next(format.references(imported.model), None)):
        return True
    pairs = zip(flatten(results), reference.run(inputs), strict=True)
    return all(difference(*pair, *format.allowance(imported.model))[0] in FINE for pair in pairs)


def _with_opset(format: str, opset: int, original: Call, model: Any, *args: Any, **kw: Any) -> Any:
    return original(diagnoser(format).with_opset(model, opset), *args, **kw)


def install(recorder: Recorder, options: dict[str, Any]) -> None:
    planner, substitution = _Planner(recorder, options.get("focus", "")), _Substitution(recorder)
    if options.get("plan") == "import":
        recorder.on_import.append(planner.plan)
    elif options.get("plan") == "run":
        recorder.before_execution.append(planner.before_running)
    for format in FORMATS:
        for importer in oracle(format).IMPORTERS:
            if "use" in options:
                wrap(importer, partial(substitution.import_model, format))
            elif "opset" in options:
                wrap(importer, partial(_with_opset, format, options["opset"]))
    if "finish" in options:
        recorder.on_finish.append(partial(_finish, recorder, substitution))
    if "use" in options:
        wrap("tvm.relax:VirtualMachine.__getitem__", substitution.look_up)
