"""Shrinks a reproduced case to a few lines and a regression test. See docs/minimization.md."""

from workers.minimize.minimization import minimize

__all__ = ["minimize"]
