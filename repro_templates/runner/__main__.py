"""Answers trials from standard input until it closes."""

import ast
import contextlib
import gc
import importlib
import inspect
import os
import site
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from repro_templates.formats import FORMATS, oracle
from repro_templates.runner import wire
from repro_templates.runner.execute import probes_of
from repro_templates.runner.overlay import lay_over
from repro_templates.runner.priority import pass_niceness_to_session
from repro_templates.runner.supervise import run_trial, write_files

# Slow to import, safe to fork after, and never the reporter's own code.
PRELOADED = {"tvm", "numpy", "onnx", "onnxruntime", "torch", "scipy", "pytest", "repro_templates"}
PRELOADED |= {package for format in FORMATS.values() for package in format.packages}
_LAZY_IN_NUMPY = ("numpy.random", "numpy.testing")


def imported_names(source: str) -> list[str]:
    names: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def preload(source: str, tried: set[str], more: Iterable[str] = ()) -> None:
    names = [*imported_names(source), *more]
    names += _LAZY_IN_NUMPY if "numpy" in names else ()
    for name, format in FORMATS.items():
        if any(place.partition(":")[0] in names for place in oracle(name).IMPORTERS):
            names += format.lazy_imports
    for name in names:
        if name not in tried and name.partition(".")[0] in PRELOADED:
            tried.add(name)
            with contextlib.suppress(Exception):  # the trial will meet the same error itself
                importlib.import_module(name)
    if "onnx" in sys.modules:
        sys.modules["onnx"].defs.has("Abs")  # The first lookup registers every operator.
    if "tvm.script" in source:
        # Its parser has `inspect` resolve the path of every loaded module: do that once, here.
        inspect.getmodule(compile("", "nowhere.py", "exec"))
        # It would go through them all again for each frame that started this server.
        inspect.modulesbyfile["<frozen runpy>"] = "runpy"
    gc.freeze()  # or the collector would touch, and so copy, every page in each fork


def main() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    gc.disable()
    pass_niceness_to_session()

    def read(size: int) -> bytes:
        if len(data := requests.read(size)) < size:
            os._exit(0)
        return data

    def answer(message: dict[str, Any], files: dict[str, bytes]) -> None:
        answers.write(wire.pack(message, files))
        answers.flush()

    setup, case_files = wire.unpack(read, sys.maxsize)
    scratch = Path(setup["scratch"])
    write_files(scratch / "case", case_files)
    del case_files
    sys.path += setup["layers"]
    if setup["layers"]:  # for new interpreters too, and still behind TVM's own packages
        os.environ["TRIAL_LAYERS"] = os.pathsep.join([*site.getsitepackages(), *setup["layers"]])
    if setup["overlay"]:
        lay_over(setup["overlay"])
    tried: set[str] = set()
    if setup["preload"]:
        tvm = importlib.import_module("tvm")
        with contextlib.suppress(Exception):  # a first error has it read its library's symbols
            tvm.ir.Op.get("no such operator")
        preload(setup["preload"], tried)
    answer({}, {})
    while True:
        trial, files = wire.unpack(read, sys.maxsize)
        if not trial["plain"]:
            probes = (f"repro_templates.probes.{name}" for name in probes_of(trial))
            preload(trial["program"]["source"], tried, probes)
        answer(*run_trial(trial, files, scratch))


main()
