"""Runs a program as `__main__` with the probes in place, then any pytest tests in it."""

import ast
import contextlib
import faulthandler
import gc
import importlib
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from repro_templates.patching import when_imported
from repro_templates.probes import activity, children, comparisons, cuda, devices, seeds
from repro_templates.probes.frames import SCRIPT
from repro_templates.probes.recorder import Recorder
from repro_templates.probes.script import ScriptProbe, instrument
from repro_templates.runner.overlay import lay_over
from repro_templates.runner.tests import run_tests, uncalled_tests

SAY_WHERE = signal.SIGRTMAX
"""Has the trial write down its stack, and go on."""


def install_probes(trial: dict[str, Any], root: Path, instrumented: bool = True) -> Recorder:
    recorder = Recorder(root / "events", root / "case" / SCRIPT, instrumented)
    _dump_stacks(root)
    if "tvm" not in sys.modules:  # importing it replaces the handlers
        when_imported("tvm", lambda _: _dump_stacks(root))
    seeds.install(trial["seed"])
    activity.install(recorder)
    devices.install(recorder, trial["devices"])
    cuda.install(recorder, trial["devices"])
    comparisons.install(recorder)
    children.install(recorder)
    for name, options in probes_of(trial, instrumented).items():
        importlib.import_module(f"repro_templates.probes.{name}").install(recorder, options)
    return recorder


def probes_of(trial: dict[str, Any], instrumented: bool = True) -> dict[str, Any]:
    """Those that not every trial has, each with its options."""
    reference = {"reference": trial.get("second_opinion")} if trial["reference"] else {}
    return dict(trial["probes"] if instrumented else {}) | reference


def _dump_stacks(root: Path) -> None:
    stack = os.open(root / "stack", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    faulthandler.disable()
    faulthandler.enable(stack)
    faulthandler.register(SAY_WHERE, stack)


def execute(trial: dict[str, Any], root: Path) -> int:
    script = Path(SCRIPT).absolute()
    gc.enable()
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    sys.argv = [SCRIPT, *trial["program"]["argv"]]
    sys.path.insert(0, str(script.parent))
    if importers := trial.pop("importers"):
        lay_over(importers)
    (root / "trial.json").write_text(json.dumps(trial))
    recorder = install_probes(trial, root)
    status = _run(script, recorder)
    for finish in recorder.on_finish:
        finish()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return status


def _run(script: Path, recorder: Recorder) -> int:
    try:
        tree = ast.parse(script.read_text(), str(script))
        tests = uncalled_tests(tree)
        module = ModuleType(script.stem if tests else "__main__")
        vars(module).update(__file__=str(script), __probe__=ScriptProbe(recorder))
        sys.modules[module.__name__] = module
        exec(compile(instrument(tree), str(script), "exec", dont_inherit=True), vars(module))
        return run_tests(script, recorder) if tests else 0
    except devices.NoDevice:
        return 0
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            if stop.code and not recorder.about_tvm(recorder.lines_of(stop)[-1]):
                recorder.emit("exit_about_tvm", False)
            return stop.code or 0
        recorder.raised(stop)
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        recorder.raised(error)
        lines = "".join(traceback.format_exception(error)).split("\n  File ")
        ours = str(Path(__file__).parents[1])
        shown = (line for line in lines if ours not in line.partition("\n")[0] or line is lines[-1])
        print("\n  File ".join(shown), file=sys.stderr, end="")
        return 1
