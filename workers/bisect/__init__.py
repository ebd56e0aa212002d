"""Finds the commit at a release boundary, and tries changes, without compiling TVM."""

from workers.bisect.patch_check import try_change
from workers.bisect.search import bisect

__all__ = ["bisect", "try_change"]
