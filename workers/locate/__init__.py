"""Finds where in TVM a bug is, and what it depends on."""

from workers.locate.stage import locate

__all__ = ["locate"]
