"""Lays other Python source over TVM's, leaving the read-only environment as it is."""

import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType

IMPORTER = re.compile(r"tvm[./]relax[./]frontend[./](onnx|torch|tflite)\b")
"""The rest of TVM does not import these, and they register nothing, so they can be loaded again."""


def lay_over(sources: Mapping[str, str | None]) -> None:
    """From now on, these sources stand for TVM's own. An importer that is loaded is forgotten."""
    spec = importlib.util.find_spec("tvm")
    assert spec and spec.origin
    sys.meta_path.insert(0, Overlay(Path(spec.origin).parents[1], sources))
    for name in [*filter(IMPORTER.match, sys.modules)]:
        parent, _, child = name.rpartition(".")
        del sys.modules[name]
        if parent in sys.modules:
            vars(sys.modules[parent]).pop(child, None)


class Overlay(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, site_packages: Path, sources: Mapping[str, str | None]) -> None:
        self._sources = {str(site_packages / path): text for path, text in sources.items()}
        self._root = site_packages

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        stem = self._root.joinpath(*name.split("."))
        package, module = f"{stem}/__init__.py", f"{stem}.py"
        for file in (package, module):
            if self._sources.get(file) is not None:
                folders = [str(stem)] if file == package else None
                return importlib.util.spec_from_file_location(
                    name, file, loader=self, submodule_search_locations=folders
                )
        if package in self._sources or module in self._sources:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__file__)
        source = self._sources[file] or ""
        # Tracebacks and TVMScript read source through linecache; no mtime means "never stale".
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
