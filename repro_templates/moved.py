"""Keeps the released names in `moved.txt` importable, with a DeprecationWarning.

It serves all three packages from here, since this one may import neither of the others.
"""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_LINES = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
MOVED = dict(line.split(" = ") for line in _LINES if line and not line.startswith("#"))
_MODULES = {old.partition(":")[0] for old in MOVED}
_PACKAGES = {module.rpartition(".")[0] for module in _MODULES}


def _warn(old: str, new: str) -> None:
    message = f"{old} has moved to {new}.".replace(":", ".")
    warnings.warn(message, DeprecationWarning, stacklevel=3)


def _find_name(module: str, gone: bool, name: str) -> object:
    """The `__getattr__` of an old module."""
    if new := MOVED.get(f"{module}:{name}"):
        _warn(f"{module}:{name}", new)
        home, _, name = new.partition(":")
        return getattr(import_module(home), name)
    if module in MOVED and not name.startswith("_"):
        names = vars(import_module(MOVED[module]))
        if name in names:
            if not gone:
                _warn(f"{module}:{name}", MOVED[module])
            return names[name]
    if gone and name == "__all__":
        kept = vars(import_module(MOVED[module])) if module in MOVED else ()
        renamed = (old.partition(":")[2] for old in MOVED if old.startswith(f"{module}:"))
        return [each for each in (*kept, *renamed) if not each.startswith("_")]
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Loader(SourceFileLoader):
    """With no path, it stands in for a module that is gone."""

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = partial(_find_name, spec.name, not self.path)
        return module

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)
        elif self.name in MOVED:
            _warn(self.name, MOVED[self.name])


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is None or not (name in _MODULES or name in _PACKAGES):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # a folder that holds only old bytecode has none
            return ModuleSpec(name, _Loader(name, ""), is_package=name in _PACKAGES)
        spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder)
