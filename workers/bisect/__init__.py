"""Finds the commit at a release boundary, without compiling TVM."""

from workers.bisect.search import bisect

__all__ = ["bisect"]
