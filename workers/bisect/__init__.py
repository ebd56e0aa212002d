"""Finds the commit at a release boundary, and tries changes, without compiling TVM."""

from workers.bisect.search import bisect
from workers.bisect.trying import try_change

__all__ = ["bisect", "try_change"]
