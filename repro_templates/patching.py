"""Wraps functions of modules that may be imported later, or not exist in this TVM at all."""

import functools
import importlib.abc
import importlib.machinery
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any


class _ImportWatcher(importlib.abc.MetaPathFinder):
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[ModuleType], None]]] = defaultdict(list)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self.waiting:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec and (loader := spec.loader):
            callbacks = self.waiting.pop(name)

            class Loader(importlib.abc.Loader):
                def exec_module(self, module: ModuleType) -> None:
                    assert spec and loader
                    module.__loader__ = spec.loader = loader
                    loader.exec_module(module)
                    for callback in callbacks:
                        callback(module)

            spec.loader = Loader()
        return spec


_watcher = _ImportWatcher()


def when_imported(name: str, callback: Callable[[ModuleType], None]) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
        return
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    _watcher.waiting[name].append(callback)


def wrap(place: str, wrapper: Callable[..., Any]) -> None:
    """Route `module:attribute.path` through `wrapper(original, *args, **kwargs)`."""
    module_name, _, path = place.partition(":")
    *owners, name = path.split(".")

    def patch(owner: Any) -> None:
        for step in owners:
            owner = getattr(owner, step, None)
        if owner is None or not callable(original := getattr(owner, name, None)):
            return

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)

    when_imported(module_name, patch)
