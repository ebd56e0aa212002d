"""Finds the pass, or else the stage, in which things go wrong."""

from workers.culprit.search import find_culprit

__all__ = ["find_culprit"]
