"""Gives every version the same "random" inputs, and every repeat new ones."""

import itertools
import random
from collections.abc import Callable
from typing import Any

from repro_templates.patching import when_imported, wrap


def install(seed: int) -> None:
    fresh = itertools.count(seed * 1000)

    def seeded(original: Callable[..., Any], seed: Any = None) -> Any:
        return original(next(fresh) if seed is None else seed)

    random.seed(seed)
    when_imported("numpy.random", lambda module: module.seed(seed))
    when_imported("torch", lambda module: module.manual_seed(seed))
    wrap("numpy.random:default_rng", seeded)
